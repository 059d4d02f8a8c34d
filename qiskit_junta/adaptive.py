"""Measuring and learning in rounds, until a precision is reached."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from .common.atomic import PathLike
from .common.checks import check_count, check_fraction
from .data.records import Shadow
from .estimate.families import MINUTE
from .learn.budgets import required_snapshots
from .learn.state import JuntaState, learn_junta_state
from .measure.api import state_experiment
from .measure.circuits import make_body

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
    for name in ("qubits", "mixed"):  # An iterator would last only one round.
        if isinstance(keywords.get(name), Iterator):
            keywords[name] = list(keywords[name])

    def learn(shadow: Shadow) -> JuntaState:
        part = delta / steps
        return learn_junta_state(shadow, k, delta=part, min_effect=min_effect, max_work=max_work)

    def measure(count: int, total: int) -> Shadow:
        experiment = state_experiment(circuit, count, shots_per_setting=shots, seed=rng, **keywords)
        return experiment.submit(run_dir and Path(run_dir, f"up-to-{total}")).result()

    def excess(state: JuntaState) -> float:
        """About how many times the snapshots it would take to stop. At most 1 means now."""
        factor = ((state.error_bound or 0) / epsilon) ** 2
        if min_effect and len(state.qubits) < k:
            # The bound is on the support alone, so go on until no larger term could be hiding.
            accuracy = max(min_effect, epsilon) / 2
            enough = required_snapshots("paulis", width, k, accuracy, delta=delta / steps)
            factor = max(factor, enough / state.num_groups)
        return factor

    # A trial on one made-up snapshot refuses bad arguments before any shot is paid for.
    width = len(make_body(circuit, keywords.get("qubits"), ())[1])
    check_count("k", k)
    learn(Shadow([[0] * width], [[0] * width]))

    shadow = measure(int(grid[0]), int(grid[0]))
    while not (state := learn(shadow)).left_out and len(shadow) < grid[-1]:
        growth = min(excess(state), _MOST_GROWTH) if state.complete else _MOST_GROWTH
        if growth <= 1:
            break
        total = int(grid[min(np.searchsorted(grid, len(shadow) * growth, "right"), steps - 1)])
        shadow = _pool(shadow, measure(total - len(shadow), total))
    if state.left_out or not state.complete or excess(state) > 1:
        message = f"epsilon = {epsilon:g} was not met in {len(shadow):,} snapshots."
        warnings.warn(f"{message} {state.summary()[0]}", stacklevel=2)
    return replace(state, report=replace(state.report, delta=delta))


def _pool(old: Shadow, new: Shadow) -> Shadow:
    """Rounds on one device share one readout, so their calibrations add up too."""
    if old.calibration is None or new.calibration is None:
        return old + new
    return (old.raw + new.raw).with_calibration(old.calibration + new.calibration)
