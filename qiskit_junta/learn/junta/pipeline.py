"""The pipeline that all three learners share: search, refit, bound."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from ...common.checks import check_choice, check_count
from ...common.errors import Option, OptionError
from ...data.record import Record
from ...paulis.kinds import kind_of
from ...search.backgrounds.findings import Findings
from ...search.backgrounds.mixed import Mixed
from ...search.backgrounds.selection import model_columns
from ...search.coverage import unmeasured_bases
from ...search.driver import Search
from ...search.scan import to_spectrum
from ...search.steps import WorkBudget
from ...tally.marginal import Marginal, check_dense
from ..bounds.accuracy import Accuracy, junta_accuracy
from ..models.arguments import check_readout, check_search
from ..models.dense_table import DenseTable
from ..models.kept_shots import CLEAR
from ..models.sparse_table import SparseTable
from ..paper import learn_by_thresholding
from ..refit.model_average import Fit, average_models
from ..refit.typical import typical_error
from ..sparse.growth import Grown
from ..sparse.holdout import HeldOut
from ..sparse.widening import beyond_support
from .junta_report import junta_report
from .missing import likely_missing, most_missing
from .model import JuntaModel
from .outputs import bound_without_promise, says_something
from .sparse_fit import grow_on, grow_support, refitted_table, thresholded_table

if TYPE_CHECKING:
    from dask.distributed import Client

M = TypeVar("M", bound=JuntaModel)

METHODS = ("refit", "paper", "threshold")
# With this many more inputs than outputs, a channel's rank is so high that a list may beat a table.
_SPARSE_EXCESS = 3
# The parts of max_work for checks past what a given k needs, and for checks when there is no k.
_SPARE_WORK, _SPARE_WORK_WITHOUT_K = 1 / 100, 1 / 20


@dataclass(frozen=True)
class Question:
    """The arguments of ``learn_junta_state``, checked."""

    k: int | None
    delta: float
    min_effect: float
    method: str
    max_work: float
    executor: "Client | None"

    def __post_init__(self) -> None:
        check_search(self.delta, self.min_effect, self.max_work)
        check_choice("method", self.method, METHODS)
        if self.method != "refit" and (self.k is None or self.min_effect):
            method = Option("method", self.method)
            raise OptionError(
                method, " needs ", Option("k"), ", and takes no ", Option("min_effect"), "."
            )


class _Fitted(NamedTuple):
    findings: Findings
    table: DenseTable | SparseTable
    accuracy: Accuracy
    prediction_bound: float | None = None


def fit(model: type[M], record: Record, question: Question) -> M:
    """Learn a junta from a record."""
    k = _ceiling(record, question.k)
    learn = _search_and_refit if question.method == "refit" else _threshold
    findings, table, accuracy, prediction_bound = learn(record, k, question)
    columns = table.columns
    left_out = set(findings.found) - set(columns)
    outside_support = ~findings.hits.paulis.within(columns)
    unmeasured = unmeasured_bases(record)
    is_seen_whole = not any(unmeasured[column] for column in columns)
    return model(
        _report=junta_report(findings, question.min_effect),
        _table=table,
        error_bound=None if left_out else _error_bound(findings, question, table, accuracy),
        marginal_bound=accuracy.marginal_bound,
        typical_error=accuracy.typical_error if is_seen_whole else None,
        unexplained=to_spectrum(record, findings.hits[outside_support]),
        small_terms=to_spectrum(record, findings.small),
        left_out=tuple(sorted(record.qubits[column] for column in left_out)),
        relevance=findings.relevance,
        k=None if question.k is None else int(question.k),
        method=question.method,
        prediction_bound=prediction_bound,
        _unmeasured=unmeasured if any(unmeasured) else (),
    )


def _ceiling(record: Record, k: int | None) -> int:
    """The most columns that the model may take, once k and the record are found fit to use."""
    kind, width = kind_of(record), record.num_inputs or record.num_qubits
    check_readout(record)
    check_dense(record, kind.num_outputs + 1)
    if k is None:
        return width
    if check_count("k", k, least=0) > width:
        raise OptionError(Option("k"), f" is {k}, but the record has only {width} {kind.unit}s.")
    return int(k)


def _search_and_refit(record: Record, k: int, question: Question) -> _Fitted:
    open_ended, max_work = question.k is None, question.max_work
    budget = WorkBudget(max_work, max_work * (_SPARE_WORK_WITHOUT_K if open_ended else _SPARE_WORK))
    search = Search.of(record, float(question.delta), budget, question.executor)
    background = Mixed(search, k, question.min_effect, open_ended=open_ended)
    search.run(background)
    # Small matrices: BLAS threads cost more than they gain, and would change the rounding.
    with threadpool_limits(1):
        return _refit(background.findings(), question)


def _refit(findings: Findings, question: Question) -> _Fitted:
    """A table where one fits, and a list of terms where that may be better."""
    findings, grown = _widened(findings, question)
    kind, columns = findings.kind, model_columns(findings, question.max_work)
    size = len(columns) - kind.num_outputs
    promised = question.k is not None and not question.min_effect
    kept = findings.complete and len(findings.found) <= findings.k <= kind.max_dense
    promise = findings.k if promised and kept else None

    if not _suits_list(findings, size):
        marginal = Marginal(findings.record, columns)
        dense, typical = _dense_table(marginal)
        accuracy = junta_accuracy(findings, marginal, dense.values, typical, promise)
        fitted = _Fitted(findings, dense, accuracy)
        if kind.num_outputs == 1:
            fitted = _with_held_out(fitted)
        return _with_missing(fitted, 0.0, question) if kind.num_outputs else fitted

    grown = grown or grow_on(findings, columns[kind.num_outputs :])
    sparse, shrunk = refitted_table(findings, columns, grown)
    faint = float(shrunk.faint.squares.sum())
    if not kind.num_outputs:
        expected = kind.in_metric(math.sqrt(shrunk.squared_error + faint))
        return _Fitted(findings, sparse, Accuracy(None, 1.0, min(expected, 1.0)))
    accuracy = Accuracy(None, kind.max_distance, math.sqrt(shrunk.squared_error))
    fitted = _Fitted(findings, sparse, accuracy)
    # A table of c columns can beat the list only if its noise, D^2 = 10^c / N, is below 1.
    if size <= kind.max_dense and len(findings.record) >= 10 ** len(columns):
        fitted = _better_of_both(fitted, sparse.listed, faint, promise)
    return _with_missing(_with_held_out(fitted), faint, question)


def _dense_table(marginal: Marginal) -> tuple[DenseTable, float]:
    """The refitted table, and its typical error."""
    fitted = average_models(marginal)
    return DenseTable.of(marginal, fitted.values), typical_error(marginal, fitted)


def _better_of_both(
    sparse: _Fitted, listed: np.ndarray, faint: float, promise: int | None
) -> _Fitted:
    """The list or the table, whichever has less error to expect, with the bounds of a table."""
    findings, by_list = sparse.findings, sparse.accuracy.typical_error
    marginal = Marginal(findings.record, sparse.table.columns)
    dense, by_table = _dense_table(marginal)
    if by_table**2 < by_list**2 + faint:
        accuracy = junta_accuracy(findings, marginal, dense.values, by_table, promise)
        return _Fitted(findings, dense, accuracy)
    return sparse._replace(accuracy=junta_accuracy(findings, marginal, listed, by_list, promise))


def _with_held_out(fitted: _Fitted) -> _Fitted:
    """A channel's fit, with the bounds from held-out shots."""
    held_out = HeldOut(fitted.findings, list(fitted.table.columns))
    terms, on_support = fitted.table.largest(), fitted.accuracy.marginal_bound
    table = replace(fitted.table, output_bounds=held_out.output_bounds(terms))
    on_support = min(on_support, bound_without_promise(table, on_support))
    accuracy = replace(fitted.accuracy, marginal_bound=on_support)
    return _Fitted(fitted.findings, table, accuracy, held_out.prediction_bound(terms))


def _with_missing(fitted: _Fitted, faint: float, question: Question) -> _Fitted:
    """A channel's fit, whose typical error counts the terms that the model lacks.

    ``faint`` is their sum of squares on the support. Those on other inputs count too, unless the
    user's k or ``min_effect`` left out known ones.
    """
    findings, table, accuracy, _ = fitted
    terms, num_outputs = table.largest(), findings.kind.num_outputs
    if len(findings.found) <= findings.k and not question.min_effect:
        faint += beyond_support(findings, terms.paulis, terms.values).squares.sum()
    readout_error = float(np.linalg.norm(table.readout_errors))
    most = most_missing(terms.values, terms.std_errors, readout_error, num_outputs)
    lacking = likely_missing(faint, most, _share_unexplained(findings, table))
    typical = math.sqrt(accuracy.typical_error**2 + lacking)
    if isinstance(table, DenseTable) and lacking:
        table = replace(table, faint_share=lacking / typical**2)
    limit = accuracy.error_bound or bound_without_promise(table, accuracy.marginal_bound)
    accuracy = replace(accuracy, typical_error=min(typical, limit))
    return fitted._replace(table=table, accuracy=accuracy)


def _share_unexplained(findings: Findings, table: DenseTable | SparseTable) -> float:
    """The share of the model's inputs that are known to matter, and yet have no clear term."""
    terms, inputs = table.largest(), set(findings.found) & set(table.columns)
    clear = terms.paulis[abs(terms.estimates) > CLEAR * terms.std_errors]
    return len(inputs - set(clear.columns.flat)) / max(len(inputs), 1)


def _suits_list(findings: Findings, size: int) -> bool:
    kind = findings.kind
    return size > kind.max_dense or 0 < kind.num_outputs <= size - _SPARSE_EXCESS


def _widened(findings: Findings, question: Question) -> tuple[Findings, Grown | None]:
    """If the model may be a list, its terms, and the findings with the columns that they show."""
    size = len(findings.found)
    if not _suits_list(findings, size) or size >= findings.k or question.min_effect:
        return findings, None
    findings, grown = grow_support(findings)
    return findings, grown if len(findings.found) <= findings.k else None


def _threshold(record: Record, k: int, question: Question) -> _Fitted:
    """The theorem covers every term up to weight k, and so any marginal on k columns too."""
    limits = question.max_work, question.executor
    result = learn_by_thresholding(record, k, float(question.delta), question.method, *limits)
    table: DenseTable | SparseTable
    with threadpool_limits(1):
        if result.projected is None:
            table, expected = thresholded_table(result)
            typical = table.kind.in_metric(expected)
        else:
            marginal = Marginal(record, result.columns)
            table = DenseTable.of(marginal, result.projected, result.thresholded)
            typical = typical_error(marginal, Fit(table.values, len(result.paulis)))
    bound = result.bound
    return _Fitted(result.findings, table, Accuracy(bound, bound, min(typical, bound)))


def _error_bound(
    findings: Findings, question: Question, table: DenseTable | SparseTable, accuracy: Accuracy
) -> float | None:
    """The bound on the whole register, if a promise or a channel's weight earns one."""
    if question.min_effect:  # The other columns are not taken to be mixed: it is on the support.
        return accuracy.marginal_bound if findings.found and findings.complete else None
    bounds = [] if accuracy.error_bound is None else [accuracy.error_bound]
    if findings.kind.num_outputs:
        for_any_channel = bound_without_promise(table, accuracy.marginal_bound)
        if says_something(for_any_channel, table):
            bounds.append(for_any_channel)
    return min(bounds, default=None)
