"""What a user asked of a noise experiment, and the work of running it."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cached_property

from qiskit.circuit import QuantumCircuit

from ...common.checks import check_choice
from ...common.errors import Name, OptionError
from ...data.noise_record import Twirl
from ...simulate import Task
from ..devices.aer import AerDevice
from ..devices.base import UNLIMITED, Sent
from ..options import Options
from ..request import Request
from ..schedule import Chunk, Schedule, split
from ..storing import digest
from ..template import Body, Settings
from ..work import DIRECT_CELLS, Work
from . import ladder
from .circuits import as_channels, clifford_layer, with_injected
from .frames import repeated
from .schedule import NoiseSchedule

_MAX_QUBITS = 1000  # Learning holds several tables of all pairs: some 10 GB at this width.
_MAX_DEGREE = 6  # couplers on a qubit, on average


class NoiseRequest(Request):
    """The arguments of ``noise_experiment``.

    Attributes:
        rungs: The number of settings of each rung, the deepest first.
    """

    outline: NoiseSchedule

    def __init__(
        self,
        body: Body,
        shots: int,
        kind: str,
        depths: Iterable[int] | None,
        inject: QuantumCircuit | None,
        options: Options,
    ) -> None:
        self.layer = layer = clifford_layer(body)
        if layer.num_qubits > _MAX_QUBITS:
            raise ValueError(
                f"The layer has {layer.num_qubits:,} qubits, above the limit of {_MAX_QUBITS:,}. "
                "Measure a part of it at a time."
            )
        self._kind = check_choice("kind", kind, ladder.KINDS)
        self._depths = None if depths is None else ladder.checked_depths(depths, layer.period)
        self._inject = None if inject is None else as_channels(inject, layer.num_qubits)
        super().__init__("noise", body, (*range(layer.num_qubits),) * 2, shots, None, options)
        if self.device.twirls:
            raise ValueError("The experiment has twirls of its own. Turn off options.twirling.")
        if inject is not None and not self.device.simulator:
            raise OptionError(
                Name("inject"), f" is for simulators, and {self.device.name} is none."
            )
        if self._depths is None:
            decay = ladder.typical_decay(self.device, self.layout, layer)
            ladders = {twirl: ladder.default_depths(decay, layer.period, twirl) for twirl in Twirl}
        else:
            ladders = dict.fromkeys(Twirl, self._depths)
        self.rungs = ladder.share_settings(kind, ladders, self.settings)
        self.outline = NoiseSchedule(
            **asdict(self.outline), blocks=layer.to_stored(), rungs=list(self.rungs)
        )

    @cached_property
    def layout(self) -> Body:
        """One copy of the layer on physical qubits, and the errors that follow it there."""
        placed, inject = super().layout, None
        clifford_layer(placed)  # It refuses a layer that was routed.
        if self._inject is not None:
            inject = QuantumCircuit(placed.circuit.num_qubits).compose(
                self._inject, placed.measured
            )
        return replace(placed, layer=self.layer, inject=inject)

    def bodies(self, copy: Body) -> Iterable[Body]:
        """For each rung, all that stands between preparation and measurement."""
        for rung in self.rungs:
            yield replace(copy, circuit=repeated(copy.circuit, copy.measured, self.layer, rung))

    @cached_property
    def templates(self) -> list[QuantumCircuit]:
        """Each rung's circuit. Only those for Aer itself hold the injected errors."""
        templates = [self.device.compile(body) for body in self.bodies(self.layout)]
        if self.layout.inject is None or not isinstance(self.device, AerDevice):
            return templates
        return [with_injected(template, self.layout.inject) for template in templates]

    def check_templates(self, declined: str = "") -> None:
        """Refuse to run templates that lack the injected errors."""
        if self._inject is not None and not isinstance(self.device, AerDevice):
            why = f" That was declined, since {declined}." if declined else ""
            raise OptionError(
                Name("inject"),
                f" needs an AerSimulator, or a fake backend that is simulated directly.{why}",
            )

    def couplers(self) -> list[tuple[int, int]]:
        """The pairs of the user's qubits that the device couples, unless there are too many."""
        coupling = self.device.target and self.device.target.build_coupling_map()
        qubit_of = {wire: qubit for qubit, wire in enumerate(self.layout.measured)}
        edges = ([qubit_of.get(wire, -1) for wire in edge] for edge in coupling or ())
        pairs = sorted({(min(pair), max(pair)) for pair in edges if -1 not in pair})
        return pairs if len(pairs) <= _MAX_DEGREE * len(qubit_of) / 2 else []

    def first_setting(self) -> Settings:
        [drawn] = replace(self.outline, chunks=(Chunk(1, 1),)).draw(None)
        return drawn

    def fingerprint(self) -> str:
        """With the depths as asked for, since the default ones follow the calibration."""
        inject = None if self._inject is None else digest(self._inject)
        asked = [super().fingerprint(), self._kind, self._depths, inject]
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()

    @property
    def template(self) -> QuantumCircuit:
        """The placed layer, by which a fingerprint tells one choice of qubits from another."""
        return self.layout.circuit


class NoiseWork(Work):
    """A program for each rung, or one task that simulates them all."""

    _request: NoiseRequest

    @classmethod
    def stepwise(cls, request: NoiseRequest) -> Work:  # type: ignore[override]
        return cls(request, list(request.templates))

    @cached_property
    def schedule(self) -> Schedule:
        request, device = self._request, self._device
        for program in self.programs[1:]:
            device.accept(program)
        provenance = self._provenance() | {"plan": "noise", "couplers": request.couplers()}
        direct = isinstance(self.programs[0], Task)
        if direct:
            most = max(1, DIRECT_CELLS // request.shots // request.layer.num_qubits)
            chunks = self._interleaved([most] * len(request.rungs))
        else:
            sizes = [device.batch(program, request.shots) for program in self.programs]
            chunks = self._interleaved(list(map(min, sizes, self._rooms)))
        return replace(request.outline, chunks=chunks, provenance=provenance, direct=direct)

    def _chunks(self, most: int = UNLIMITED) -> tuple[Chunk, ...]:
        return self._interleaved([min(most, room) for room in self._rooms])

    @cached_property
    def _rooms(self) -> list[int]:
        """How many settings of each rung fit in a job."""
        shots = self._request.shots
        return [self._room(Chunk(1, shots, rung=rung)) for rung in range(len(self.programs))]

    def _interleaved(self, sizes: list[int]) -> tuple[Chunk, ...]:
        """Each rung's chunks, spread evenly through the run so that drift meets all alike."""
        timed = []
        for rung, settings in enumerate(self._request.rungs.values()):
            chunks = split(Chunk(settings, self._request.shots, rung=rung), sizes[rung])
            timed += [((i + 0.5) / len(chunks), chunk) for i, chunk in enumerate(chunks)]
        return tuple(chunk for _, chunk in sorted(timed, key=lambda item: item[0]))

    @cached_property
    def _sent(self) -> list[Sent]:
        return [self._device.as_sent(program, self._request.shots) for program in self.programs]
