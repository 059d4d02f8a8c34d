"""The pipeline that all three learners share: search, refit, bound."""

from numbers import Real
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from ..common.checks import check_choice, check_count, check_fraction
from ..data.record import Record, brief
from ..estimate.marginal import MAX_BITS, MAX_QUBITS, Marginal, check_dense
from ..estimate.scan import to_spectrum
from ..estimate.terms import readout, relative_errors
from .bound import junta_bound, marginal_bound
from .model import JuntaModel
from .refit import free_terms, refit
from .search import Search
from .selection import best_columns
from .thresholding import Thresholding

M = TypeVar("M", bound=JuntaModel)

METHODS = ("refit", "paper", "threshold")
_FALLBACK_K = 3  # For k=None, when more columns have evidence than a dense table can hold.


def fit(
    model: type[M],
    record: Record,
    k: int | None,
    delta: float,
    min_effect: float,
    method: str,
    max_work: float,
    executor: Any,
) -> M:
    """Learn a junta from a record. The arguments are those of ``learn_junta_state``."""
    delta, method = check_fraction("delta", delta), check_choice("method", method, METHODS)
    if not isinstance(min_effect, Real) or not 0 <= min_effect <= 1:
        raise ValueError(f"min_effect must lie between 0 and 1, not {min_effect!r}.")
    if not isinstance(max_work, Real) or not max_work > 0:
        raise ValueError(f"max_work must be a positive number of operations, not {max_work!r}.")
    if method != "refit" and (k is None or min_effect):
        raise ValueError(f"method={method!r} needs k, and takes no min_effect.")
    search = Search(record, _ceiling(record, k, model.unit), delta, min_effect, executor)
    if method == "refit":
        search.run(max_work, open_ended=k is None)
    else:
        thresholding = Thresholding(search, method, max_work)
    found = search.found
    size = k
    if size is None:
        size = len(found) if len(found) <= search.k else min(_FALLBACK_K, search.k)
    chosen = best_columns(search, size, max_work / 100)
    label = record.qubits.__getitem__
    columns = sorted(search.outputs, key=label) + sorted(chosen, key=label)

    # Small matrices: BLAS threads cost more than they gain, and would change the rounding.
    with threadpool_limits(1):
        marginal, thresholded, bound = Marginal(record, columns), None, None
        if method == "refit":
            values = refit(marginal, num_outputs=len(search.outputs))
        else:
            thresholded, values = thresholding.model(columns)
        on_support = marginal_bound(search, columns, values)
        # With no k, or with min_effect, a bound is about the support, so it needs one.
        if len(found) <= size and search.complete and (found or not (k is None or min_effect)):
            if method != "refit":
                bound = thresholding.bound()
            elif min_effect:
                bound = on_support
            else:
                bound = junta_bound(search, columns, values, size)

    hits = search.evidence.hits
    leaves = ~np.isin(hits.factors // 3, [-1, *columns]).all(axis=1)
    free = free_terms(marginal, len(search.outputs))
    return model(
        labels=record.qubits,
        num_inputs=record.num_inputs,
        columns=tuple(columns),
        values=values,
        estimates=np.where(free, marginal.values, values),
        std_errors=marginal.std_errors * free,
        readout_errors=relative_errors(record)[columns],
        thresholded=thresholded,
        error_bound=None if bound is None else float(bound),
        marginal_bound=float(on_support),
        unexplained=to_spectrum(record, hits.take(leaves)),
        small_terms=to_spectrum(record, search.evidence.small),
        left_out=tuple(sorted(map(label, set(found) - set(chosen)))),
        relevance=search.evidence.relevance,
        checked_weight=search.checked_weight,
        complete=search.complete,
        k=None if k is None else int(k),
        delta=delta,
        min_effect=float(min_effect),
        method=method,
        num_snapshots=len(record),
        num_groups=len(search.record),
        provenance=record.provenance,
    )


def _ceiling(record: Record, k: int | None, unit: str) -> int:
    """The most columns that the search may take, once k and the record are found fit to use."""
    width = record.num_inputs or record.num_qubits
    outputs = record.num_qubits - width
    check_alive(record)
    if k is None:
        check_dense(record, outputs + 1)
        return min(width, MAX_BITS if record.planes.shape[1] == 1 else MAX_QUBITS - outputs)
    if check_count("k", k, least=0) > width:
        raise ValueError(f"k is {k}, but the record has only {width} {unit}s.")
    check_dense(record, k + outputs)
    return int(k)


def check_alive(record: Record) -> None:
    """Refuse a state with no live qubit, or a channel with a dead output."""
    dead = np.flatnonzero(readout(record)[2])
    if len(dead) == record.num_qubits or (record.num_inputs and len(dead)):
        raise ValueError(
            f"Qubits {brief(record.qubits[column] for column in dead)} are dead: their readout "
            "calibration shows no signal, so there is nothing to learn from."
        )
