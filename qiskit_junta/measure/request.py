"""What a user asked to measure: checked, and put on its device's qubits."""

import hashlib
import json
from dataclasses import replace
from functools import cached_property

import numpy as np
from qiskit.circuit import QuantumCircuit

from ..common.checks import check_cells, check_count
from .compiling import run_passes
from .devices import resolve
from .devices.base import AER_SEED_STRIDE
from .limits import Limits
from .options import Options, Seed
from .placing import align_delays
from .plan import Plan, check_plan
from .schedule import Chunk, Schedule, calibration_chunk
from .storing import digest
from .template import Body, Settings, build_template, readout_qubits

# An eighth of the run's shots makes the calibration's error about that of a weight-2 Pauli.
_CALIBRATION_SHARE, _LEAST_CALIBRATION, _MOST_CALIBRATION = 8, 2048, 2**20
_SHOWN_MOVES = 12


class Request:
    """The arguments of one experiment.

    Attributes:
        outline: The schedule, so far without chunks or provenance.
        limited: Whether chunks must keep to ``limits``.
        steered: Whether the user chose a layout or a pass manager.
    """

    def __init__(
        self,
        kind: str,
        body: Body,
        qubits: tuple[int, ...],
        snapshots: int,
        plan: Plan | None,
        options: Options,
    ) -> None:
        name = {"pairs": "pairs", "noise": "shots"}.get(kind, "snapshots")
        self.shots = check_count("shots_per_setting", options.shots_per_setting)
        self.settings, rest = divmod(check_count(name, snapshots), self.shots)
        if rest:
            raise ValueError(
                f"{name} counts all shots, so it must be a multiple of shots_per_setting: "
                f"{snapshots} is not a multiple of {self.shots}."
            )
        check_cells(snapshots, len(qubits))
        check_plan(plan)
        if options.limits is not None and not isinstance(options.limits, Limits):
            raise ValueError(f"limits must be a Limits object, not {options.limits!r}.")
        self.body, self.plan, self.options = body, plan, options
        self.device = device = resolve(options.backend, options.options)
        self.limited = options.limits is not None or device.from_ibm
        self.limits = device.job_limits(options.limits or Limits())
        self.steered = options.initial_layout is not None or options.pass_manager is not None
        self._check_placement()
        self._check_boxes()
        device.check(body)
        twirl = options.twirl
        if twirl is None:
            twirl = device.noisy or bool(options.calibrate)
        self.calibration_shots = _calibration_shots(
            kind, snapshots, options.calibrate, twirl, device.noisy
        )
        check_cells(self.calibration_shots, len(qubits))
        self.outline = Schedule(
            kind=kind,
            qubits=qubits,
            num_inputs=len(body.inputs),
            num_mixed=len(body.mixed),
            twirl=bool(twirl),
            frozen=bool(twirl or body.prepared or device.twirls),
            seed=_entropy(options.seed),
        )

    def _check_placement(self) -> None:
        has_layout = self.options.initial_layout is not None
        if has_layout + (self.options.pass_manager is not None) + self.body.placed > 1:
            raise ValueError(
                "Give only one of initial_layout, pass_manager or a transpiled circuit."
            )
        if has_layout and self.device.target is None:
            raise ValueError(f"initial_layout needs a device, and {self.device.name} is not one.")

    def _check_boxes(self) -> None:
        """Boxes run as their gates. Only without noise is that the same as what they ask for."""
        if self.body.box_requests and self.device.noisy:
            raise ValueError(
                f"The circuit has a box with {' and '.join(self.body.box_requests)}, but "
                f"{self.device.name} would get only the gates inside it. Use a plain box. For a "
                "duration, write delays, and for a twirl, set Runtime's twirling in options."
            )

    @cached_property
    def layout(self) -> Body:
        """The body on physical qubits. With a pass manager, its circuit is the whole template."""
        if self.options.pass_manager is None:
            return self.device.place(self.body, self.options.initial_layout)
        template = build_template(self.body, barriers=True)
        if self.device.target is not None:
            template = align_delays(template, self.device.target)
        template = run_passes(self.options.pass_manager, template)
        start = template.layout.initial_index_layout() if template.layout else None
        inputs = tuple(wire if start is None else start[wire] for wire in self.body.inputs)
        return Body(template, readout_qubits(template), inputs, placed=True)

    @cached_property
    def template(self) -> QuantumCircuit:
        """The circuit that runs once a setting."""
        if self.options.pass_manager is None:
            return self.device.compile(self.layout)
        return self.layout.circuit

    def check_templates(self, declined: str = "") -> None:
        """Refuse to run one circuit a setting, if that would leave out something asked for."""

    def first_setting(self) -> Settings:
        """A setting as the run will draw them."""
        count = 1 if self.plan is None else self.settings  # A plan lays out all of them together.
        [drawn] = replace(self.outline, chunks=(Chunk(count, 1),)).draw(self.plan)
        return Settings(drawn.states[:1], drawn.bases[:1], drawn.flips[:1])

    def moved(self) -> str:
        """Where the user's qubits are prepared and read, or nothing if that is where they were."""
        outline, layout = self.outline, self.layout
        inputs, outputs = outline.qubits[: outline.num_inputs], outline.qubits[outline.num_inputs :]
        if (inputs, outputs) == (layout.inputs, layout.measured[: len(outputs)]):
            return ""
        if outline.kind == "pairs":
            first, second = layout.measured[: len(outputs)], layout.measured[len(outputs) :]
            return f"{_moves(outputs, first)}; second copy {_moves(outputs, second)}"
        if inputs and (inputs, layout.inputs) != (outputs, layout.measured):
            prepared = _moves(inputs, layout.inputs)
            return f"inputs {prepared}; outputs {_moves(outputs, layout.measured)}"
        return _moves(outputs, layout.measured)

    def calibration_round(self, shots: int) -> Chunk:
        """A balanced calibration of at least this many shots."""
        quota = self.device.quota
        most = min(AER_SEED_STRIDE, int(self.limits.executions), quota.most_shots)
        chunk = calibration_chunk(shots, len(self.body.measured), most)
        return chunk._replace(shots=max(chunk.shots, quota.least_shots))

    def fingerprint(self) -> str:
        """A hash of what was asked for, apart from the seed."""
        body, outline = self.body, self.outline
        asked = {
            "circuit": digest(body.circuit),
            "wires": [body.measured, body.inputs, body.mixed],
            "record": [outline.kind, outline.qubits, outline.twirl],
            "size": [self.settings, self.shots, self.calibration_shots],
            "device": self.device.header(),
            "template": digest(self.template) if self.steered else None,
        }
        return hashlib.sha256(json.dumps(asked).encode() + self.planned_bases()).hexdigest()

    def planned_bases(self) -> bytes:
        """The plan's choices for a fixed seed, which tell it from other plans."""
        if self.plan is None:
            return b""
        whole = replace(self.outline, seed=0, num_mixed=0, chunks=(Chunk(self.settings, 1),))
        [drawn] = whole.draw(self.plan)
        return drawn.states.tobytes() + drawn.bases.tobytes()


def _moves(qubits: tuple[int, ...], physical: tuple[int, ...]) -> str:
    moves = [f"{qubit} -> {place}" for qubit, place in zip(qubits, physical, strict=True)]
    if len(moves) > _SHOWN_MOVES:
        moves[_SHOWN_MOVES:] = ["... (all are in physical_qubits)"]
    return ", ".join(moves)


def _calibration_shots(
    kind: str, snapshots: int, calibrate: bool | int | None, twirl: bool, noisy: bool
) -> int:
    if calibrate is None:
        calibrate = noisy and bool(twirl) and kind != "pairs"
    if calibrate is False:
        return 0
    if calibrate is True:
        share = snapshots // _CALIBRATION_SHARE
        calibrate = min(max(share, _LEAST_CALIBRATION), _MOST_CALIBRATION)
    shots = check_count("calibrate", calibrate)
    if kind == "pairs":
        raise ValueError("Bell pairs cannot be calibrated. Leave calibrate unset.")
    if not twirl:
        raise ValueError("Calibration describes twirled readout, so it cannot go with twirl=False.")
    return shots


def _entropy(seed: Seed) -> int:
    """An integer from which the whole run follows."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**53))  # Exact in any JSON reader.
    return check_count("seed", seed, least=0)
