"""The public calls. For each kind of record: plan an experiment, submit it, or wait for it."""

from collections.abc import Iterable
from typing import Any

from qiskit.circuit import QuantumCircuit

from ..common.atomic import PathLike
from ..common.checks import check_qubits
from ..data.records import BellPairs, ChannelShadow, Shadow
from .circuits import doubled, make_body
from .experiment import Experiment
from .request import Request
from .run import Run

Qubits = Iterable[int]


def state_experiment(
    circuit: QuantumCircuit,
    snapshots: int,
    *,
    qubits: Qubits | None = None,
    mixed: Qubits | str = (),
    plan: Any = None,
    **keywords: Any,
) -> Experiment:
    """What ``measure_state`` would run: to cost, draw or run yourself.

    >>> print(state_experiment(QuantumCircuit(2), 1000).cost())
    aer_simulator: 1 job, 1,000 shots in 1,000 settings. No IBM QPU time.
    """
    body, labels = make_body(circuit, qubits, mixed)
    return Experiment(Request("state", body, labels, snapshots, plan, **keywords))


def channel_experiment(
    circuit: QuantumCircuit,
    snapshots: int,
    *,
    inputs: Qubits,
    outputs: Qubits,
    mixed: Qubits | str = (),
    **keywords: Any,
) -> Experiment:
    """What ``measure_channel`` would run: to cost, draw or run yourself."""
    inputs, outputs = check_qubits("inputs", inputs), check_qubits("outputs", outputs)
    if not inputs:
        raise ValueError("A channel needs at least one input. For a state, use measure_state.")
    body, labels = make_body(circuit, outputs, mixed, inputs)
    return Experiment(Request("channel", body, labels, snapshots, None, **keywords))


def pairs_experiment(
    circuit: QuantumCircuit,
    pairs: int,
    *,
    qubits: Qubits | None = None,
    mixed: Qubits | str = (),
    **keywords: Any,
) -> Experiment:
    """What ``measure_pairs`` would run: to cost, draw or run yourself."""
    body, labels = make_body(circuit, qubits, mixed)
    return Experiment(Request("pairs", doubled(body), labels, pairs, None, **keywords))


def submit_state(
    circuit: QuantumCircuit, snapshots: int, *, run_dir: PathLike | None = None, **keywords: Any
) -> Run:
    """``measure_state`` without waiting in IBM's queue. It takes the same arguments.

    >>> submit_state(QuantumCircuit(2), 100).status().state
    'done'
    """
    return state_experiment(circuit, snapshots, **keywords).submit(run_dir)


def submit_channel(
    circuit: QuantumCircuit, snapshots: int, *, run_dir: PathLike | None = None, **keywords: Any
) -> Run:
    """``measure_channel`` without waiting in IBM's queue. It takes the same arguments."""
    return channel_experiment(circuit, snapshots, **keywords).submit(run_dir)


def submit_pairs(
    circuit: QuantumCircuit, pairs: int, *, run_dir: PathLike | None = None, **keywords: Any
) -> Run:
    """``measure_pairs`` without waiting in IBM's queue. It takes the same arguments."""
    return pairs_experiment(circuit, pairs, **keywords).submit(run_dir)


def measure_state(
    circuit: QuantumCircuit,
    snapshots: int,
    *,
    qubits: Qubits | None = None,
    mixed: Qubits | str = (),
    backend: Any = None,
    shots_per_setting: int = 1,
    seed: Any = None,
    run_dir: PathLike | None = None,
    plan: Any = None,
    **keywords: Any,
) -> Shadow:
    """Measure the state that a circuit prepares, in random Pauli bases.

    Args:
        circuit: Any circuit with its parameters bound. Final measurements are ignored.
        snapshots: The number of shots in all, a multiple of ``shots_per_setting``.
        qubits: The qubits to measure, by default all. The rest are traced out.
        mixed: Qubits that start maximally mixed, or ``"idle"`` for all that no gate touches.
            The rest start in 0.
        backend: By default, noiseless Aer. See ``Experiment`` for what else it may be.
        shots_per_setting: How often each setting is repeated.
        seed: An int or a ``Generator``, for the settings and any simulator.
        run_dir: A folder that keeps the run, so that the same call or ``Run.open`` resumes it.
            A run on hardware gets one under ``junta-runs`` by default.
        plan: How to choose the bases; uniformly by default.
        **keywords: ``direct``, ``twirl``, ``calibrate``, ``initial_layout``, ``pass_manager``,
            ``options`` and ``limits``, as ``Experiment`` describes them.

    >>> circuit = QuantumCircuit(3)
    >>> _ = circuit.x(2)
    >>> shadow = measure_state(circuit, 100, qubits=[0, 2], mixed=[0], seed=1)
    >>> shadow
    <Shadow: 100 shots; qubits 0, 2>
    >>> bool(shadow.bits[shadow.bases[:, 1] == 2, 1].all())
    True
    """
    keywords.update(backend=backend, shots_per_setting=shots_per_setting, seed=seed, plan=plan)
    run = submit_state(circuit, snapshots, qubits=qubits, mixed=mixed, run_dir=run_dir, **keywords)
    return run.result()


def measure_channel(
    circuit: QuantumCircuit, snapshots: int, *, inputs: Qubits, outputs: Qubits, **keywords: Any
) -> ChannelShadow:
    """Sample the Choi state of a circuit, by preparing random Pauli eigenstates on its inputs.

    Args:
        circuit: Any circuit. Qubits that are neither inputs nor ``mixed`` start in 0; to start one
            in another state, prepare that at the top of the circuit.
        snapshots: The number of shots in all.
        inputs: The qubits whose initial state is the channel's input.
        outputs: The qubits whose final state is its output. They may be inputs too.
        **keywords: Those of ``measure_state``, except ``qubits`` and ``plan``.

    >>> circuit = QuantumCircuit(3)
    >>> _ = circuit.ccx(0, 1, 2)
    >>> measure_channel(circuit, 100, inputs=[0, 1], outputs=[2])
    <ChannelShadow: 100 shots; inputs 0, 1; outputs 2>
    """
    return submit_channel(circuit, snapshots, inputs=inputs, outputs=outputs, **keywords).result()


def measure_pairs(circuit: QuantumCircuit, pairs: int, **keywords: Any) -> BellPairs:
    """Measure two copies of a circuit's state in the Bell basis, on twice the qubits.

    Args:
        circuit: As for ``measure_state``. The two copies of a ``mixed`` qubit are independent.
        pairs: The number of shots in all.
        **keywords: Those of ``measure_state``, except ``plan`` and ``calibrate``.

    >>> measure_pairs(QuantumCircuit(2), 100, mixed=[1])
    <BellPairs: 100 shots; qubits 0, 1>
    """
    return submit_pairs(circuit, pairs, **keywords).result()
