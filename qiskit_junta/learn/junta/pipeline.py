"""The pipeline that all three learners share: search, refit, bound."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from ...common.checks import check_choice, check_count
from ...common.errors import Option, OptionError
from ...data.record import Record
from ...paulis.kinds import kind_of
from ...search.backgrounds.findings import Findings
from ...search.backgrounds.mixed import Mixed
from ...search.backgrounds.selection import model_columns
from ...search.driver import Search
from ...search.scan import to_spectrum
from ...search.steps import WorkBudget
from ...tally.marginal import Marginal, check_dense
from ..bounds.accuracy import Accuracy, junta_accuracy
from ..models.arguments import check_readout, check_search
from ..models.dense_table import DenseTable
from ..models.sparse_table import SparseTable
from ..paper import learn_by_thresholding
from ..refit.model_average import refit
from ..refit.typical import typical_error
from ..sparse.growth import Grown
from .junta_report import junta_report
from .model import JuntaModel
from .outputs import bound_without_promise, says_something
from .sparse_fit import grow_on, grow_support, refitted_table, thresholded_table, with_output_bounds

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


def fit(model: type[M], record: Record, question: Question) -> M:
    """Learn a junta from a record."""
    k = _ceiling(record, question.k)
    learn = _search_and_refit if question.method == "refit" else _threshold
    findings, table, accuracy = learn(record, k, question)
    columns = table.columns
    left_out = set(findings.found) - set(columns)
    outside_support = ~findings.hits.paulis.within(columns)
    return model(
        _report=junta_report(findings, question.min_effect),
        _table=table,
        error_bound=None if left_out else _error_bound(findings, question, table, accuracy),
        marginal_bound=accuracy.marginal_bound,
        typical_error=accuracy.typical_error,
        unexplained=to_spectrum(record, findings.hits[outside_support]),
        small_terms=to_spectrum(record, findings.small),
        left_out=tuple(sorted(record.qubits[column] for column in left_out)),
        relevance=findings.relevance,
        k=None if question.k is None else int(question.k),
        method=question.method,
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
        dense = DenseTable.of(marginal, refit(marginal))
        return _Fitted(findings, dense, junta_accuracy(findings, marginal, dense.values, promise))

    grown = grown or grow_on(findings, columns[kind.num_outputs :])
    sparse, distance = refitted_table(findings, columns, grown)
    expected = kind.in_metric(distance)
    if not kind.num_outputs:
        return _Fitted(findings, sparse, Accuracy(None, 1.0, min(expected, 1.0)))
    # A table of c columns can beat the list only if its noise, D^2 = 10^c / N, is below 1.
    if size <= kind.max_dense and len(findings.record) >= 10 ** len(columns):
        return _better_of_both(findings, sparse, expected, promise)
    table = with_output_bounds(findings, sparse)
    bound = bound_without_promise(table, kind.max_distance)
    return _Fitted(findings, table, Accuracy(None, bound, min(expected, bound)))


def _better_of_both(
    findings: Findings, sparse: SparseTable, expected: float, promise: int | None
) -> _Fitted:
    """The list or the table, whichever has less error to expect, with both kinds of bound."""
    marginal = Marginal(findings.record, sparse.columns)
    dense = DenseTable.of(marginal, refit(marginal))
    table: DenseTable | SparseTable = sparse
    values, by_table = sparse.listed, typical_error(marginal, dense.values)
    if by_table < expected:
        table, values, expected = dense, dense.values, by_table
    halved = replace(findings, delta=findings.delta / 2)
    table, accuracy = (
        with_output_bounds(halved, table),
        junta_accuracy(halved, marginal, values, promise),
    )
    on_support = min(accuracy.marginal_bound, bound_without_promise(table, accuracy.marginal_bound))
    return _Fitted(
        findings, table, Accuracy(accuracy.error_bound, on_support, min(expected, on_support))
    )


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
            typical = typical_error(marginal, table.values)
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
        if says_something(for_any_channel, findings.kind):
            bounds.append(for_any_channel)
    return min(bounds, default=None)
