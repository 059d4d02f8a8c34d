"""The junta test on measured records."""

from dataclasses import replace

from ..data.record import expect
from ..data.records import BellPairs, Shadow
from ..tally.consistency import summary_check
from .certificate import Bound, Certificate, Question, whole_register
from .pairs import pair_bounds
from .shadows import shadow_bounds


def certify_junta(
    record: Shadow | BellPairs, k: int, epsilon: float, *, delta: float = 0.01
) -> Certificate:
    """Bound the trace distance from the measured state to the nearest k-junta, and give a verdict.

    Nothing is assumed about the state. "Far" is often quick to show, while "close" takes a number
    of copies that is exponential in the width of the register (Theorem 17).

    Args:
        record: A ``Shadow``, or two-copy ``BellPairs`` from ``measure_pairs``.
        k: The most qubits that the junta may have; 0 tests for the maximally mixed state.
        epsilon: The trace distance that separates close from far.
        delta: The chance that the interval misses, and so of a wrong verdict.

    >>> idle = Shadow([[2, 2, 2]] * 500, [[0, 0, 0]] * 500)
    >>> certify_junta(idle, 1, 0.2).verdict
    'far'
    """
    question = Question.of(k, epsilon, delta)
    if isinstance(record, BellPairs):
        copies, method = 2 * len(record), "Bell pairs"
    else:
        copies, method = len(expect(record, Shadow)), "Pauli snapshots"
    lowers, upper = _bounds(record, question)
    answer = question.answer(lowers, upper, copies, method)
    checks = summary_check(record, question.delta).rows()
    notes = (*answer.notes, *(f"{title}: {text}" for title, text in checks))
    return replace(answer, notes=notes, provenance=record.provenance)


def _bounds(record: Shadow | BellPairs, question: Question) -> tuple[list[Bound], Bound]:
    if question.k >= record.num_qubits:
        return [], whole_register(record.qubits)
    if isinstance(record, BellPairs):
        return pair_bounds(record, question)
    return shadow_bounds(record, question)
