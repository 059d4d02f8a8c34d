"""What a user asked to measure: checked, compiled for its device and cut into chunks."""

import hashlib
from dataclasses import replace
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import qiskit
import qiskit_aer
from qiskit.circuit import QuantumCircuit

from ..common.checks import check_cells, check_count
from .circuits import digest
from .compiling import run_passes
from .devices import resolve
from .devices.base import AER_SEED_STRIDE
from .limits import Limits
from .options import Options
from .plan import Ends, Plan, check_plan
from .schedule import Chunk, Schedule, calibration_chunk, split
from .template import Body, build_template, readout_qubits

_DIRECT_CELLS = 2**24  # Large chunks share more work in the direct sampler.


class Request:
    """The arguments of one experiment. ``Experiment`` describes the keywords."""

    def __init__(
        self,
        kind: str,
        body: Body,
        qubits: tuple[int, ...],
        snapshots: int,
        plan: Plan | None,
        options: Options,
    ) -> None:
        shots_per_setting, seed, limits = options.shots_per_setting, options.seed, options.limits
        twirl, calibrate = options.twirl, options.calibrate
        name = "pairs" if kind == "pairs" else "snapshots"
        self.shots = check_count("shots_per_setting", shots_per_setting)
        self.settings, rest = divmod(check_count(name, snapshots), self.shots)
        if rest:
            raise ValueError(
                f"{name} counts all shots, so it must be a multiple of shots_per_setting: "
                f"{snapshots} is not a multiple of {shots_per_setting}."
            )
        check_cells(snapshots, len(qubits))
        if limits is not None and not isinstance(limits, Limits):
            raise ValueError(f"limits must be a Limits object, not {limits!r}.")
        self.body, self.plan, self.seeded = body, plan, seed is not None
        self.device = device = resolve(options.backend, options.options)
        self.limits = limits or device.service_limits()
        self._layout, self._pass_manager = options.initial_layout, options.pass_manager
        self._check_placement()
        if twirl is None:
            twirl = device.noisy or bool(calibrate)
        self.calibration: list[Chunk] = []
        if shots := _calibration_shots(kind, snapshots, calibrate, twirl, device.noisy):
            check_cells(shots, len(qubits))
            most = min(AER_SEED_STRIDE, int((self.limits or Limits()).executions))
            self.calibration = [calibration_chunk(shots, len(body.measured), most)]
        self._direct = options.direct and options.pass_manager is None
        self.outline = Schedule(
            kind=kind,
            qubits=qubits,
            num_inputs=len(body.inputs),
            num_mixed=len(body.mixed),
            twirl=bool(twirl),
            frozen=bool(twirl or body.prepared or device.twirls),
            seed=_entropy(seed),
        )

    def _check_placement(self) -> None:
        given = [self._layout is not None, self._pass_manager is not None, self.body.placed]
        if sum(given) > 1:
            raise ValueError(
                "Give only one of initial_layout, pass_manager or a transpiled circuit."
            )
        if given[0] and self.device.target is None:
            raise ValueError(f"initial_layout needs a device, and {self.device.name} is not one.")

    def fingerprint(self) -> str:
        """A hash of what was asked for, apart from the seed."""
        body, outline = self.body, replace(self.outline, seed=0)
        asked = [digest(body.circuit), body.measured, body.inputs, body.mixed, outline]
        asked += [self.settings, self.shots, self.calibration, self.device.header()]
        if self._layout is not None or self._pass_manager is not None:
            asked.append(readout_qubits(self.compiled[1][0]))
        fingerprint = hashlib.sha256(repr(asked).encode())
        if self.plan is not None:
            whole = replace(outline, num_mixed=0, chunks=(Chunk(self.settings, 1),))
            drawn = next(whole.draw(self.plan))
            fingerprint.update(drawn.states.tobytes() + drawn.bases.tobytes())
        return fingerprint.hexdigest()

    @property
    def program(self) -> tuple[Schedule, list[QuantumCircuit]]:
        """The schedule and circuits of the quickest way to run."""
        return self._simulated_once or self.compiled

    @cached_property
    def compiled(self) -> tuple[Schedule, list[QuantumCircuit]]:
        """The schedule for one circuit a setting, with its template and the calibration's."""
        device = self.device
        if self._pass_manager is None:
            template = device.compile(self.body, self._layout)
        else:
            template = run_passes(self._pass_manager, build_template(self.body, barrier=True))
        most = device.batch(template, device.shots_taken(self.shots))
        circuits, physical = [template], readout_qubits(template)
        if self.calibration:
            circuits.append(device.compile(_idle(template, physical)))
            circuits[1].metadata = {"calibration": True}
            device.accept(circuits[1])
        start = template.layout.initial_index_layout() if template.layout else None
        inputs = [wire if start is None else start[wire] for wire in self.body.inputs]
        return self._schedule(template, most, (*inputs, *physical)), circuits

    @cached_property
    def _simulated_once(self) -> tuple[Schedule, list[QuantumCircuit]] | None:
        """The same for the direct sampler, if it takes the circuit."""
        if not self._direct:
            return None
        body, device = self.body, self.device
        if (circuit := device.compile_direct(body, self.shots, self._layout)) is None:
            return None
        circuits, wires = [circuit], circuit.metadata["direct"]
        if self.calibration:
            if (idle := device.compile_direct(_idle(circuit, wires["measured"]), 1)) is None:
                return None
            circuits.append(idle)
        physical = wires["prepared"][: len(body.inputs)] + wires["measured"]
        most = max(1, _DIRECT_CELLS // self.shots // max(len(body.prepared), len(body.measured)))
        return self._schedule(circuit, most, physical), circuits

    def _schedule(self, circuit: QuantumCircuit, most: int, physical: tuple[int, ...]) -> Schedule:
        provenance = {
            "backend": self.device.name,
            **self.device.accept(circuit),
            "seed": self.outline.seed,
            "shots_per_setting": self.shots,
            "twirled": self.outline.twirl,
            "physical_qubits": list(physical),
            "versions": _versions(),
        }
        if self.outline.kind != "pairs":
            check_plan(self.plan)
            labels, count = self.outline.qubits, self.outline.num_inputs
            ends = Ends(labels[:count], labels[count:])
            provenance["plan"] = "uniform" if self.plan is None else self.plan.describe(ends)
        return replace(self.outline, chunks=self.chunks(circuit, most), provenance=provenance)

    def chunks(self, circuit: QuantumCircuit, most: int) -> tuple[Chunk, ...]:
        """The calibration and then the settings, in chunks that keep to the limits."""
        chunks, device = [], self.device
        for whole in [*self.calibration, Chunk(self.settings, self.shots)]:
            room = whole.settings if whole.calibration else most
            if self.limits:
                shots = whole.shots if whole.calibration else device.shots_taken(whole.shots)
                room = min(room, self.limits.settings_per_job(circuit, shots, device.target))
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
