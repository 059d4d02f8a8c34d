"""The public calls. For each kind of record: wait for it, submit it, or only plan the experiment.

Every call spells out its arguments, for editors and type checkers, and hands them all on.
"""

from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import PassManager

from ..common.atomic import PathLike
from ..common.checks import check_qubits
from ..data.records import BellPairs, ChannelShadow, Shadow
from .circuits import doubled, make_body
from .experiment import Experiment
from .limits import Limits
from .options import Backend, InitialLayout, Options, Qubits, RuntimeOptions, Seed, State
from .plan import Plan
from .request import Request
from .run import Run
from .states import state_body


def measure_state(
    circuit: State,
    snapshots: int,
    *,
    qubits: Qubits | None = None,
    mixed: Qubits | str = (),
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
) -> Shadow:
    """Measure the state that a circuit prepares, in random Pauli bases.

    Args:
        circuit: Any circuit with its parameters bound. Final measurements are ignored. Or the
            state itself, as a ``Statevector`` or a ``DensityMatrix``.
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

    ``Experiment`` describes the other arguments.

    >>> circuit = QuantumCircuit(3)
    >>> _ = circuit.x(2)
    >>> shadow = measure_state(circuit, 100, qubits=[0, 2], mixed=[0], seed=1)
    >>> shadow
    <Shadow: 100 shots; qubits 0, 2>
    >>> bool(shadow.bits[shadow.bases[:, 1] == 2, 1].all())
    True
    """
    return submit_state(**locals()).result()


def submit_state(
    circuit: State,
    snapshots: int,
    *,
    qubits: Qubits | None = None,
    mixed: Qubits | str = (),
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
) -> Run[Shadow]:
    """``measure_state`` without waiting in IBM's queue. It takes the same arguments.

    >>> submit_state(QuantumCircuit(2), 100).status().state
    'done'
    """
    return state_experiment(**except_run_dir(locals())).submit(run_dir)


def state_experiment(
    circuit: State,
    snapshots: int,
    *,
    qubits: Qubits | None = None,
    mixed: Qubits | str = (),
    plan: Plan | None = None,
    backend: Backend = None,
    shots_per_setting: int = 1,
    seed: Seed = None,
    direct: bool = True,
    twirl: bool | None = None,
    calibrate: bool | int | None = None,
    initial_layout: InitialLayout = None,
    pass_manager: PassManager | None = None,
    options: RuntimeOptions = None,
    limits: Limits | None = None,
) -> Experiment[Shadow]:
    """What ``measure_state`` would run: to cost, draw or run yourself.

    >>> print(state_experiment(QuantumCircuit(2), 1000).cost())
    aer_simulator: 1 job, 1,000 shots in 1,000 settings. No IBM QPU time.
    """
    body, labels = state_body(circuit, qubits, mixed)
    return Experiment(Request("state", body, labels, snapshots, plan, Options.among(locals())))


def measure_channel(
    circuit: QuantumCircuit,
    snapshots: int,
    *,
    inputs: Qubits,
    outputs: Qubits,
    mixed: Qubits | str = (),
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
) -> ChannelShadow:
    """Sample the Choi state of a circuit, by preparing random Pauli eigenstates on its inputs.

    Args:
        circuit: Any circuit. Qubits that are neither inputs nor ``mixed`` start in 0; to start one
            in another state, prepare that at the top of the circuit.
        snapshots: The number of shots in all.
        inputs: The qubits whose initial state is the channel's input.
        outputs: The qubits whose final state is its output. They may be inputs too.
        plan: How to choose the bases of the inputs and of the outputs; uniformly by default.

    The other arguments are those of ``measure_state``.

    >>> circuit = QuantumCircuit(3)
    >>> _ = circuit.ccx(0, 1, 2)
    >>> measure_channel(circuit, 100, inputs=[0, 1], outputs=[2])
    <ChannelShadow: 100 shots; inputs 0, 1; outputs 2>
    """
    return submit_channel(**locals()).result()


def submit_channel(
    circuit: QuantumCircuit,
    snapshots: int,
    *,
    inputs: Qubits,
    outputs: Qubits,
    mixed: Qubits | str = (),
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
) -> Run[ChannelShadow]:
    """``measure_channel`` without waiting in IBM's queue. It takes the same arguments."""
    return channel_experiment(**except_run_dir(locals())).submit(run_dir)


def channel_experiment(
    circuit: QuantumCircuit,
    snapshots: int,
    *,
    inputs: Qubits,
    outputs: Qubits,
    mixed: Qubits | str = (),
    plan: Plan | None = None,
    backend: Backend = None,
    shots_per_setting: int = 1,
    seed: Seed = None,
    direct: bool = True,
    twirl: bool | None = None,
    calibrate: bool | int | None = None,
    initial_layout: InitialLayout = None,
    pass_manager: PassManager | None = None,
    options: RuntimeOptions = None,
    limits: Limits | None = None,
) -> Experiment[ChannelShadow]:
    """What ``measure_channel`` would run: to cost, draw or run yourself."""
    inputs, outputs = check_qubits("inputs", inputs), check_qubits("outputs", outputs)
    if not inputs:
        raise ValueError("A channel needs at least one input. For a state, use measure_state.")
    body, labels = make_body(circuit, outputs, mixed, inputs)
    return Experiment(Request("channel", body, labels, snapshots, plan, Options.among(locals())))


def measure_pairs(
    circuit: State,
    pairs: int,
    *,
    qubits: Qubits | None = None,
    mixed: Qubits | str = (),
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
) -> BellPairs:
    """Measure two copies of a circuit's state in the Bell basis, on twice the qubits.

    Args:
        circuit: As for ``measure_state``. The two copies of a ``mixed`` qubit are independent.
        pairs: The number of shots in all.

    The other arguments are those of ``measure_state``, but pairs cannot be calibrated.

    >>> measure_pairs(QuantumCircuit(2), 100, mixed=[1])
    <BellPairs: 100 shots; qubits 0, 1>
    """
    return submit_pairs(**locals()).result()


def submit_pairs(
    circuit: State,
    pairs: int,
    *,
    qubits: Qubits | None = None,
    mixed: Qubits | str = (),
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
) -> Run[BellPairs]:
    """``measure_pairs`` without waiting in IBM's queue. It takes the same arguments."""
    return pairs_experiment(**except_run_dir(locals())).submit(run_dir)


def pairs_experiment(
    circuit: State,
    pairs: int,
    *,
    qubits: Qubits | None = None,
    mixed: Qubits | str = (),
    backend: Backend = None,
    shots_per_setting: int = 1,
    seed: Seed = None,
    direct: bool = True,
    twirl: bool | None = None,
    calibrate: bool | int | None = None,
    initial_layout: InitialLayout = None,
    pass_manager: PassManager | None = None,
    options: RuntimeOptions = None,
    limits: Limits | None = None,
) -> Experiment[BellPairs]:
    """What ``measure_pairs`` would run: to cost, draw or run yourself."""
    body, labels = state_body(circuit, qubits, mixed)
    return Experiment(Request("pairs", doubled(body), labels, pairs, None, Options.among(locals())))


def except_run_dir(arguments: dict) -> dict:
    """The arguments of a ``submit_*`` call that its experiment takes."""
    return {name: value for name, value in arguments.items() if name != "run_dir"}
