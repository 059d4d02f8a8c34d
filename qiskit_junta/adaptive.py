"""Measuring and learning in rounds, until a precision is reached.

The bound must hold wherever the rounds stop. So they end on a grid of sizes that is fixed in
advance, ``delta`` is divided over the grid, and the data at a size must be distributed alike
whichever sizes were skipped on the way.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
from qiskit.transpiler import PassManager

from .common.atomic import PathLike
from .common.checks import check_count, check_fraction
from .common.errors import Option, OptionError
from .data.calibration import Calibration
from .data.record import Record
from .data.records import ChannelShadow, Shadow
from .learn.budgets.junta_budget import required_snapshots
from .learn.junta.channel import JuntaChannel, learn_channel
from .learn.junta.model import JuntaModel
from .learn.junta.state import JuntaState, learn_junta_state
from .measure.api import channel_experiment, state_experiment
from .measure.circuits import make_body
from .measure.experiment import Experiment
from .measure.limits import Limits
from .measure.options import Backend, InitialLayout, Qubits, RuntimeOptions, Seed, State
from .measure.plan import Plan
from .measure.states import state_body
from .search.families import MINUTE

T = TypeVar("T")

_FIRST_SETTINGS = 2000
_GRID_STEP = 1.15
_PLANNED_GRID_STEP = 1.5  # A plan starts over in each round, so no size may be skipped.
_MOST_GROWTH = 5  # A bound from few snapshots is a poor guide to how many are needed.
_SNAPSHOTS_PER_CALIBRATION_SHOT = 8  # After the first round. It is the default of one run too.


def learn_to_precision(
    circuit: State,
    k: int,
    epsilon: float,
    *,
    max_snapshots: int,
    inputs: Qubits | None = None,
    outputs: Qubits | None = None,
    qubits: Qubits | None = None,
    mixed: Qubits | str = (),
    delta: float = 0.01,
    min_effect: float = 0.0,
    max_work: float = MINUTE,
    plan: Plan | None = None,
    backend: Backend = None,
    shots_per_setting: int = 1,
    seed: Seed = None,
    run_dir: PathLike | None = None,
    direct: bool = True,
    twirl: bool | None = None,
    calibrate: bool | int | None = None,
    initial_layout: InitialLayout = None,
    pass_manager: PassManager | None = None,
    options: RuntimeOptions = None,
    limits: Limits | None = None,
) -> JuntaState | JuntaChannel:
    """Take snapshots of a state or a channel in rounds, until the bound is at most ``epsilon``.

    It stops early if the data show that there is no k-junta, and warns whenever it returns without
    having met ``epsilon``. The bound holds wherever it stops.

    Args:
        circuit: Prepares the state, or is the channel.
        k: The most relevant qubits, or inputs.
        epsilon: The trace distance to reach, or the distance D for a channel.
        max_snapshots: Never take more than this.
        inputs: With ``outputs``, learn the channel between them, as ``measure_channel`` takes it.
        calibrate: As for ``measure_state``, in the first round. If that is calibrated, later rounds
            add an eighth of their snapshots.
        run_dir: Keeps each round in a folder of its own, so that the same call resumes.

    The other arguments are those of ``learn_junta_state`` and ``measure_state``.

    >>> from qiskit import QuantumCircuit
    >>> circuit = QuantumCircuit(10)
    >>> _ = circuit.h(0)
    >>> state = learn_to_precision(circuit, 1, 0.1, max_snapshots=10**5, mixed=range(1, 10), seed=1)
    >>> state.qubits, state.error_bound <= 0.1, state.num_snapshots < 10**4
    ((0,), True, True)
    """
    k, epsilon = check_count("k", k), check_fraction("epsilon", epsilon)
    delta = check_fraction("delta", delta)
    shots = check_count("shots_per_setting", shots_per_setting)
    most = check_count("max_snapshots", max_snapshots, least=shots) // shots
    grid = shots * _grid(most, _GRID_STEP if plan is None else _PLANNED_GRID_STEP)
    subject = _subject(circuit, inputs, outputs, qubits, mixed)
    experiment = partial(
        subject.experiment,
        plan=plan,
        backend=backend,
        shots_per_setting=shots,
        seed=None if seed is None else np.random.default_rng(seed),
        direct=direct,
        twirl=twirl,
        initial_layout=initial_layout,
        pass_manager=pass_manager,
        options=options,
        limits=limits,
    )
    learn = partial(
        subject.learn, k=k, delta=delta / len(grid), min_effect=min_effect, max_work=max_work
    )
    learn(subject.trial)  # This refuses bad arguments before any shot is paid for.

    rounds, place = _Rounds(experiment, calibrate, run_dir), 0
    while True:
        model = learn(rounds.extend_to(int(grid[place])))
        shortfall = _shortfall(model, k, epsilon, min_effect)
        if shortfall <= 1 or model.left_out or place == len(grid) - 1:
            break
        wanted = grid[place] * (min(shortfall, _MOST_GROWTH) if plan is None else 1)
        place = min(int(np.searchsorted(grid, wanted, "right")), len(grid) - 1)
    if shortfall > 1:
        message = f"epsilon = {epsilon:g} was not met in {grid[place]:,} snapshots."
        headline, _ = model.summary()
        warnings.warn(f"{message} {headline}", stacklevel=2)
    return replace(model, _report=replace(model._report, delta=delta))


def _grid(most: int, step: float) -> np.ndarray:
    """The numbers of settings at which a round may end."""
    first = min(_FIRST_SETTINGS, most)
    count = math.ceil(math.log(most / first, step)) + 1
    return np.geomspace(first, most, count).round().astype(int)


def _shortfall(model: JuntaModel, k: int, epsilon: float, min_effect: float) -> float:
    """About how many times the snapshots it would take to stop. At most 1 means now."""
    bound = model.marginal_bound if min_effect else model.error_bound
    if bound is None or model.left_out or not model.complete:
        return math.inf
    factor = (bound / epsilon) ** 2
    if min_effect and len(model.support) < k:
        # The bound is on the support alone, so go on until no larger term could be hiding.
        weight, accuracy = k + model.kind.num_outputs, max(min_effect, epsilon) / 2
        enough = required_snapshots(
            "paulis", len(model.labels), weight, accuracy, delta=model.delta
        )
        factor = max(factor, enough / model.num_groups)
    return factor


@dataclass(frozen=True)
class _Subject:
    """How to measure and learn a state or a channel, and one made-up snapshot of it."""

    experiment: Callable[..., Experiment]
    learn: Callable[..., JuntaState | JuntaChannel]
    trial: Record


def _subject(
    circuit: State,
    inputs: Qubits | None,
    outputs: Qubits | None,
    qubits: Qubits | None,
    mixed: Qubits | str,
) -> _Subject:
    inputs, outputs, qubits = map(_reusable, (inputs, outputs, qubits))
    mixed = _reusable(mixed)
    if inputs is None and outputs is None:
        _, labels = state_body(circuit, qubits, mixed)
        zeros = [[0] * len(labels)]
        of_state = partial(state_experiment, circuit, qubits=qubits, mixed=mixed)
        return _Subject(of_state, learn_junta_state, Shadow(zeros, zeros))
    if inputs is None or outputs is None or qubits is not None:
        both = Option("inputs"), " and ", Option("outputs")
        raise OptionError("A channel takes both ", *both, ", and no ", Option("qubits"), ".")
    _, labels = make_body(circuit, outputs, mixed, inputs)
    zeros = [[0] * len(labels)]
    of_channel = partial(channel_experiment, circuit, inputs=inputs, outputs=outputs, mixed=mixed)
    trial = ChannelShadow(zeros, zeros, inputs=inputs, outputs=outputs)
    return _Subject(of_channel, learn_channel, trial)


def _reusable(qubits: T) -> T:
    """An iterator would last only one round."""
    return cast(T, list(qubits)) if isinstance(qubits, Iterator) else qubits


class _Rounds:
    """The snapshots so far. The size of their calibration depends on their number alone."""

    def __init__(
        self,
        experiment: Callable[..., Experiment],
        calibrate: bool | int | None,
        run_dir: PathLike | None,
    ) -> None:
        self._experiment, self._first_calibrate, self._run_dir = experiment, calibrate, run_dir
        self._raw: Record | None = None
        self._calibrations: list[Calibration] = []

    def extend_to(self, total: int) -> Record:
        """Measure until there are this many snapshots, and give them all."""
        if self._raw is None:
            new = self._measure(total, total, self._first_calibrate)
            self._raw, shots = new.raw, 0
        else:
            done, each = len(self._raw), _SNAPSHOTS_PER_CALIBRATION_SHOT
            shots = total // each - done // each if self._calibrations else 0
            new = self._measure(total - done, total, shots or False)
            self._raw += new.raw
        if isinstance(new.calibration, Calibration):
            self._calibrations.append(_thinned(new.calibration, shots or new.calibration.shots))
        if not self._calibrations:
            return self._raw
        return self._raw.with_calibration(Calibration.from_rounds(self._calibrations))

    def _measure(self, count: int, total: int, calibrate: bool | int | None) -> Record:
        folder = self._run_dir and Path(self._run_dir, f"up-to-{total}")
        return self._experiment(count, calibrate=calibrate).submit(folder).result()


def _thinned(calibration: Calibration, shots: int) -> Calibration:
    """A random part of exactly this size, since a run rounds its calibration up."""
    flips, rng = np.array(calibration.flips), np.random.default_rng(calibration.shots)
    kept = rng.hypergeometric(flips, calibration.shots - flips, shots)
    return replace(calibration, flips=tuple(kept), shots=shots)
