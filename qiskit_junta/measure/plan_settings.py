"""Settings chosen one by one to measure given observables with little variance.

With settings that are not random, ``expectation`` averages each term over its N matches. The
variance of a sum of terms c P is then

    sum over i, j of c_i c_j Cov(P_i, P_j) N_ij / (N_i N_j),

where N_ij settings match both. Whatever the correlations, that is at most (sum |c| s / sqrt N)^2
for terms of standard deviation s. A greedy pass lowers this bound, with s = 1 if nothing is known
of the state. With a reference, a local search then lowers the variance itself.
"""

from typing import NamedTuple

import numpy as np

from ..common.jit import kernel, subkernel
from ..common.parallel import progress_bar
from ..paulis.observables import Observables
from .plan_reference import Reference, covariances
from .plan_tuning import relative_sizes

_FREE = 3  # In place of a basis, where no term needs any.
_LEAST_PERIOD = 4096  # The terms' shares of the settings have settled long before this.
_UNMATCHED_GAIN = 1e15  # Puts a term with no match before all others.
_MOST_SEARCHED = 4096  # Terms: the search holds tables of all their pairs.
_SEARCH_WORK = 2**30  # Terms and pairs of terms looked at: a few seconds.
_PASSES, _TRIES = 3, 60  # Over the settings, and for each. More gain under 1% on molecules.
_SEED = 0x706C616E  # Fixed, so that a plan always gives the same settings.


class _Factors(NamedTuple):
    """Term t needs ``letters`` on ``columns``, from ``starts[t]`` to ``starts[t + 1]``."""

    starts: np.ndarray
    columns: np.ndarray
    letters: np.ndarray


def derandomize(
    bases: np.ndarray, terms: Observables, measured: tuple[int, ...], reference: Reference | None
) -> None:
    """Overwrite the bases of the measured qubits wherever a term gains by it."""
    factors = _Factors(terms.starts, terms.columns(measured), terms.letters)
    period = min(len(bases), max(_LEAST_PERIOD, 2 * len(terms.weights)))
    chosen = np.full((period, len(measured)), _FREE, np.uint8)
    owners = np.repeat(np.arange(len(terms.bounds) - 1), np.diff(terms.bounds))
    sizes = relative_sizes(terms)
    variances = terms.weights > 0 if reference is None else reference.variances
    missed = _choose_greedily(chosen, factors, abs(sizes) * np.sqrt(variances), owners) == 0
    if missed.any():
        raise ValueError(
            f"{len(bases):,} settings leave {missed.sum():,} of the plan's terms unmeasured, "
            f"such as {terms.name(missed.argmax())}. Ask for more settings."
        )
    if reference is not None and len(sizes) <= _MOST_SEARCHED and len(factors.columns):
        table = covariances(terms, reference) * np.outer(sizes, sizes)
        _improve(chosen, factors, table * (owners[:, None] == owners))
    for start in range(0, len(bases), period):
        block = bases[start : start + period]
        rows = chosen[: len(block)]
        np.copyto(block, rows, where=rows != _FREE)


def _choose_greedily(
    chosen: np.ndarray, factors: _Factors, deviations: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    """Fill ``chosen`` to lower the sum of the observables' bounds. Gives each term's matches.

    Each setting is the better of two. Term by term suits a few large terms among many small ones,
    as in a molecule, and column by column suits many of one size.
    """
    matches, order = np.zeros(len(deviations)), np.arange(len(deviations))
    weights = np.diff(factors.starts)
    by_column = np.argsort(factors.columns, kind="stable")
    starts = np.searchsorted(factors.columns[by_column], np.arange(chosen.shape[1] + 1))
    columns = starts, order.repeat(weights)[by_column], factors.letters[by_column]
    with progress_bar(len(chosen), "Planning", "setting") as bar:
        for row in chosen:
            errors = deviations / np.sqrt(np.maximum(matches, 1))
            gains = np.bincount(owners, errors)[owners] * (
                errors - deviations / np.sqrt(matches + 1)
            )
            gains = np.where(matches > 0, gains, _UNMATCHED_GAIN * (1 + deviations))
            order = order[np.argsort(-gains[order], kind="stable")]  # Quick, as few have moved.
            other = row.copy()
            matched = _term_by_term(row, factors, order)
            rival = _column_by_column(other, *columns, gains.copy(), weights.copy()) > 0
            rival |= weights == 0
            if gains @ rival > gains @ matched:
                row[:], matched = other, rival
            matches += matched
            bar.update()
    return matches


@kernel
def _term_by_term(row: np.ndarray, factors: _Factors, order: np.ndarray) -> np.ndarray:
    """Take each term that still fits, as Gresch and Kliesch's ShadowGrouping does. Says which."""
    starts, columns, letters = factors
    matched = np.zeros(len(order), np.bool_)
    for term in order:
        for f in range(starts[term], starts[term + 1]):
            if row[columns[f]] != letters[f] and row[columns[f]] != _FREE:
                break
        else:
            matched[term] = True
            for f in range(starts[term], starts[term + 1]):
                row[columns[f]] = letters[f]
    return matched


@kernel
def _column_by_column(
    row: np.ndarray,
    starts: np.ndarray,
    term_of: np.ndarray,
    letters: np.ndarray,
    gains: np.ndarray,
    needs: np.ndarray,
) -> np.ndarray:
    """Give each column its best basis in turn, and return the gains, with 0 for unmatched terms.

    Column c's factors are ``starts[c]`` to ``starts[c + 1]``. A term's gain is shared among the
    columns that it still ``needs``.
    """
    scores = np.zeros(3)
    for column in range(len(row)):
        scores[0] = scores[1] = scores[2] = 0
        for f in range(starts[column], starts[column + 1]):
            scores[letters[f]] += gains[term_of[f]] / needs[term_of[f]]
        best = 0
        for basis in range(3):
            if scores[basis] > scores[best]:
                best = basis
        if scores[best] > 0:
            row[column] = best
        for f in range(starts[column], starts[column + 1]):
            needs[term_of[f]] -= 1
            gains[term_of[f]] *= letters[f] == best
    return gains


class _Variance(NamedTuple):
    """The variance w A w, kept up to date as settings come and go.

    Attributes:
        table: c_i c_j Cov(P_i, P_j).
        pairs: A, the table times N_ij.
        matches: N.
        weights: w, which is 1 / N, or 1 for no match.
        slopes: A w.
    """

    table: np.ndarray
    pairs: np.ndarray
    matches: np.ndarray
    weights: np.ndarray
    slopes: np.ndarray


def _improve(chosen: np.ndarray, factors: _Factors, table: np.ndarray) -> None:
    """Take each setting out in turn, and put back the best of some changes to it."""
    size, rng = len(table), np.random.default_rng(_SEED)
    matched = np.zeros((len(chosen), size))
    for row, flags in zip(chosen, matched, strict=True):
        flags[_matched(row, factors)] = 1
    pairs, matches = table * (matched.T @ matched), matched.sum(axis=0)
    variance = _Variance(table, pairs, matches, 1 / matches, pairs @ (1 / matches))
    work_a_visit = _TRIES * np.mean(size + matched.sum(axis=1) ** 2)
    visits = int(min(_PASSES * len(chosen), _SEARCH_WORK / work_a_visit))
    with progress_bar(visits, "Planning", "setting") as bar:
        for visit in range(visits):
            row = chosen[visit % len(chosen)]
            _count(variance, _matched(row, factors), -1)
            _change(row, chosen, factors, variance, rng.integers(2**62, size=_TRIES))
            _count(variance, _matched(row, factors), 1)
            bar.update()


@kernel
def _change(
    row: np.ndarray, chosen: np.ndarray, factors: _Factors, variance: _Variance, draws: np.ndarray
) -> None:
    """Try in turn another setting, one new basis and one new term, and keep whatever helps."""
    starts, columns, letters = factors
    least, trial = _cost(variance, _matched(row, factors)), row.copy()
    for attempt, draw in enumerate(draws):
        source = chosen[draw % len(chosen)] if attempt % 3 == 0 else row
        for column in range(len(row)):
            trial[column] = source[column]
        if attempt % 3 == 1:
            f = draw % len(columns)
            trial[columns[f]] = letters[f]
        elif attempt % 3 == 2:
            term = draw % (len(starts) - 1)
            for f in range(starts[term], starts[term + 1]):
                trial[columns[f]] = letters[f]
        cost = _cost(variance, _matched(trial, factors))
        if cost < least:
            least = cost
            for column in range(len(row)):
                row[column] = trial[column]


@kernel
def _matched(row: np.ndarray, factors: _Factors) -> np.ndarray:
    """The terms that a setting matches."""
    starts, columns, letters = factors
    terms, count = np.empty(len(starts) - 1, np.intp), 0
    for term in range(len(terms)):
        for f in range(starts[term], starts[term + 1]):
            if row[columns[f]] != letters[f]:
                break
        else:
            terms[count] = term
            count += 1
    return terms[:count]


@subkernel
def _cost(variance: _Variance, terms: np.ndarray) -> tuple[int, float]:
    """What a setting that matches these terms adds to the unmatched terms, and to the variance."""
    table, pairs, matches, weights, slopes = variance
    new, steps = np.empty(len(terms)), np.empty(len(terms))
    for a, i in enumerate(terms):
        new[a] = 1 / (matches[i] + 1)
        steps[a] = new[a] - weights[i]
    unmatched, change = 0, 0.0
    for a, i in enumerate(terms):
        unmatched -= matches[i] == 0
        change += 2 * steps[a] * slopes[i]
        for b, j in enumerate(terms):
            change += pairs[i, j] * steps[a] * steps[b] + table[i, j] * new[a] * new[b]
    return unmatched, change


@kernel
def _count(variance: _Variance, terms: np.ndarray, sign: int) -> None:
    """Add a setting that matches these terms, or with a sign of -1 remove it."""
    table, pairs, matches, weights, slopes = variance
    for i in terms:
        matches[i] += sign
        step = 1 / max(matches[i], 1) - weights[i]
        weights[i] += step
        for j in range(len(slopes)):
            slopes[j] += pairs[i, j] * step
    for i in terms:
        for j in terms:
            pairs[i, j] += sign * table[i, j]
            slopes[i] += sign * table[i, j] * weights[j]
