"""An experiment that is checked and ready: to cost, to draw, to run yourself or to submit."""

import hashlib
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import qiskit
import qiskit_aer
from qiskit.circuit import QuantumCircuit

from ..data.atomic import PathLike
from ..data.checks import check_cells, check_count
from ..data.parallel import progress_bar
from .circuits import digest
from .compiling import run_passes
from .devices import resolve
from .devices.base import AER_SEED_STRIDE
from .devices.samplers import check_probes, probe_pub
from .folder import Folder
from .limits import Cost, Limits
from .run import FinishedRun, Run
from .schedule import Chunk, Schedule, calibration_chunk, split
from .status import RunError
from .template import Body, build_template, make_pub, parameter_values, read_bits, readout_qubits

_DIRECT_CELLS = 2**24  # Large chunks share more work in the direct sampler.


class Experiment:
    """Get one from ``state_experiment``, ``channel_experiment`` or ``pairs_experiment``.

    Those, and the ``measure_*`` and ``submit_*`` functions, all take the arguments below.

    Args:
        backend: By default, noiseless Aer. Or an ``AerSimulator``, an IBM, fake or other backend,
            an IBM or fake backend's name, a ``Batch``, a ``Session`` or any ``SamplerV2``.
        shots_per_setting: How often each setting is repeated.
        seed: An int or a ``Generator``. It replaces any seed in the simulator or sampler.
        direct: On Aer, simulate once and draw every snapshot from that, where this is exact.
            ``False`` runs one circuit a setting.
        twirl: Whether to invert qubits at random before readout. By default, if there is noise.
        calibrate: Whether to calibrate readout, or with how many shots. By default, an eighth as
            many as the run has, if there is noise.
        initial_layout: A physical qubit for each of the circuit's.
        pass_manager: Your own transpiler, run once on the whole template.
        options: Runtime's ``SamplerOptions``, or a dictionary of them.
        limits: ``Limits`` on one job, in place of IBM's.

    >>> from qiskit.primitives import StatevectorSampler
    >>> from qiskit_junta import state_experiment
    >>> experiment = state_experiment(QuantumCircuit(2), 50)
    >>> experiment.parameter_values().shape
    (50, 4)
    >>> experiment.record(StatevectorSampler().run(experiment.pubs()).result())
    <Shadow: 50 shots; qubits 0, 1>
    """

    def __init__(
        self,
        kind: str,
        body: Body,
        qubits: tuple[int, ...],
        snapshots: int,
        plan: Any,
        /,
        *,
        backend: Any = None,
        shots_per_setting: int = 1,
        seed: int | np.random.Generator | None = None,
        direct: bool = True,
        twirl: bool | None = None,
        calibrate: bool | int | None = None,
        initial_layout: Any = None,
        pass_manager: Any = None,
        options: Any = None,
        limits: Limits | None = None,
    ) -> None:
        name = "pairs" if kind == "pairs" else "snapshots"
        self._shots = check_count("shots_per_setting", shots_per_setting)
        self._settings, rest = divmod(check_count(name, snapshots), self._shots)
        if rest:
            raise ValueError(
                f"{name} counts all shots, so it must be a multiple of shots_per_setting: "
                f"{snapshots} is not a multiple of {shots_per_setting}."
            )
        check_cells(snapshots, len(qubits))
        if limits is not None and not isinstance(limits, Limits):
            raise ValueError(f"limits must be a Limits object, not {limits!r}.")
        self._body, self._plan, self._seeded = body, plan, seed is not None
        self._device = device = resolve(backend, options)
        self._limits = limits or device.service_limits()
        self._layout, self._pass_manager = initial_layout, pass_manager
        self._check_placement()
        if twirl is None:
            twirl = device.noisy or bool(calibrate)
        self._calibration: list[Chunk] = []
        if shots := _calibration_shots(kind, snapshots, calibrate, twirl, device.noisy):
            check_cells(shots, len(qubits))
            most = min(AER_SEED_STRIDE, int((self._limits or Limits()).executions))
            self._calibration = [calibration_chunk(shots, len(body.measured), most)]
        self._direct = direct and pass_manager is None
        self._outline = Schedule(
            kind=kind,
            qubits=qubits,
            num_inputs=len(body.inputs),
            num_mixed=len(body.mixed),
            twirl=bool(twirl),
            frozen=bool(twirl or body.prepared or device.twirls),
            seed=_entropy(seed),
        )

    def _check_placement(self) -> None:
        given = [self._layout is not None, self._pass_manager is not None, self._body.placed]
        if sum(given) > 1:
            raise ValueError(
                "Give only one of initial_layout, pass_manager or a transpiled circuit."
            )
        if given[0] and self._device.target is None:
            raise ValueError(f"initial_layout needs a device, and {self._device.name} is not one.")

    @property
    def template(self) -> QuantumCircuit:
        """The parameterised circuit on your own qubits, before transpiling."""
        return build_template(self._body)

    def parameter_values(self) -> np.ndarray:
        """The (settings, parameters) angles of ``template``, as in ``pubs``."""
        schedule, template = self._compiled[0], self.template
        drawn = zip(schedule.chunks, schedule.draw(self._plan), strict=True)
        return np.vstack([parameter_values(template, s) for c, s in drawn if not c.calibration])

    def pubs(self) -> Iterator[tuple[Any, ...]]:
        """Transpiled ``SamplerV2`` PUBs, each small enough for one job.

        Any calibration comes first. For a simulator, two tiny PUBs at the end let ``record``
        check that your sampler did not reuse its random numbers.
        """
        schedule, circuits = self._compiled
        for chunk, settings in zip(schedule.chunks, schedule.draw(self._plan), strict=True):
            yield make_pub(circuits[chunk.calibration], settings, chunk.shots)
        if self._device.simulator:
            yield from [probe_pub(self._device, min(self._shots, 2))] * 2

    def record(self, results: Iterable[Any]) -> Any:
        """The record, from the result of each of ``pubs`` in order."""
        schedule, results = self._compiled[0], list(results)
        if len(results) != (expected := len(schedule.chunks) + 2 * self._device.simulator):
            raise ValueError(f"There are {len(results)} results for the {expected} PUBs of pubs().")
        if self._device.simulator:
            check_probes(*results[-2:])
        drawn = enumerate(schedule.draw(self._plan))
        mine = replace(schedule, provenance={**schedule.provenance, "method": "run by the user"})
        return mine.record((i, settings, read_bits(results[i], settings)) for i, settings in drawn)

    def cost(self) -> Cost:
        """The jobs and QPU time that ``submit`` would take. Nothing is submitted."""
        (schedule, circuits), device = self._compiled, self._device
        shots = self._settings * device.shots_taken(self._shots)
        calibration = sum(chunk.settings * chunk.shots for chunk in self._calibration)
        jobs, seconds = len(schedule.chunks), 0.0
        if device.service_limits():
            limits = self._limits or Limits()
            jobs = len(self._split(circuits[0], self._settings))
            seconds = jobs * limits.seconds_per_job + calibration * limits.seconds_per_execution
            seconds += shots * limits.shot_seconds(circuits[0], device.target)
        return Cost(device.name, jobs, self._settings, shots, calibration, seconds)

    def submit(self, run_dir: PathLike | None = None) -> Run:
        """Start the run, or resume it if ``run_dir`` already holds it.

        IBM jobs are queued and the call returns. Any other backend runs to the end first.
        """
        schedule, circuits = self._simulated_once or self._compiled
        if run_dir is None and self._device.simulator:
            return FinishedRun(schedule.record(self._simulate()), len(schedule.chunks))
        header = {"id": uuid.uuid4().hex[:12], **self._device.header()}
        header["fingerprint"] = self._fingerprint()
        default = Path("junta-runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{header['id']}")
        folder = Folder(default if run_dir is None else run_dir)
        try:
            with folder.lock:
                if resumed := folder.holds_run():
                    self._check_same(folder, header["fingerprint"])
                else:
                    folder.create(header, schedule, circuits, schedule.draw(self._plan))
        except OSError as error:
            raise RunError(f"Cannot store the run, so nothing was submitted: {error}") from error
        if resumed or run_dir is None:
            news = "Resuming the run in" if resumed else "The run is stored in"
            print(news, folder.path, file=sys.stderr)
        return Run.start(folder, self._device, None if resumed else circuits)

    def _simulate(self) -> Iterator[tuple[int, Any, np.ndarray]]:
        schedule, circuits = self._simulated_once or self._compiled
        total = sum(chunk.settings for chunk in schedule.chunks)
        with progress_bar(total, "Measuring", " settings") as bar:
            for index, settings in enumerate(schedule.draw(self._plan)):
                chunk, rng = schedule.chunks[index], schedule.outcome_rng(index)
                circuit = circuits[chunk.calibration]
                yield index, settings, self._device.run(circuit, settings, chunk.shots, rng)
                bar.update(chunk.settings)

    def _fingerprint(self) -> str:
        """A hash of what was asked for, apart from the seed."""
        body, outline = self._body, replace(self._outline, seed=0)
        asked = [digest(body.circuit), body.measured, body.inputs, body.mixed, outline]
        asked += [self._settings, self._shots, self._calibration, self._device.header()]
        if self._layout is not None or self._pass_manager is not None:
            asked.append(readout_qubits(self._compiled[1][0]))
        fingerprint = hashlib.sha256(repr(asked).encode())
        if self._plan is not None:
            whole = replace(outline, num_mixed=0, chunks=(Chunk(self._settings, 1),))
            fingerprint.update(next(whole.draw(self._plan)).bases.tobytes())
        return fingerprint.hexdigest()

    def _check_same(self, folder: Folder, fingerprint: str) -> None:
        header, stored = folder.manifest()
        if header["fingerprint"] != fingerprint or (
            self._seeded and stored.seed != self._outline.seed
        ):
            raise ValueError(
                f"{folder.path} holds another run, with a different circuit, backend, seed or "
                "other argument. Choose another run_dir, or collect that run with Run.open."
            )

    @cached_property
    def _compiled(self) -> tuple[Schedule, list[QuantumCircuit]]:
        """The schedule for one circuit a setting, with its template and the calibration's."""
        device = self._device
        if self._pass_manager is None:
            template = device.compile(self._body, self._layout)
        else:
            template = run_passes(self._pass_manager, build_template(self._body, barrier=True))
        most = device.batch(template, device.shots_taken(self._shots))
        circuits, physical = [template], readout_qubits(template)
        if self._calibration:
            circuits.append(device.compile(_idle(template, physical)))
            circuits[1].metadata = {"calibration": True}
            device.accept(circuits[1])
        start = template.layout.initial_index_layout() if template.layout else None
        inputs = [wire if start is None else start[wire] for wire in self._body.inputs]
        return self._schedule(template, most, (*inputs, *physical)), circuits

    @cached_property
    def _simulated_once(self) -> tuple[Schedule, list[QuantumCircuit]] | None:
        """The same for the direct sampler, if it takes the circuit."""
        if not self._direct:
            return None
        body, device = self._body, self._device
        if (circuit := device.compile_direct(body, self._shots, self._layout)) is None:
            return None
        circuits, wires = [circuit], circuit.metadata["direct"]
        if self._calibration:
            if (idle := device.compile_direct(_idle(circuit, wires["measured"]), 1)) is None:
                return None
            circuits.append(idle)
        physical = wires["prepared"][: len(body.inputs)] + wires["measured"]
        most = max(1, _DIRECT_CELLS // self._shots // max(len(body.prepared), len(body.measured)))
        return self._schedule(circuit, most, physical), circuits

    def _schedule(self, circuit: QuantumCircuit, most: int, physical: tuple[int, ...]) -> Schedule:
        provenance = {
            "backend": self._device.name,
            **self._device.accept(circuit),
            "seed": self._outline.seed,
            "shots_per_setting": self._shots,
            "twirled": self._outline.twirl,
            "physical_qubits": list(physical),
            "versions": _versions(),
        }
        return replace(self._outline, chunks=self._split(circuit, most), provenance=provenance)

    def _split(self, circuit: QuantumCircuit, most: int) -> tuple[Chunk, ...]:
        """The calibration and then the settings, in chunks that keep to the limits."""
        chunks, device = [], self._device
        for whole in [*self._calibration, Chunk(self._settings, self._shots)]:
            room = whole.settings if whole.calibration else most
            if self._limits:
                shots = whole.shots if whole.calibration else device.shots_taken(whole.shots)
                room = min(room, self._limits.settings_per_job(circuit, shots, device.target))
            chunks += split(whole, room)
        return tuple(chunks)


def _idle(circuit: QuantumCircuit, measured: tuple[int, ...]) -> Body:
    """Nothing but readout, on the very same qubits."""
    return Body(QuantumCircuit(circuit.num_qubits), measured, placed=True)


def _calibration_shots(kind: str, snapshots: int, calibrate: Any, twirl: bool, noisy: bool) -> int:
    if calibrate is None:
        calibrate = noisy and bool(twirl) and kind != "pairs"
    if calibrate is False:
        return 0
    if calibrate is True:  # Its error is then about that of a weight-2 Pauli.
        calibrate = min(max(snapshots // 8, 2048), 2**20)
    shots = check_count("calibrate", calibrate)
    if kind == "pairs":
        raise ValueError("Bell pairs cannot be calibrated. Leave calibrate unset.")
    if not twirl:
        raise ValueError("Calibration describes twirled readout, so it cannot go with twirl=False.")
    return shots


def _entropy(seed: Any) -> int:
    """An integer from which the whole run follows."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**53))  # Exact in any JSON reader.
    return check_count("seed", seed, least=0)


@cache
def _versions() -> dict[str, str]:
    modules = {module.__name__: module.__version__ for module in (qiskit, qiskit_aer, np)}
    return {"qiskit_junta": version("qiskit-junta"), **modules}
