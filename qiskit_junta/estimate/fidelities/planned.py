"""The fidelity from a record whose settings ``fidelity_plan`` drew for the same target."""

import math
from typing import cast

import numpy as np

from ...common.errors import Name, OptionError
from ...common.randomness import fixed_rng
from ...data.calibration import Calibration
from ...data.records import PauliRecord
from ...paulis.table import LETTERS, QUBITS, Z
from ...stats.error_bars import RARE_EVENTS, Scatter, std_error, step_of_mean
from ...stats.estimate import Estimate
from ...stats.tails import NEGLIGIBLE_CHANCE, tail_exponent
from ...tally.groups import draw_numbers, in_group_order
from ...tally.readout import readout, with_common_readout
from .base import LARGE_SCORE, Target
from .chains import ChainTarget
from .controls import controls

MAX_PLANNED_BOND = 8  # Of the amplitudes. A setting costs its sixth power on each qubit.
_UNIFORM_MARGIN = 1.5  # The variance under uniform bases is taken without its covariances.
_HOPELESS = 1e8  # Settings: hours of a device, for an error bar of 0.2.
_LEAST_PART = 100  # Trials that give a run in a sum a sound error bar. With fewer, runs are pooled.
_TRIALS_PER_VARIANCE = 25  # With fewer, the large scores that carry the mean may not have come up.
_FRESH_SETTINGS = 4000  # Drawn to compare with a record's own.


def uses_plan(target: Target) -> bool:
    """Whether the target's own settings are quick to score, and better than uniform ones."""
    if not isinstance(target, ChainTarget):
        return True
    if target.bond > MAX_PLANNED_BOND**2:
        return False
    terms = target.terms() if target.num_qubits <= QUBITS.max_dense else None
    if terms is None:
        return True
    uniform_variance = terms.values**2 @ 3.0**terms.paulis.weights / 4**target.num_qubits
    return target.spread.variance <= _UNIFORM_MARGIN * uniform_variance


def settings_needed(target: Target) -> float:
    """The fewest independent settings that give an error bar to trust."""
    return max(np.ceil(_TRIALS_PER_VARIANCE * target.spread.variance), 2)


def check_enough(target: Target, settings: int) -> None:
    """Refuse fewer than ``settings_needed``."""
    needed = settings_needed(target)
    if needed > _HOPELESS:
        raise ValueError(
            "This target is so far from any stabilizer state that Pauli measurements take about "
            f"{needed:.0e} settings to estimate its fidelity. Compare fewer qubits."
        )
    if settings < needed:
        raise OptionError(
            f"This target takes at least {needed:,.0f} independent settings, not {settings:,}. "
            "Raise ",
            Name("snapshots"),
            " or lower ",
            Name("shots_per_setting"),
            ".",
        )


def planned_fidelity(record: PauliRecord, target: Target) -> Estimate:
    """The mean score of a record whose columns are the target's qubits."""
    record = cast(PauliRecord, in_group_order(record)[0])
    fresh = target.draw(_FRESH_SETTINGS, fixed_rng("fresh settings"))
    has_choice = bool((fresh != Z).any())
    sizes = np.bincount(_trials(record, has_choice))
    check_enough(target, len(sizes))
    _check_frequencies(record, fresh, len(record) ** 2 / int(sizes @ sizes))

    parts = cast(list[PauliRecord], readout(record).parts)
    fewest = min(_trials(part, has_choice).max() + 1 for part in parts)
    if fewest < max(_LEAST_PART, settings_needed(target)):
        parts = [with_common_readout(record)]
    shares = np.array([len(part) for part in parts]) / len(record)
    results = [_mean_score(part, target, _trials(part, has_choice)) for part in parts]
    return cast(
        Estimate, sum(share * result for share, result in zip(shares, results, strict=True))
    )


def _mean_score(record: PauliRecord, target: Target, trials: np.ndarray) -> Estimate:
    """The estimate for a record with one calibration or none."""
    values, slopes = target.scores(record.bases, record.bits, _divisors(record))
    if np.isnan(values).any():
        raise _other_plan(f"it never draws {np.isnan(values).sum():,} of their settings")
    reach = max(target.spread.reach, float(np.quantile(abs(values), LARGE_SCORE)))
    if isinstance(target, ChainTarget):
        values -= controls(target, record.bases, record.bits, values, trials)

    scatter = Scatter.of(np.bincount(trials, values - values.mean()) / len(record))
    # Where large scores are as rare as they are large, the target's own scatter is what may hide.
    own_step = math.sqrt((target.spread.variance + 1) / len(record) / RARE_EVENTS)
    step = min(float(step_of_mean(2 * reach, len(record))), own_step)
    known = np.square(slopes / len(record) * readout(record).relative_errors).sum()
    ends = readout(record).polynomial_range(values.mean(), slopes / len(record))
    return Estimate(values.mean(), float(std_error(scatter, step=step, known=known)), *ends)


def _divisors(record: PauliRecord) -> np.ndarray | None:
    """What to divide each qubit's signs by, if there is a calibration.

    One over an estimated factor is too large on average, by its relative variance. Over many qubits
    that adds up, so it is taken off.
    """
    if not isinstance(record.calibration, Calibration):
        return None
    factors = readout(record).factors
    return factors + (1 - factors**2) / (factors * record.calibration.shots)


def _trials(record: PauliRecord, has_choice: bool) -> np.ndarray:
    """Each shot's independent unit. A plan that has only one setting draws nothing."""
    return draw_numbers(record) if has_choice else record.group_numbers()


def _check_frequencies(record: PauliRecord, fresh: np.ndarray, trials: float) -> None:
    """Refuse bases that come up more or less often than the plan's, by Hoeffding's bound."""
    exponent = tail_exponent(len(LETTERS) * record.num_qubits, NEGLIGIBLE_CHANCE)
    tolerance = math.sqrt(exponent / 2 * (1 / trials + 1 / len(fresh)))
    for basis, letter in enumerate(LETTERS):
        seen, due = (record.bases == basis).mean(axis=0), (fresh == basis).mean(axis=0)
        column = abs(seen - due).argmax()
        if abs(seen - due)[column] > tolerance:
            raise _other_plan(
                f"it puts qubit {record.qubits[column]} in {letter} for about {due[column]:.0%} "
                f"of the settings, not {seen[column]:.0%}"
            )


def _other_plan(evidence: str) -> ValueError:
    return ValueError(f"These bases are not from this target's fidelity_plan: {evidence}.")
