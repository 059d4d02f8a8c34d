"""From flips to their mechanisms: the search, the fit, and its check."""

from typing import Any

import numpy as np
import stim
from threadpoolctl import threadpool_limits

from ...common.atomic import PathLike
from ...common.checks import check_fraction
from ...io.error_models import errors_of, read_error_model
from ...search.driver import Search
from ...stats.shares import MECHANISMS
from ...stats.tails import z_threshold
from ...tally.consistency import strata
from ...tally.groups import one_shot_a_group
from ...tally.twirl import without_groups
from ..models.arguments import check_readout
from ..models.report import Report
from . import check
from .expected import check_size, rates_by_set, read_flips
from .growth import Grown, grow
from .lending import with_lent_rates
from .marginals import Measured, to_probability
from .model import Mechanisms
from .parities import Parities
from .parts import MechanismTable
from .refit import refit
from .sets import Bits


def learn_mechanisms(
    record: Any,
    expected: stim.DetectorErrorModel | stim.Circuit | PathLike | None = None,
    *,
    delta: float = 0.01,
) -> Mechanisms:
    """Find the sets of bits that flip together, and how often, taking them to be independent.

    Args:
        record: Rare flips, such as detection events: anything that ``as_samples`` takes, or a file.
        expected: A Stim error model or circuit, or its file. Its chances are refitted, and what it
            lacks or gets wrong is listed. It also gives the width of packed bits and Stim's files.
        delta: The chance of any false set, false difference from ``expected`` or false misfit.

    >>> found = learn_mechanisms({"0000": 9506, "0010": 294, "1101": 194, "1111": 6})
    >>> [(mechanism.bits, round(mechanism.probability, 3)) for mechanism in found.mechanisms]
    [((1,), 0.03), ((0, 2, 3), 0.02)]
    """
    delta = check_fraction("delta", delta)
    model = None if expected is None else read_error_model(expected)
    nominal = {} if model is None else rates_by_set(errors_of(model))
    check_size(nominal)
    record = read_flips(record, None if model is None else model.num_detectors)
    check_readout(record)

    # Making all shots of a twirled setting independent would add flips, and bias their chances.
    shots = without_groups(one_shot_a_group(record))
    search, parities = Search.of(shots, delta), Parities(shots, strata(shots, delta))
    with threadpool_limits(1):  # BLAS threads would change the rounding.
        grown = grow(search, parities, nominal)
        fit = refit(grown, parities, nominal, delta)
        if not nominal and grown.complete:
            fit = with_lent_rates(fit, grown.sets, parities)

    def labelled(columns: Bits) -> Bits:
        return tuple(record.qubits[column] for column in columns)

    measured = parities.flips_per_shot(check.SHOTS)
    del parities  # It holds a copy of the shots, and the report's check of drift needs the room.
    modelled = check.simulated_flips(fit.sets, fit.rates, record.num_qubits)
    counts = int(max(measured.max(), modelled.max())) + 1
    return Mechanisms(
        report=Report.of(
            record,
            num_groups=len(shots),
            delta=delta,
            min_effect=0.0,
            checked_weight=grown.checked_size,
            complete=grown.complete,
        ),
        _table=MechanismTable(
            bits=tuple(map(labelled, fit.sets)),
            probabilities=to_probability(fit.rates),
            std_errors=fit.std_errors * np.exp(-fit.rates) / 2,
            expected=to_probability([nominal.get(bits, 0) for bits in fit.sets]),
            unexpected=fit.unexpected,
        ),
        check=check.Check(
            frequent=labelled(tuple(grown.frequent)),
            impossible=tuple(map(labelled, grown.impossible)),
            measured=np.bincount(measured.astype(int), minlength=counts),
            modelled=np.bincount(modelled, minlength=counts),
            delta=delta * MECHANISMS.flips_per_shot,
        ),
        faintest_pair=_faintest_pair(grown, record.num_qubits, delta),
        _expected_text=None if model is None else str(model),
    )


def _faintest_pair(grown: Grown, num_bits: int, delta: float) -> float:
    """The chance at which a mechanism on the two busiest rare bits shows in half of all runs.

    Independent bits with the rates a and b have a total of variance (e^2a - 1)(e^2b - 1) / 4 shots.
    """
    totals = grown.totals
    busiest = np.sort(np.delete(totals.rates[:num_bits], grown.frequent))[-2:]
    variance = np.expm1(2 * busiest).prod(keepdims=True) / (4 * totals.shots)
    deviation = np.sqrt(Measured(np.zeros(1), variance, totals.shots).variances_at(0)[0])
    z = z_threshold(num_bits * (num_bits - 1) // 2, delta * MECHANISMS.pairs)
    return float(to_probability(z * deviation + z**2 * totals.step / 4))
