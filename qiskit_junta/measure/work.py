"""Turning a request into programs and chunks that keep to the device's limits, and costing them."""

import math
from dataclasses import replace
from functools import cache, cached_property
from importlib.metadata import version

import numpy as np
import qiskit
import qiskit_aer
from qiskit.circuit import QuantumCircuit

from ..simulate import Declined, Task
from .devices.base import UNLIMITED, Program, Sent, circuit_of
from .limits import Cost
from .plan import Ends
from .request import Request
from .schedule import Chunk, Schedule, split
from .storing import storable
from .template import Body

DIRECT_CELLS = 2**24  # Large chunks share more work in the direct sampler.
# Readout drifts, so a long run is cut into stretches with a round of calibration before, between
# and after. A stretch takes a minute or more, of which its two jobs' start-up is a small part.
_LONG_RUN, _STRETCH_SHOTS, _MOST_STRETCHES = 100_000, 2**18, 8
_LEAST_ROUND = 1024  # shots: fewer would show no drift


class Work:
    """A way to run a request.

    Attributes:
        programs: What its chunks run and then, if there is one, what its calibration runs.
        declined: Why the circuit is not simulated once, on a device that can do so.
    """

    def __init__(
        self, request: Request, programs: list[Program], declined: Declined | None = None
    ) -> None:
        self._request, self._device = request, request.device
        self.programs, self.declined = programs, declined

    @classmethod
    def stepwise(cls, request: Request) -> "Work":
        """One circuit a setting."""
        programs = [request.template]
        if request.calibration_shots:
            programs.append(request.device.compile(_readout_only(request)))
        return cls(request, programs)

    @classmethod
    def quickest(cls, request: Request, *, stored: bool) -> "Work":
        """Simulating once if possible. If ``stored``, with programs that a folder can hold."""
        device, declined = request.device, None
        if request.options.direct and request.options.pass_manager is None:
            try:
                tasks = [device.direct_task(request.layout, request.shots)]
                if request.calibration_shots:
                    tasks.append(device.direct_task(_readout_only(request), 1))
                programs = [_storable(task) if stored else task for task in tasks]
                for program in programs:
                    device.accept(program)
                return cls(request, programs)
            except Declined as error:
                declined = type(error)(str(error))  # Without the traceback, which holds the state.
        request.check_templates(str(declined or ""))
        programs = [device.as_simulated(each) for each in cls.stepwise(request).programs]
        return cls(request, [_storable(each) if stored else each for each in programs], declined)

    @cached_property
    def schedule(self) -> Schedule:
        request, program = self._request, self.programs[0]
        for calibration in self.programs[1:]:
            self._device.accept(calibration)
        provenance = self._provenance()
        if isinstance(program, Task):
            columns = max(len(request.body.prepared), len(request.body.measured))
            most = max(1, DIRECT_CELLS // request.shots // columns)
        else:
            most = self._device.batch(program, request.shots)
        return replace(request.outline, chunks=self._chunks(most), provenance=provenance)

    def cost(self) -> Cost:
        """For a model of an IBM device, the jobs and time that the device itself would take."""
        request, device = self._request, self._device
        chunks, seconds, billed = self.schedule.chunks, 0.0, []
        if device.from_ibm:
            chunks = self._chunks(UNLIMITED)
            seconds = self._seconds(chunks)
        elif not device.simulator:
            probes = Chunk(device.probe_circuits, max(2, device.quota.least_shots))
            billed = [*chunks, probes]
        return Cost(
            backend=device.name,
            jobs=len(chunks),
            settings=request.settings,
            shots=request.settings * request.shots,
            calibration_shots=sum(c.settings * c.shots for c in chunks if c.calibration),
            qpu_seconds=seconds,
            moved=request.moved(),
            physical_qubits=(*request.layout.inputs, *request.layout.measured),
            mock=device.mock,
            billed_circuits=sum(chunk.settings for chunk in billed),
            billed_shots=sum(chunk.settings * chunk.shots for chunk in billed),
        )

    def _provenance(self) -> dict[str, object]:
        request, outline = self._request, self._request.outline
        provenance = {
            "backend": self._device.name,
            **self._device.accept(self.programs[0]),
            "seed": outline.seed,
            "shots_per_setting": request.shots,
            "twirled": outline.twirl,
            "physical_qubits": [*request.layout.inputs, *request.layout.measured],
            "versions": _versions(),
        }
        if outline.kind != "pairs":
            ends = Ends(outline.qubits[: outline.num_inputs], outline.qubits[outline.num_inputs :])
            provenance["plan"] = "uniform" if request.plan is None else request.plan.describe(ends)
        choices = {
            "twirl": outline.twirl,
            "input": outline.num_inputs,
            "mixed": outline.num_mixed,
            "unknown": self._device.twirls,
        }
        notes = {
            "shared": [name for name, is_random in choices.items() if is_random],
            "mixed": request.body.mixed_labels,
            "exact_start": self._device.exact_start and request.options.pass_manager is None,
            "noiseless": self._device.exact_start and not self._device.noisy,
            "declined": str(self.declined or ""),
            "moved": request.moved(),
            "mock": self._device.mock,
        }
        return provenance | {key: note for key, note in notes.items() if note}

    def _chunks(self, most: int) -> tuple[Chunk, ...]:
        """Chunks of at most ``most`` settings, with the calibration's among them."""
        whole = Chunk(self._request.settings, self._request.shots)
        most = min(most, self._room(whole))
        if not self._request.calibration_shots:
            return tuple(split(whole, most))
        calibration = split(self._round, self._room(self._round))
        if self._rounds == 1:
            return (*calibration, *split(whole, most))
        stretches = self._rounds - 1
        chunks = list(calibration)
        for index in range(stretches):
            stretch = whole._replace(settings=(whole.settings + index) // stretches)
            chunks += [*split(stretch, most), *calibration]
        return tuple(chunks)

    @cached_property
    def _rounds(self) -> int:
        """How many times readout is calibrated."""
        request, device = self._request, self._device
        shots = request.settings * request.shots
        if shots < _LONG_RUN or (device.simulator and not device.from_ibm):
            return 1
        stretches = min(math.ceil(shots / _STRETCH_SHOTS), _MOST_STRETCHES, request.settings)
        return max(1, min(stretches + 1, request.calibration_shots // _LEAST_ROUND))

    @property
    def _round(self) -> Chunk:
        shots = math.ceil(self._request.calibration_shots / self._rounds)
        return self._request.calibration_round(shots)

    @cached_property
    def _sent(self) -> list[Sent]:
        """A setting of each program, as the service receives it."""
        device, shots = self._device, self._request.shots
        program, *calibration = self.programs
        if isinstance(program, Task):
            return [Sent(circuit_of(each), 1, shots) for each in self.programs]
        sent = device.as_sent(program, shots)
        if sent.shots != shots:
            raise self._too_many_shots(sent)
        plain = device.for_calibration()
        return [sent, *(plain.as_sent(each, self._round.shots) for each in calibration)]

    def _too_many_shots(self, sent: Sent) -> ValueError:
        request = self._request
        shots = request.settings * sent.shots
        seconds = shots * request.limits.shot_seconds(sent.circuit, self._device.target)
        return ValueError(
            f"options.twirling would run {sent.shots:,} shots a setting, not {request.shots:,}: "
            f"{shots:,} in all, or at least {seconds:,.0f} s of QPU time. Pass "
            f"shots_per_setting={sent.shots}, or leave its two sizes at 'auto'."
        )

    def _room(self, chunk: Chunk) -> int:
        """How many of the chunk's settings fit in a job."""
        by_quota = self._device.quota.settings_per_job(chunk.shots)
        if not self._request.limited:
            return by_quota
        sent, program = self._sent[chunk.template], self.programs[chunk.template]
        by_limits = self._request.limits.settings_per_job(
            sent.circuit,
            chunk.shots,
            self._device.target,
            copies=sent.copies,
            angles=circuit_of(program).num_parameters,
        )
        return min(by_quota, by_limits)

    def _seconds(self, chunks: tuple[Chunk, ...]) -> float:
        limits, target = self._request.limits, self._device.target
        shot_seconds = [limits.shot_seconds(sent.circuit, target) for sent in self._sent]
        seconds = len(chunks) * limits.seconds_per_job
        for chunk in chunks:
            copies = chunk.settings * self._sent[chunk.template].copies
            seconds += chunk.settings * chunk.shots * shot_seconds[chunk.template]
            seconds += copies * limits.seconds_per_setting
        return seconds


def _readout_only(request: Request) -> Body:
    """Nothing but readout, on the very same qubits."""
    layout = request.layout
    return Body(QuantumCircuit(layout.circuit.num_qubits), layout.measured, placed=True)


def _storable(program: Program) -> Program:
    circuit = storable(circuit_of(program))
    if circuit is circuit_of(program):
        return program
    return replace(program, circuit=circuit) if isinstance(program, Task) else circuit


@cache
def _versions() -> dict[str, str]:
    modules = {module.__name__: module.__version__ for module in (qiskit, qiskit_aer, np)}
    return {"qiskit_junta": version("qiskit-junta"), **modules}
