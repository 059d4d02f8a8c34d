"""The pipeline that all three learners share: search, refit, bound."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from threadpoolctl import threadpool_limits

from ..common.checks import check_choice, check_count
from ..data.record import Record
from ..estimate.marginal import Marginal, check_dense
from ..estimate.scan import to_spectrum
from .arguments import check_alive, check_search
from .backgrounds.mixed import Mixed
from .backgrounds.thresholding import ThresholdFindings, Thresholding
from .bound import junta_bound, marginal_bound
from .findings import Findings
from .kinds import kind_of
from .model import JuntaModel
from .paper import made_valid, theorem_bound, thresholded_values
from .refit import refit
from .report import Report
from .search import WorkBudget, search
from .selection import best_columns
from .table import DenseTable

if TYPE_CHECKING:
    from dask.distributed import Client

M = TypeVar("M", bound=JuntaModel)

METHODS = ("refit", "paper", "threshold")
_FALLBACK_K = 3  # For k=None, when more columns have evidence than a dense table can hold.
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
            raise ValueError(f"method={self.method!r} needs k, and takes no min_effect.")


def fit(model: type[M], record: Record, question: Question) -> M:
    """Learn a junta from a record."""
    findings = _search(record, question)
    size = question.k
    if size is None:
        fits = len(findings.found) <= findings.k
        size = len(findings.found) if fits else min(_FALLBACK_K, findings.k)
    chosen = best_columns(findings, size, question.max_work * _SPARE_WORK)
    label = record.qubits.__getitem__
    columns = sorted(findings.space.outputs, key=label) + sorted(chosen, key=label)

    # Small matrices: BLAS threads cost more than they gain, and would change the rounding.
    with threadpool_limits(1):
        table = _dense_table(findings, columns)
        on_support = float(marginal_bound(findings, columns, table.values))
        error_bound = _error_bound(findings, question, table, size, on_support)

    report = Report.of(
        record,
        len(findings.independent),
        delta=float(question.delta),
        min_effect=question.min_effect,
        checked_weight=findings.checked_weight,
        complete=findings.complete,
    )
    outside_support = ~findings.hits.paulis.within(columns)
    return model(
        report=report,
        table=table,
        error_bound=error_bound,
        marginal_bound=on_support,
        unexplained=to_spectrum(record, findings.hits[outside_support]),
        small_terms=to_spectrum(record, findings.small),
        left_out=tuple(sorted(map(label, set(findings.found) - set(chosen)))),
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


def _dense_table(findings: Findings, columns: list[int]) -> DenseTable:
    marginal = Marginal(findings.record, columns)
    if isinstance(findings, ThresholdFindings):
        thresholded = thresholded_values(findings, columns)
        return DenseTable.of(marginal, made_valid(thresholded, findings.kind), thresholded)
    return DenseTable.of(marginal, refit(marginal))


def _error_bound(
    findings: Findings, question: Question, table: DenseTable, size: int, on_support: float
) -> float | None:
    if len(findings.found) > size or not findings.complete:
        return None
    # With no k, or with min_effect, a bound is about the support, so it needs one.
    if not findings.found and (question.k is None or question.min_effect):
        return None
    if isinstance(findings, ThresholdFindings):
        return float(theorem_bound(findings))
    if question.min_effect:
        return on_support
    return float(junta_bound(findings, list(table.columns), table.values, size))


def _ceiling(record: Record, k: int | None) -> int:
    """The most columns that the search may take, once k and the record are found fit to use."""
    kind, width = kind_of(record), record.num_inputs or record.num_qubits
    check_alive(record)
    if k is None:
        check_dense(record, kind.num_outputs + 1)
        return min(width, kind.max_dense)
    if check_count("k", k, least=0) > width:
        raise ValueError(f"k is {k}, but the record has only {width} {kind.unit}s.")
    check_dense(record, k + kind.num_outputs)
    return int(k)
