"""Expectation values of given observables."""

import math
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from ...common.checks import check_choice, check_count
from ...common.errors import Option, OptionError
from ...data.labels import brief
from ...data.load import as_samples
from ...data.record import Record, expect
from ...data.records import ChannelShadow, Samples, Shadow
from ...paulis.observables import Observables, as_observables, placed_observables
from ...paulis.table import PauliTable, Z
from ...stats.estimate import Estimate
from ...tally.consistency import warn_of_disagreement
from ...tally.matching import match_chances
from ...tally.terms import moments
from ...tally.twirl import ungrouped
from .prediction import PredictedEstimates
from .term_estimates import METHODS, TermEstimates

_SURE_MATCH = 0.99
_CHANNEL_FACTOR = re.compile(r"([XYZ])\(((?:in|out)[0-9]+)\)")  # As in Z(in2).


def expectation(
    record: Any,
    observables: Any,
    *,
    qubits: Iterable[int | str] | None = None,
    method: str = "auto",
    batches: int = 10,
) -> Estimate:
    """Estimate Tr(rho O), with errors that count shared snapshots, groups and calibration.

    Args:
        record: A ``Shadow``; a ``ChannelShadow``, whose rho is the Choi state; or anything that
            ``as_samples`` takes, for observables of I and Z.
        observables: A Pauli label, ``Pauli``, ``SparsePauliOp`` or ``SparseObservable``; or a
            ``PauliList`` or a list of any of them, which gives arrays. A text may name its own
            qubits: ``"X0 Z7"``, or for a channel ``"Z(in2) Z(out10)"``.
        qubits: The qubit on which each position of an observable acts. By default position i,
            counted from the right of a label, acts on the qubit labelled i. A channel's qubits are
            named as ``"in3"`` and ``"out0"``; by default they are its outputs and then its inputs,
            ascending, as in Qiskit's ``Choi``.
        method: ``"auto"`` refuses only a term that the plan could never match. A sum is unbiased,
            and so is a single Pauli if any snapshot matches it; if none does, it is 0 +- 1.
            ``"matched"`` averages each Pauli over the snapshots that match it, and needs one. For
            comparison, on uniform bases: ``"paper"`` weighs each match by 3^weight, and
            ``"median_of_means"`` takes the median of that over batches, Pauli by Pauli.
        batches: How many batches ``"median_of_means"`` cuts the record into.

    >>> shadow = Shadow([[2, 0]] * 100, [[1, 0]] * 100, qubits=[7, 40])
    >>> expectation(shadow, "XZ", qubits=[7, 40])
    Estimate(-1 +- 0.033)
    """
    record = as_pauli_data(record)
    check_choice("method", method, (*METHODS, "median_of_means"))
    parsed, paulis = _place(record, observables, qubits)
    warn_of_disagreement(record, paulis)
    whole = ungrouped(record) if method in ("auto", "matched") else record
    estimates = _estimates(whole, parsed, paulis, method, batches)
    if whole is not record and method == "auto" and record.design.probabilities is not None:
        # Prediction needs the groups, and is worth more than independent shots to heavy terms.
        is_heavy = np.bincount(parsed.owners, match_chances(record, paulis) < _SURE_MATCH) > 0
        is_heavy &= (np.diff(parsed.bounds) > 1) | (estimates[1] >= 1)
        if is_heavy.any():
            estimates[:, is_heavy] = _estimates(record, parsed, paulis, method, batches)[
                :, is_heavy
            ]
    found = Estimate(*estimates)
    return found[0] if parsed.single else found


def _estimates(
    record: Record, parsed: Observables, paulis: PauliTable, method: str, batches: int
) -> np.ndarray:
    """A row for each field of ``Estimate``, with a column for each observable."""
    if method == "auto":
        terms: TermEstimates = PredictedEstimates(record, paulis, parsed.owners)
    else:
        terms = TermEstimates(record, paulis, "paper" if method == "median_of_means" else method)
    sizes, first = np.diff(parsed.bounds), parsed.bounds[:-1]
    is_lone = (sizes == 1) & (method in ("auto", "matched"))
    values, widening = terms.values, 1.0
    if method == "median_of_means":
        values = _median_of_means(terms, check_count("batches", batches))
        widening = math.sqrt(math.pi / 2) if batches > 2 else 1  # The median of normal means.

    errors = np.zeros(len(sizes))
    if is_lone.any():
        lone = first[is_lone]
        errors[is_lone] = abs(parsed.coefficients[lone]) * terms.std_errors[lone]
    for index in np.flatnonzero(~is_lone):
        span = slice(first[index], first[index] + sizes[index])
        errors[index] = widening * terms.sum_error(span, parsed.coefficients[span])
    ranges = [
        np.bincount(parsed.owners, row, len(sizes)) for row in terms.ranges(parsed.coefficients)
    ]
    return np.array([parsed.totals(values), errors, *ranges])


def as_pauli_data(data: Any) -> Record:
    """A record of a state or a channel as it is, and anything else as samples."""
    if isinstance(data, ChannelShadow | Samples):
        return data
    return expect(data, Shadow) if isinstance(data, Record) else as_samples(data)


def _place(
    record: Record, observables: Any, qubits: Iterable[Any] | None
) -> tuple[Observables, PauliTable]:
    """The observables, and their terms on the record's columns."""
    if isinstance(record, ChannelShadow):
        parsed = _on_channel(record, observables, qubits)
        return parsed, PauliTable.from_flat(parsed.weights, parsed.qubits, parsed.letters)
    parsed, paulis = placed_observables(observables, qubits, record.qubits)
    if isinstance(record, Samples) and (parsed.letters != Z).any():
        term = parsed.term_of[(parsed.letters != Z).argmax()]
        raise ValueError(
            f"Samples are measured in Z, so none matches the term {parsed.name(term)}."
        )
    return parsed, paulis


def _on_channel(
    record: ChannelShadow, observables: Any, qubits: Iterable[Any] | None
) -> Observables:
    """With columns for qubits. A text may name them as summaries do: ``Z(in2) Z(out10)``."""
    texts = [observables] if isinstance(observables, str) else observables
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        return as_observables(observables, _channel_columns(record, qubits))
    if any(re.search("[XYZ][0-9]", text) for text in texts):
        raise ValueError('On a channel, name the qubits of a term as in "X(in0) Z(out7)".')
    if qubits is not None or not any(map(_CHANNEL_FACTOR.search, texts)):
        return as_observables(observables, _channel_columns(record, qubits))

    def numbered(factor: re.Match[str]) -> str:
        (column,) = _channel_columns(record, [factor[2]])
        return f"{factor[1]}{column}"

    if not all(map(_CHANNEL_FACTOR.search, texts)):
        raise ValueError('Give terms such as "X(in0) Z(out7)" and labels in separate calls.')
    texts = [_CHANNEL_FACTOR.sub(numbered, text) for text in texts]
    return as_observables(texts[0] if isinstance(observables, str) else texts)


def _channel_columns(record: ChannelShadow, qubits: Iterable[Any] | None) -> list[int]:
    names = [f"in{qubit}" for qubit in record.inputs] + [f"out{qubit}" for qubit in record.outputs]
    if qubits is None:
        qubits = [f"out{qubit}" for qubit in sorted(record.outputs)]
        qubits += [f"in{qubit}" for qubit in sorted(record.inputs)]
    qubits = list(qubits)
    unknown = [name for name in qubits if name not in names]
    if unknown:
        raise OptionError(
            f"This channel has inputs {brief(record.inputs)} and outputs {brief(record.outputs)}, "
            f"and no qubit named {unknown[0]!r}. Name them as in ",
            Option("qubits", [names[-1], names[0]]),
            ".",
        )
    return [names.index(name) for name in qubits]


def _median_of_means(terms: TermEstimates, batches: int) -> np.ndarray:
    """For each Pauli, the median over the batches of 3^w (sum of signs) / shots, calibrated."""
    record, ends = terms.record, terms.ends
    if batches > len(record):
        raise ValueError(f"Cannot cut {len(record):,} snapshots into {batches:,} batches.")
    edges = np.append(np.arange(0, len(record), -(-len(record) // batches)), len(record))
    if len(ends):  # Keep each group whole, so that the order of its shots cannot matter.
        edges = np.unique(np.append(0, ends[np.searchsorted(ends, edges[1:])]))
    parts = (record[start:stop] for start, stop in pairwise(edges))
    means = [moments(part, terms.paulis).sums / len(part) for part in parts]
    return np.median(means, axis=0) * len(record) / (terms.divisors * terms.shrinks)
