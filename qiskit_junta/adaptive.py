"""Measuring and learning in rounds, until a precision is reached."""

import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from .data.atomic import PathLike
from .data.checks import check_count, check_fraction
from .data.records import Shadow
from .estimate.sweep import MINUTE
from .learn.state import JuntaState, learn_junta_state
from .measure.api import state_experiment

_FIRST_SETTINGS = 2000
_GRID_STEP = 1.15
_MOST_GROWTH = 5  # A bound from few snapshots is a poor guide to how many are needed.


def learn_to_precision(
    circuit: QuantumCircuit,
    k: int,
    epsilon: float,
    *,
    max_snapshots: int,
    delta: float = 0.01,
    min_effect: float = 0.0,
    max_work: float = MINUTE,
    shots_per_setting: int = 1,
    seed: int | np.random.Generator | None = None,
    run_dir: PathLike | None = None,
    **keywords: Any,
) -> JuntaState:
    """Take snapshots in rounds until the error bound is at most ``epsilon``.

    It stops early if the state turns out not to be a k-junta, and warns whenever it returns without
    having met ``epsilon``. Rounds end on a grid of sizes that is fixed in advance, and ``delta`` is
    divided over the grid, so the bound holds wherever it stops.

    Args:
        circuit: Prepares the state.
        k: The most relevant qubits.
        epsilon: The trace distance to reach.
        max_snapshots: Never take more than this.
        run_dir: Keeps each round in a folder of its own, so that the same call resumes.
        **keywords: Those of ``measure_state``, such as ``mixed`` and ``backend``.

    The other arguments are those of ``learn_junta_state`` and ``measure_state``.

    >>> circuit = QuantumCircuit(10)
    >>> _ = circuit.h(0)
    >>> state = learn_to_precision(circuit, 1, 0.1, max_snapshots=10**5, mixed=range(1, 10), seed=1)
    >>> state.qubits, state.error_bound <= 0.1, state.num_snapshots < 10**4
    ((0,), True, True)
    """
    epsilon, delta = check_fraction("epsilon", epsilon), check_fraction("delta", delta)
    shots = check_count("shots_per_setting", shots_per_setting)
    most = check_count("max_snapshots", max_snapshots, least=shots) // shots
    first = min(_FIRST_SETTINGS, most)
    steps = math.ceil(math.log(most / first, _GRID_STEP)) + 1
    grid = shots * np.geomspace(first, most, steps).round().astype(int)
    rng = None if seed is None else np.random.default_rng(seed)
    for name in {"qubits", "mixed"} & keywords.keys():  # An iterator would last only one round.
        keywords[name] = keywords[name] and list(keywords[name])

    def learn(shadow: Shadow) -> JuntaState:
        options = {"min_effect": min_effect, "max_work": max_work}
        return learn_junta_state(shadow, k, delta=delta / steps, **options)  # type: ignore[arg-type]

    def measure(count: int, total: int) -> Shadow:
        experiment = state_experiment(circuit, count, shots_per_setting=shots, seed=rng, **keywords)
        return experiment.submit(run_dir and Path(run_dir, f"up-to-{total}")).result()

    # A trial on one made-up snapshot refuses bad arguments before any shot is paid for.
    blank = np.zeros((1, len(keywords.get("qubits") or range(circuit.num_qubits))), int)
    check_count("k", k)
    learn(Shadow(blank, blank))

    shadow = measure(int(grid[0]), int(grid[0]))
    while (bound := (state := learn(shadow)).error_bound) is not None and bound > epsilon:
        if len(shadow) == grid[-1]:
            break
        wanted = len(shadow) * min((bound / epsilon) ** 2, _MOST_GROWTH)
        total = int(grid[min(np.searchsorted(grid, wanted, "right"), steps - 1)])
        shadow = _pool(shadow, measure(total - len(shadow), total))
    if bound is None or bound > epsilon:
        why = "there is no bound" if bound is None else f"the bound is {bound:.3g}"
        message = f"epsilon = {epsilon:g} was not met: after {len(shadow):,} snapshots {why}."
        warnings.warn(f"{message} {state.summary()[0]}", stacklevel=2)
    return replace(state, delta=delta)


def _pool(old: Shadow, new: Shadow) -> Shadow:
    """Rounds on one device share one readout, so their calibrations add up too."""
    if old.calibration is None or new.calibration is None:
        return old + new
    return (old.raw + new.raw).with_calibration(old.calibration + new.calibration)
