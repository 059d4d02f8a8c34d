"""The pipeline that all three learners share: search, refit, bound."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from ...common.checks import check_choice, check_count
from ...common.errors import Option, OptionError
from ...data.record import Record
from ...search.backgrounds.findings import Findings
from ...search.backgrounds.mixed import Mixed
from ...search.driver import WorkBudget, search
from ...search.scan import to_spectrum
from ...tally.marginal import Marginal, check_dense
from ..bounds.accuracy import Accuracy, junta_accuracy
from ..models.arguments import check_readout, check_search
from ..models.dense_table import DenseTable
from ..models.kinds import kind_of
from ..models.sparse_table import SparseTable
from ..paper import made_valid, theorem_bound, thresholded_values
from ..refit.model_average import refit
from ..refit.typical import typical_error
from ..sparse.growth import Grown
from ..thresholding import ThresholdFindings, Thresholding
from .junta_report import junta_report
from .model import JuntaModel
from .outputs import bound_without_promise, says_something
from .selection import best_columns
from .sparse_fit import grow_on, grow_support, heaviest_columns, refitted_table, thresholded_table

if TYPE_CHECKING:
    from dask.distributed import Client

M = TypeVar("M", bound=JuntaModel)

METHODS = ("refit", "paper", "threshold")
# A channel with this many more inputs than outputs has too high a rank for a dense fit to gain,
_SPARSE_EXCESS = 3
# and with fewer shots than this times 10^columns, most of its table is noise.
_DENSE_SHOTS = 4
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
    table: DenseTable | SparseTable
    accuracy: Accuracy


def fit(model: type[M], record: Record, question: Question) -> M:
    """Learn a junta from a record."""
    findings = _search(record, question)
    # Small matrices: BLAS threads cost more than they gain, and would change the rounding.
    with threadpool_limits(1):
        findings, grown = _widened(findings, question)
        columns = _chosen_columns(findings, question)
        if isinstance(findings, ThresholdFindings):
            table, accuracy = _threshold(findings, columns)
        elif _suits_dense(findings, len(columns) - findings.kind.num_outputs):
            table, accuracy = _refit_dense(findings, columns, question)
        else:
            table, accuracy = _refit_sparse(findings, columns, grown)

    left_out = set(findings.found) - set(columns)
    outside_support = ~findings.hits.paulis.within(columns)
    return model(
        report=junta_report(findings, question.min_effect),
        table=table,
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


def _search(record: Record, question: Question) -> Findings:
    k, delta, max_work = _ceiling(record, question.k), float(question.delta), question.max_work
    open_ended, executor = question.k is None, question.executor
    budget = WorkBudget(max_work, max_work * (_SPARE_WORK_WITHOUT_K if open_ended else _SPARE_WORK))
    if question.method == "refit":
        mixed = Mixed(
            record, k, delta, question.min_effect, open_ended=open_ended, executor=executor
        )
        return search(mixed, budget)
    paper = Thresholding(record, k, delta, question.method, max_work=max_work, executor=executor)
    return search(paper, budget)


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


def _suits_dense(findings: Findings, size: int) -> bool:
    """Whether a support of this size fits a table, and a table is the more accurate model."""
    kind = findings.kind
    if size > kind.max_dense:
        return False
    if not kind.num_outputs or size - kind.num_outputs < _SPARSE_EXCESS:
        return True
    return len(findings.record) >= _DENSE_SHOTS * 10 ** (size + kind.num_outputs)


def _widened(findings: Findings, question: Question) -> tuple[Findings, Grown | None]:
    """If the model will be sparse, its terms, and the findings with the columns that they show."""
    size = len(findings.found)
    is_sparse = question.method == "refit" and not _suits_dense(findings, size)
    if not is_sparse or size >= findings.k or question.min_effect:
        return findings, None
    findings, grown = grow_support(findings)
    return findings, grown if len(findings.found) <= findings.k else None


def _chosen_columns(findings: Findings, question: Question) -> list[int]:
    """A channel's outputs and then the support, each by rising label."""
    if findings.k <= findings.kind.max_dense:
        chosen = best_columns(findings, findings.k, question.max_work * _SPARE_WORK)
    else:
        chosen = heaviest_columns(findings, findings.k)
    label = findings.record.qubits.__getitem__
    return sorted(findings.space.outputs, key=label) + sorted(chosen, key=label)


def _refit_dense(findings: Findings, columns: list[int], question: Question) -> _Fitted:
    marginal = Marginal(findings.record, columns)
    values = refit(marginal)
    promised = question.k is not None and not question.min_effect
    kept = findings.complete and len(findings.found) <= findings.k <= findings.kind.max_dense
    accuracy = junta_accuracy(findings, marginal, values, findings.k if promised and kept else None)
    return _Fitted(DenseTable.of(marginal, values), accuracy)


def _refit_sparse(findings: Findings, columns: list[int], grown: Grown | None) -> _Fitted:
    kind = findings.kind
    grown = grown or grow_on(findings, columns[kind.num_outputs :])
    table, expected = refitted_table(findings, columns, grown)
    bound = bound_without_promise(table, kind.max_distance) if kind.num_outputs else 1.0
    return _Fitted(table, Accuracy(None, bound, min(_in_metric(expected, findings), bound)))


def _threshold(findings: ThresholdFindings, columns: list[int]) -> _Fitted:
    """The theorem covers every term up to weight k, and so any marginal on k columns too."""
    bound = min(float(theorem_bound(findings)), findings.kind.max_distance)
    table: DenseTable | SparseTable
    if len(columns) <= findings.kind.alphabet.max_dense:
        marginal, thresholded = (
            Marginal(findings.record, columns),
            thresholded_values(findings, columns),
        )
        table = DenseTable.of(marginal, made_valid(thresholded, findings.kind), thresholded)
        typical = typical_error(marginal, table.values)
    else:
        table, expected = thresholded_table(findings, columns)
        typical = _in_metric(expected, findings)
    return _Fitted(table, Accuracy(bound, bound, min(typical, bound)))


def _in_metric(distance: float, findings: Findings) -> float:
    """Trace distance and total variation are at most half of D."""
    return distance if findings.kind.num_outputs else distance / 2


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
