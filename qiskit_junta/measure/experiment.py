"""An experiment that is checked and ready: to cost, to draw, to run yourself or to submit."""

import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic

import numpy as np
import qiskit
from qiskit.circuit import QuantumCircuit

from ..common.atomic import PathLike
from ..common.parallel import progress_bar
from ..data.record import R
from .devices.samplers import check_probes, probe_pub
from .folder import Folder
from .limits import Cost, Limits
from .request import Request
from .run import FinishedRun, Run
from .status import RunError
from .template import build_template, make_pub, parameter_values, read_bits


class Experiment(Generic[R]):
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

    def __init__(self, request: Request) -> None:
        self._request, self._device = request, request.device

    @property
    def template(self) -> QuantumCircuit:
        """The parameterised circuit on your own qubits, before transpiling."""
        return build_template(self._request.body)

    def parameter_values(self) -> np.ndarray:
        """The (settings, parameters) angles of ``template``, as in ``pubs``."""
        schedule, template = self._request.compiled[0], self.template
        drawn = zip(schedule.chunks, schedule.draw(self._request.plan), strict=True)
        return np.vstack([parameter_values(template, s) for c, s in drawn if not c.calibration])

    def pubs(self) -> Iterator[tuple[Any, ...]]:
        """Transpiled ``SamplerV2`` PUBs, each small enough for one job.

        Any calibration comes first. For a simulator, two tiny PUBs at the end let ``record``
        check that your sampler did not reuse its random numbers.
        """
        schedule, circuits = self._request.compiled
        for chunk, settings in zip(schedule.chunks, schedule.draw(self._request.plan), strict=True):
            yield make_pub(circuits[chunk.calibration], settings, chunk.shots)
        if self._device.simulator:
            yield from [probe_pub(self._device, min(self._request.shots, 2))] * 2

    def record(self, results: Iterable[Any]) -> R:
        """The record, from the result of each of ``pubs`` in order."""
        schedule, results = self._request.compiled[0], list(results)
        if len(results) != (expected := len(schedule.chunks) + 2 * self._device.simulator):
            raise ValueError(f"There are {len(results)} results for the {expected} PUBs of pubs().")
        if self._device.simulator:
            check_probes(*results[-2:])
        drawn = enumerate(schedule.draw(self._request.plan))
        mine = replace(schedule, provenance={**schedule.provenance, "method": "run by the user"})
        return mine.record((i, settings, read_bits(results[i], settings)) for i, settings in drawn)

    def cost(self) -> Cost:
        """The jobs and QPU time that ``submit`` would take. Nothing is submitted."""
        (schedule, circuits), device = self._request.compiled, self._device
        shots = self._request.settings * device.shots_taken(self._request.shots)
        calibration = sum(chunk.settings * chunk.shots for chunk in self._request.calibration)
        jobs, seconds = len(schedule.chunks), 0.0
        if device.service_limits():
            limits = self._request.limits or Limits()
            jobs = len(self._request.chunks(circuits[0], self._request.settings))
            seconds = jobs * limits.seconds_per_job + calibration * limits.seconds_per_execution
            seconds += shots * limits.shot_seconds(circuits[0], device.target)
        return Cost(device.name, jobs, self._request.settings, shots, calibration, seconds)

    def submit(self, run_dir: PathLike | None = None) -> Run[R]:
        """Start the run, or resume it if ``run_dir`` already holds it.

        IBM jobs are queued and the call returns. Any other backend runs to the end first.
        """
        schedule, circuits = self._request.program
        if run_dir is None and self._device.simulator:
            try:
                return FinishedRun(schedule.record(self._simulate()), len(schedule.chunks))
            except qiskit.QiskitError as error:
                raise ValueError(f"{self._device.name} cannot run this: {error.message}") from error
        header = {"id": uuid.uuid4().hex[:12], **self._device.header()}
        header["fingerprint"] = self._request.fingerprint()
        default = Path("junta-runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{header['id']}")
        folder = Folder(default if run_dir is None else run_dir)
        try:
            with folder.lock:
                if resumed := folder.holds_run():
                    self._check_same(folder, header["fingerprint"])
                else:
                    folder.create(header, schedule, circuits, schedule.draw(self._request.plan))
        except (FileExistsError, NotADirectoryError) as error:
            raise ValueError(
                f"run_dir must be a folder, and {folder.path} cannot be one."
            ) from error
        except OSError as error:
            raise RunError(f"Cannot store the run, so nothing was submitted: {error}") from error
        if resumed or run_dir is None:
            news = "Resuming the run in" if resumed else "The run is stored in"
            print(news, folder.path, file=sys.stderr)
        return Run.start(folder, self._device, None if resumed else circuits)

    def _simulate(self) -> Iterator[tuple[int, Any, np.ndarray]]:
        schedule, circuits = self._request.program
        total = sum(chunk.settings for chunk in schedule.chunks)
        with progress_bar(total, "Measuring", " settings") as bar:
            for index, settings in enumerate(schedule.draw(self._request.plan)):
                chunk, rng = schedule.chunks[index], schedule.outcome_rng(index)
                circuit = circuits[chunk.calibration]
                yield index, settings, self._device.run(circuit, settings, chunk.shots, rng)
                bar.update(chunk.settings)

    def _check_same(self, folder: Folder, fingerprint: str) -> None:
        header, stored = folder.manifest()
        if header["fingerprint"] != fingerprint or (
            self._request.seeded and stored.seed != self._request.outline.seed
        ):
            raise ValueError(
                f"{folder.path} holds another run, with a different circuit, backend, seed or "
                "other argument. Choose another run_dir, or collect that run with Run.open."
            )
