"""Measurement plans: which basis each qubit is prepared or measured in, setting by setting.

Estimators divide by the number of snapshots that match a Pauli, so they are unbiased under any plan
that is chosen before the outcomes are seen.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..common.checks import check_qubits
from ..common.errors import Name, Option, OptionError
from ..common.tables import as_bases
from ..data.labels import brief
from ..data.records import Shadow
from ..paulis.observables import Observables, as_observables
from .plan import Ends, Plan, check_plan
from .plan_reference import Reference, as_reference
from .plan_settings import derandomize
from .plan_tuning import best_probabilities

_BLOCK_CELLS = 2**18  # Random numbers of this many stay in cache.


def uniform_plan() -> Plan:
    """Independent, uniformly random bases: the default, and the plan for unknown structure."""
    return _Uniform("uniform")


def biased_plan(
    probabilities: ArrayLike | Mapping[int, ArrayLike] | None = None,
    *,
    observables: Any = None,
    qubits: Iterable[int] | None = None,
    reference: str | Shadow | None = None,
) -> Plan:
    """Independent bases with each qubit's own probabilities of X, Y and Z.

    Args:
        probabilities: One triple for all qubits, one for each measured qubit in order, or a
            dictionary from qubit to triple.
        observables: Instead, choose those that lower the variance of these observables' terms in
            ``expectation``. With no reference, the choice must beat uniform bases on the maximally
            mixed state and on states along each axis, so it may stay close to uniform.
        qubits: The qubits on which the observables act, as for ``expectation``.
        reference: A guess at the state, as for ``derandomized_plan``.

    >>> biased_plan({1: (0, 0, 1)}).bases(3, 2)[:, 1].tolist()
    [2, 2, 2]
    """
    if (probabilities is None) == (observables is None):
        raise ValueError("biased_plan takes either probabilities or observables.")
    if observables is not None:
        probabilities = best_probabilities(*_goal(observables, qubits, reference))
    elif reference is not None:
        raise ValueError("biased_plan takes a reference only with observables.")
    labels = None
    if isinstance(probabilities, Mapping):
        labels = check_qubits("probabilities", probabilities)
        triples = _as_triples(list(probabilities.values()) or np.zeros((0, 3)))
    else:
        triples = _as_triples(probabilities)
    return _Biased("locally biased", triples, labels)


def derandomized_plan(
    observables: Any, *, qubits: Iterable[int] | None = None, reference: str | Shadow | None = None
) -> Plan:
    """Settings chosen to measure given observables with little variance, and every term once.

    For terms c P with N matches, they lower (sum |c| / sqrt N)^2, which bounds the variance in any
    state. With a reference, they lower the variance in that state, covariances included.

    Args:
        observables: As for ``expectation``. For a list, the variances are added.
        qubits: The qubits on which the observables act, as for ``expectation``.
        reference: A guess at the state: a product state's label, such as the Hartree-Fock bitstring
            ``"0011"``, in the order of a Pauli label and with the letters 0, 1, +, -, r and l; or a
            pilot ``Shadow``. A poor guess widens the error bars, and never biases the values.

    >>> derandomized_plan(["XX", "ZZ"]).bases(2, 2).tolist()
    [[0, 0], [2, 2]]
    >>> bases = derandomized_plan(["XX", "ZZ"], reference="01").bases(100, 2)
    >>> int((bases[:, 0] == 2).sum())  # ZZ is nearly certain, so it needs few shots.
    17
    """
    terms, guess = _goal(observables, qubits, reference)
    return _Derandomized(f"derandomized for {len(terms.weights):,} terms", terms, guess)


def tomography_plan(qubits: Iterable[int]) -> Plan:
    """All 3^k settings of these k qubits, in turn.

    >>> tomography_plan([0, 1]).bases(9, 2)[:4].tolist()
    [[0, 0], [1, 0], [2, 0], [0, 1]]
    """
    labels = check_qubits("qubits", qubits)
    return _Tomography(f"all settings of qubits {brief(labels)}", labels)


def fixed_plan(bases: ArrayLike, *, qubits: Iterable[int] | None = None) -> Plan:
    """Your own settings, in turn, repeated as often as needed.

    Args:
        bases: A (settings, qubits) table as for ``Shadow``, or a list of labels such as ``"XZY"``,
            whose rightmost letter is column 0.
        qubits: The qubit of each column; by default all measured qubits, in the record's order.

    >>> fixed_plan(["XZ", "YY"]).bases(3, 2).tolist()
    [[2, 0], [1, 1], [2, 0]]
    """
    rows = [bases] if isinstance(bases, str) else bases
    if isinstance(rows, Iterable) and all(isinstance(row, str) for row in rows):
        rows = [list(reversed(str(row))) for row in rows]
    table = as_bases(rows).astype(np.uint8)
    labels = None if qubits is None else check_qubits("qubits", qubits)
    return _Fixed(f"{len(table):,} fixed settings", table, labels)


def channel_plan(*, inputs: Plan | None = None, outputs: Plan | None = None) -> Plan:
    """One plan for the bases in which a channel's inputs are prepared, and one for its outputs.

    Each input is still one of its basis's two eigenstates, at random.

    >>> plan = channel_plan(inputs=fixed_plan("X"), outputs=tomography_plan([4]))
    >>> plan.bases(3, [4], inputs=[4]).tolist()
    [[0, 0], [0, 1], [0, 2]]
    """
    check_plan(inputs)
    check_plan(outputs)
    inputs, outputs = inputs or uniform_plan(), outputs or uniform_plan()
    return _TwoEnded(f"inputs {inputs.name}; outputs {outputs.name}", inputs, outputs)


def classical_plan(*, outputs: Plan | None = None) -> Plan:
    """Random bitstrings as a channel's inputs, for a circuit that computes a Boolean function.

    Every snapshot then matches every term whose inputs are all Z, and none matches any other.

    Args:
        outputs: A plan for the outputs, which are otherwise measured in uniformly random bases.

    >>> classical_plan(outputs=fixed_plan("Z")).bases(1, [2], inputs=[0, 1]).tolist()
    [[2, 2, 2]]
    """
    only_z = _Biased("in Z", np.array([0.0, 0.0, 1.0]), None)
    return channel_plan(inputs=only_z, outputs=outputs)


@dataclass(frozen=True, eq=False, repr=False)
class _Uniform(Plan):
    name: str

    def fill(self, bases: np.ndarray, ends: Ends, rng: np.random.Generator) -> None:
        """The table is uniform already."""


@dataclass(frozen=True, eq=False, repr=False)
class _Biased(Plan):
    name: str
    triples: np.ndarray
    qubits: tuple[int, ...] | None

    def fill(self, bases: np.ndarray, ends: Ends, rng: np.random.Generator) -> None:
        width = len(self.triples) if self.triples.ndim == 2 else len(ends.outputs)
        columns = _columns(self.qubits, ends, width)
        below_y, below_z, total = self.triples.cumsum(axis=-1).T
        step = max(_BLOCK_CELLS // len(ends.outputs), 1)
        for start in range(0, len(bases), step):
            block = bases[start : start + step]
            draws = rng.random((len(block), len(columns)))
            past_x = (draws >= below_y / total).astype(np.uint8)
            block[:, columns] = past_x + (draws >= below_z / total)


@dataclass(frozen=True, eq=False, repr=False)
class _Derandomized(Plan):
    name: str
    terms: Observables
    reference: Reference | None

    def fill(self, bases: np.ndarray, ends: Ends, rng: np.random.Generator) -> None:
        derandomize(bases[:, len(ends.inputs) :], self.terms, ends.outputs, self.reference)


@dataclass(frozen=True, eq=False, repr=False)
class _Tomography(Plan):
    name: str
    qubits: tuple[int, ...]

    def fill(self, bases: np.ndarray, ends: Ends, rng: np.random.Generator) -> None:
        _check_room(bases, 3 ** len(self.qubits))
        for place, column in enumerate(ends.output_columns(self.qubits)):
            bases[:, column] = np.arange(len(bases)) // 3**place % 3


@dataclass(frozen=True, eq=False, repr=False)
class _Fixed(Plan):
    name: str
    table: np.ndarray
    qubits: tuple[int, ...] | None

    def fill(self, bases: np.ndarray, ends: Ends, rng: np.random.Generator) -> None:
        settings, width = self.table.shape
        _check_room(bases, settings)
        bases[:, _columns(self.qubits, ends, width)] = self.table[np.arange(len(bases)) % settings]


@dataclass(frozen=True, eq=False, repr=False)
class _TwoEnded(Plan):
    name: str
    inputs: Plan
    outputs: Plan

    def fill(self, bases: np.ndarray, ends: Ends, rng: np.random.Generator) -> None:
        if not ends.inputs:
            raise OptionError(
                "This plan chooses a channel's inputs, and a state has none. Give it to ",
                Name("measure_channel"),
                ".",
            )
        prepared, measured = np.hsplit(bases, [len(ends.inputs)])
        self.inputs.fill(prepared, Ends((), ends.inputs), rng)
        self.outputs.fill(measured, Ends((), ends.outputs), rng)


def _goal(
    observables: Any, qubits: Iterable[int] | None, reference: str | Shadow | None
) -> tuple[Observables, Reference | None]:
    """What a tailored plan is to measure, and what it expects of the state."""
    labels = None if qubits is None else check_qubits("qubits", qubits)
    terms = as_observables(observables, labels)
    return terms, None if reference is None else as_reference(reference, terms, labels)


def _columns(qubits: tuple[int, ...] | None, ends: Ends, width: int) -> list[int]:
    """Where a plan's ``width`` columns go. One that names no qubits covers all outputs."""
    qubits = ends.outputs if qubits is None else qubits
    if len(qubits) != width:
        raise ValueError(f"The plan has bases for {width} qubits, but is to cover {len(qubits)}.")
    return ends.output_columns(qubits)


def _check_room(bases: np.ndarray, needed: int) -> None:
    if len(bases) < needed:
        raise OptionError(
            f"The plan has {needed:,} settings, but only {len(bases):,} were asked for. Raise ",
            Name("snapshots"),
            " or lower ",
            Name("shots_per_setting"),
            ".",
        )


def _as_triples(probabilities: object) -> np.ndarray:
    try:
        triples = np.array(probabilities, float)
    except (TypeError, ValueError):
        raise OptionError(
            f"probabilities must be triples of numbers, not {type(probabilities).__name__}. "
            "To tune them to observables, pass ",
            Option("observables"),
            ".",
        ) from None
    if triples.ndim not in (1, 2) or triples.shape[-1] != 3:
        raise ValueError(f"probabilities must have shape (3,) or (qubits, 3), not {triples.shape}.")
    rows = np.atleast_2d(triples)
    valid = (rows >= 0).all(axis=1) & np.isclose(rows.sum(axis=1), 1)
    if not valid.all():
        raise ValueError(
            "The probabilities of X, Y and Z must be at least 0 and sum to 1, "
            f"not {rows[valid.argmin()]}."
        )
    return triples
