"""An experiment that is checked and ready: to cost, to draw, to run yourself or to submit."""

import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Generic, cast

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.primitives import SamplerPubResult

from ..common.atomic import PathLike
from ..common.parallel import progress_bar
from ..data.record import R
from ..simulate import Task
from . import version1
from .connection import Connection
from .devices.samplers import check_probes, probe_pub
from .folder import VERSION, Folder, Manifest
from .limits import Cost
from .request import Request
from .run import FinishedRun, Run
from .schedule import Chunk
from .status import RunError
from .template import Pub, Settings, build_template, make_pub, parameter_values, read_bits
from .work import Work


class Experiment(Generic[R]):
    """Get one from ``state_experiment``, ``channel_experiment`` or their like.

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
        pass_manager: Your own transpiler, run once on the whole template. Without one, gates are
            translated for the device, but never cancelled or merged.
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

    _work = Work

    def __init__(self, request: Request) -> None:
        self._request, self._device = request, request.device

    @property
    def template(self) -> QuantumCircuit:
        """The parameterised circuit on your own qubits, before transpiling."""
        return build_template(self._request.body)

    def parameter_values(self) -> np.ndarray:
        """The (settings, parameters) angles of ``template``, as in ``pubs``."""
        schedule, template = self._stepwise.schedule, self.template
        drawn = zip(schedule.chunks, schedule.draw(self._request.plan), strict=True)
        measured = [settings for chunk, settings in drawn if not chunk.template]
        return np.vstack([parameter_values(template, settings) for settings in measured])

    def pubs(self) -> Iterator[Pub]:
        """Transpiled ``SamplerV2`` PUBs, each small enough for one job. Run them in this order.

        Any calibration comes first, and again through a long run. Except for an IBM device, two
        tiny PUBs at the end let ``record`` check that your sampler neither reuses its random
        numbers nor misreads the shots.
        """
        self._request.check_templates()
        schedule, templates = self._stepwise.schedule, self._stepwise.programs
        for chunk, settings in zip(schedule.chunks, schedule.draw(self._request.plan), strict=True):
            yield make_pub(templates[chunk.template], settings, chunk.shots)
        if not self._device.queued:
            yield from [probe_pub(self._device, min(self._request.shots, 2))] * 2

    def record(self, results: Iterable[SamplerPubResult]) -> R:
        """The record, from the result of each of ``pubs`` in order."""
        schedule, results = self._stepwise.schedule, list(results)
        expected = len(schedule.chunks) + 2 * (not self._device.queued)
        if len(results) != expected:
            raise ValueError(f"There are {len(results)} results for the {expected} PUBs of pubs().")
        if not self._device.queued:
            check_probes(self._device, *results[-2:])
        drawn = enumerate(schedule.draw(self._request.plan))
        finished = ((i, settings, read_bits(results[i], settings)) for i, settings in drawn)
        provenance = schedule.provenance | {"method": "run by the user"}
        for claim in ("exact_start", "noiseless"):  # The user's sampler may be any device.
            provenance.pop(claim, None)
        return cast(R, replace(schedule, provenance=provenance).record(finished))

    def cost(self) -> Cost:
        """The jobs and QPU time that ``submit`` would take, and where. Nothing is submitted."""
        return self._stepwise.cost()

    def submit(self, run_dir: PathLike | None = None) -> Run[R]:
        """Start the run, or resume it if ``run_dir`` already holds it.

        IBM jobs are queued and the call returns. Any other backend runs to the end first.
        """
        if run_dir is None and self._device.simulator:
            return self._run_in_memory()
        run_id = uuid.uuid4().hex[:12]
        default = Path("junta-runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{run_id}")
        folder = Folder(default if run_dir is None else run_dir)
        work = None if folder.holds_run() else self._create(folder, run_id)
        if work is None:
            self._check_same(folder)
            print("Resuming the run in", folder.path, file=sys.stderr)
        elif run_dir is None:
            print("The run is stored in", folder.path, file=sys.stderr)
        backend = self._request.options.backend
        connection = Connection(folder, backend, self._device.service)
        # A name may now lead to another instance than the folder's, so it is opened afresh.
        if work is not None or not (self._device.queued and isinstance(backend, str)):
            connection.device = self._device
        if work is not None:
            connection.programs = work.programs
        return Run._start(folder, connection, resumed=work is None)

    @cached_property
    def _stepwise(self) -> Work:
        return self._work.stepwise(self._request)

    def _announced(self, *, stored: bool) -> Work:
        """The quickest way to run, once the device has had its say."""
        request, work = self._request, self._work.quickest(self._request, stored=stored)
        program = work.programs[0]
        if self._device.simulator and not isinstance(program, Task):
            whole = Chunk(request.settings, request.shots)
            self._device.announce(program, request.first_setting(), whole, work.declined)
        return work

    def _run_in_memory(self) -> Run[R]:
        work = self._announced(stored=False)
        schedule = work.schedule
        try:
            record = schedule.record(self._simulate(work))
        except QiskitError as error:
            raise ValueError(f"{self._device.name} cannot run this: {error.message}") from error
        return FinishedRun(cast(R, record), len(schedule.chunks))

    def _simulate(self, work: Work) -> Iterator[tuple[int, Settings, np.ndarray]]:
        schedule, devices = work.schedule, [self._device, self._device.for_calibration()]
        total = sum(chunk.settings for chunk in schedule.chunks)
        with progress_bar(total, "Measuring", " settings") as bar:
            for index, settings in enumerate(schedule.draw(self._request.plan)):
                chunk, rng = schedule.chunks[index], schedule.outcome_rng(index)
                device = devices[chunk.calibration]
                program = work.programs[schedule.program_of(chunk)]
                yield index, settings, device.run(program, settings, chunk.shots, rng)
                bar.update(chunk.settings)

    def _create(self, folder: Folder, run_id: str) -> Work | None:
        """Store the run and return its work, unless another process is quicker."""
        work = self._announced(stored=True)
        manifest = Manifest(
            version=VERSION,
            id=run_id,
            fingerprint=self._request.fingerprint(),
            schedule=work.schedule,
            simulator=self._device.simulator,
            opened_with=self._device.opened_with,
            **self._device.header(),
        )
        try:
            with folder.lock:
                if folder.holds_run():
                    return None
                folder.create(manifest, work.programs, work.schedule.draw(self._request.plan))
        except (FileExistsError, NotADirectoryError) as error:
            raise ValueError(
                f"run_dir must be a folder, and {folder.path} cannot be one."
            ) from error
        except OSError as error:
            raise RunError(f"Cannot store the run, so nothing was submitted: {error}") from error
        return work

    def _check_same(self, folder: Folder) -> None:
        request, stored = self._request, folder.manifest
        fingerprint = (
            version1.fingerprint(request) if stored.version == 1 else request.fingerprint()
        )
        other_seed = (
            request.options.seed is not None and stored.schedule.seed != request.outline.seed
        )
        if fingerprint != stored.fingerprint or other_seed:
            raise ValueError(
                f"{folder.path} holds another run, with a different circuit, backend, seed or "
                "other argument. Choose another run_dir, or collect that run with Run.open."
            )
