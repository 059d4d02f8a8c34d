"""Any provider's ``BackendV2``, such as IonQ's, IQM's, AQT's or Amazon Braket's.

Qiskit's ``BackendSamplerV2`` is no help here: it reads every shot as hexadecimal, and makes up
zeros for a backend that gives only counts.
"""

import json
from typing import Any

import numpy as np
from qiskit.circuit import Gate, QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.result.models import ExperimentResult
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer import AerSimulator

from ..compiling import run_passes
from ..template import Body, Settings, outcome_register, parameter_values
from .base import UNLIMITED, Device, Program, Quota, circuit_of

_FENCE = "junta_fence"  # the label of a barrier that only a provider's transpiler sees
_PROGRAM_SET = "braket.ir.openqasm.program_set"


class BackendDevice(Device):
    """A backend that gets one bound circuit for each setting."""

    def __init__(self, backend: BackendV2, run_options: dict[str, Any] | None = None) -> None:
        self.backend, self._run_options = backend, run_options or {}
        self.name, self.quota = backend.name, quota_of(backend)
        self.target = backend.target if backend.target.num_qubits else None
        self.simulator = isinstance(backend, AerSimulator | BasicSimulator | GenericBackendV2)
        self.chooses_qubits = not isinstance(backend, AerSimulator)
        self.noisy = not isinstance(backend, BasicSimulator)
        if getattr(backend.options, "sampler_seed", None) is not None:  # IonQ's simulator.
            raise ValueError(
                f"{self.name} would use its sampler_seed afresh for every setting, so their shots "
                "would not be independent. Call backend.set_options(sampler_seed=None)."
            )

    def compile(self, body: Body) -> QuantumCircuit:
        template = _with_readout_last(super().compile(body))
        if not hasattr(self.backend, "get_scheduling_stage_plugin"):
            return template
        return _through_own_stage(template, self.backend)

    def accept(self, program: Program) -> dict[str, Any]:
        options = {} if self.simulator else dict(getattr(self.backend.options, "__dict__", {}))
        options = {key: value for key, value in options.items() if key not in ("shots", "memory")}
        options = json.loads(json.dumps(options | self._run_options, default=str))
        return super().accept(program) | ({"options": options} if options else {})

    def run(
        self, program: Program, settings: Settings, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        template, options = _with_readout_last(circuit_of(program)), {"shots": shots}
        if hasattr(self.backend.options, "memory"):  # The others give it unasked, or give counts.
            options["memory"] = True
        if self.simulator or hasattr(self.backend.options, "seed_simulator"):
            options["seed_simulator"] = int(rng.integers(UNLIMITED))
        circuits = [template.assign_parameters(row) for row in parameter_values(template, settings)]
        results = self.backend.run(circuits, **self._run_options | options).result().results
        try:
            if len(results) != len(circuits):
                raise ValueError(f"{len(results)} results came for {len(circuits)} circuits")
            bits = np.array([_clbits(each, template.num_clbits, shots, rng) for each in results])
        except ValueError as error:
            raise ValueError(
                f"{self.name} returned no usable shots, so nothing more was sent: {error}."
            ) from error
        columns = [template.find_bit(bit).index for bit in outcome_register(template)]
        return bits[:, :, columns] ^ settings.flips[:, None]


def quota_of(backend: BackendV2) -> Quota:
    """The limits that a backend states. Beyond ``max_circuits``, each provider has its own way."""
    quota = Quota(
        circuits=backend.max_circuits or UNLIMITED,
        most_shots=getattr(backend, "MAX_SHOTS", UNLIMITED),  # AQT
    )
    braket = getattr(getattr(backend, "_device", None), "properties", None)  # It has no accessor.
    if not hasattr(braket, "action"):
        return quota
    return _braket_quota(braket, quota)


def _braket_quota(properties: Any, quota: Quota) -> Quota:
    """Braket sends a list as one program set if the device takes those, and else as many tasks."""
    least, most = getattr(getattr(properties, "service", None), "shotsRange", (1, UNLIMITED))
    sets = properties.action.get(_PROGRAM_SET)
    if sets is None:
        return quota._replace(least_shots=max(least, 1), most_shots=most)
    total = getattr(sets, "maximumTotalShots", UNLIMITED)
    return Quota(sets.maximumExecutables, most_shots=min(most, total), total_shots=total)


def _with_readout_last(template: QuantumCircuit) -> QuantumCircuit:
    """The template with its readout after every gate, and no classical register that is unused.

    AQT takes no gate after a measurement. IQM and Braket leave unwritten bits out of a shot.
    """
    outcomes = outcome_register(template)
    used = {bit for step in template.data for bit in step.clbits}
    registers = [register for register in template.cregs if not used.isdisjoint(register)]
    if template.has_control_flow_op() or template.num_vars or template.num_stretches:
        return template  # A condition may read a register that nothing writes.
    used.update(*registers)
    clbits = [bit for bit in template.clbits if bit in used]
    sent = QuantumCircuit(template.qubits, clbits, *template.qregs, *registers, name=template.name)
    readout = [step for step in template.data if step.clbits and step.clbits[0] in outcomes]
    for step in template.data:
        if not (step.clbits and step.clbits[0] in outcomes):
            sent.append(step, copy=False)
    if not sent.data or sent.data[-1].name != "barrier":
        sent.barrier(list(dict.fromkeys(q for step in template.data for q in step.qubits)))
    for step in readout:
        sent.append(step, copy=False)
    return sent


def _through_own_stage(template: QuantumCircuit, backend: BackendV2) -> QuantumCircuit:
    """Run the provider's last transpiler stage, with barriers so that it merges no gates.

    AQT's brings angles into the ranges that it takes, and IQM's moves states through resonators.
    """
    fenced = template.copy_empty_like()
    for step in template.data:
        fenced.append(step, copy=False)
        if isinstance(step.operation, Gate):
            fenced.barrier(step.qubits, label=_FENCE)
    in_place = list(range(template.num_qubits))
    staged = run_passes(generate_preset_pass_manager(0, backend, initial_layout=in_place), fenced)
    staged.data = [step for step in staged.data if step.label != _FENCE]
    return staged


def _clbits(
    result: ExperimentResult, width: int, shots: int, rng: np.random.Generator
) -> np.ndarray:
    """One circuit's (shots, classical bits). Shots that come as counts are put in random order."""
    if result is None or not result.success:
        raise ValueError(f"a circuit failed ({getattr(result, 'status', 'with no result')})")
    texts = getattr(result.data, "memory", None)
    if not texts:
        counts = getattr(result.data, "counts", None) or {}
        texts = rng.permutation([text for text, count in counts.items() for _ in range(count)])
    if len(texts) != shots:
        raise ValueError(f"a circuit has {len(texts)} shots in its memory or counts, not {shots}")
    digits = "".join(_binary(text, width) for text in texts).encode()
    return np.frombuffer(digits, np.uint8).reshape(shots, width)[:, ::-1] & 1


def _binary(shot: object, width: int) -> str:
    """A shot as ``width`` binary digits. It comes as those, or as hexadecimal after "0x"."""
    text = str(shot).replace(" ", "")
    digits = f"{int(text, 16):0{width}b}" if text.startswith("0x") else text
    if len(digits) != width or digits.strip("01"):
        raise ValueError(f"the shot {str(shot)[:40]!r} is not {width} bits")
    return digits
