"""The public calls that measure a layer's noise: wait for it, submit it, or only plan it."""

from collections.abc import Iterable
from dataclasses import replace

from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import PassManager

from ...common.atomic import PathLike
from ...data.noise_record import NoiseRecord
from ...simulate.circuits import read_circuit
from ..api import except_run_dir
from ..circuits import make_body
from ..compiling import run_passes
from ..experiment import Experiment
from ..limits import Limits
from ..options import Backend, InitialLayout, Options, RuntimeOptions, Seed
from ..run import Run
from ..template import build_template
from .request import NoiseRequest, NoiseWork


def measure_noise(
    layer: QuantumCircuit,
    shots: int,
    *,
    kind: str = "both",
    depths: Iterable[int] | None = None,
    inject: QuantumCircuit | None = None,
    backend: Backend = None,
    shots_per_setting: int = 1,
    seed: Seed = None,
    run_dir: PathLike | None = None,
    direct: bool = True,
    initial_layout: InitialLayout = None,
    pass_manager: PassManager | None = None,
    options: RuntimeOptions = None,
    limits: Limits | None = None,
) -> NoiseRecord:
    """Repeat a layer at a ladder of depths, for ``learn_noise``.

    Args:
        layer: Clifford gates on disjoint pairs and single qubits, and delays. Idle qubits count.
        shots: The number of shots in all, a multiple of ``shots_per_setting``.
        kind: ``"stochastic"`` for rates, ``"coherent"`` for angles, or ``"both"``.
        depths: The numbers of copies. Each is a multiple of the number that makes the identity.
            By default they follow from the backend's error rates.
        inject: For simulators: a circuit of gates and Aer's errors that follows every copy. It
            takes no time, and gets none of the backend's noise.
        pass_manager: Your own transpiler, run once on the layer.

    The other arguments are those of ``measure_channel``. Readout is always twirled, and depth 0
    takes the place of its calibration.

    >>> layer = QuantumCircuit(3)
    >>> _ = layer.cz(0, 1)
    >>> measure_noise(layer, 1000)
    <NoiseRecord: 1,000 shots; qubits 0, 1, 2; 5 depths up to 128>
    """
    return submit_noise(**locals()).result()


def submit_noise(
    layer: QuantumCircuit,
    shots: int,
    *,
    kind: str = "both",
    depths: Iterable[int] | None = None,
    inject: QuantumCircuit | None = None,
    backend: Backend = None,
    shots_per_setting: int = 1,
    seed: Seed = None,
    run_dir: PathLike | None = None,
    direct: bool = True,
    initial_layout: InitialLayout = None,
    pass_manager: PassManager | None = None,
    options: RuntimeOptions = None,
    limits: Limits | None = None,
) -> Run[NoiseRecord]:
    """``measure_noise`` without waiting in IBM's queue. It takes the same arguments."""
    return noise_experiment(**except_run_dir(locals())).submit(run_dir)


def noise_experiment(
    layer: QuantumCircuit,
    shots: int,
    *,
    kind: str = "both",
    depths: Iterable[int] | None = None,
    inject: QuantumCircuit | None = None,
    backend: Backend = None,
    shots_per_setting: int = 1,
    seed: Seed = None,
    direct: bool = True,
    initial_layout: InitialLayout = None,
    pass_manager: PassManager | None = None,
    options: RuntimeOptions = None,
    limits: Limits | None = None,
) -> Experiment[NoiseRecord]:
    """What ``measure_noise`` would run: to cost, draw or run yourself.

    Each depth has its own circuits. ``template`` is the deepest, and ``pubs`` gives them all.
    """
    given = Options.among(locals() | {"twirl": True, "calibrate": False, "pass_manager": None})
    if pass_manager is not None:
        if initial_layout is not None:
            raise ValueError("Give only one of initial_layout and pass_manager.")
        layer = run_passes(pass_manager, read_circuit(layer).circuit)
    qubits = range(read_circuit(layer).num_qubits)
    body, _ = make_body(layer, qubits, (), qubits)
    # A box that is marked for IBM's noise learning asks for just what this experiment does.
    requests = set(body.box_requests) - {"Twirl", "InjectNoise", "Tag"}
    body = replace(body, box_requests=tuple(sorted(requests)))
    return _NoiseExperiment(NoiseRequest(body, shots, kind, depths, inject, given))


class _NoiseExperiment(Experiment[NoiseRecord]):
    _request: NoiseRequest
    _work = NoiseWork

    @property
    def template(self) -> QuantumCircuit:
        return build_template(next(iter(self._request.bodies(self._request.body))))
