"""Aer: sampling directly where that is exact, and otherwise choosing a method that suits."""

import copy
import hashlib
import json
import sys
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2

from ...simulate import DirectSampler, Task
from ...simulate.aer_adapter import simulator_of
from ...simulate.noise import Noise
from ..compiling import narrow_controls, translate
from ..template import Body, Settings, build_template, make_pub, read_bits
from .aer_forecast import MPS, Forecast, forecast, is_wide, suited_method
from .aer_gates import as_written, basis
from .apart import run_apart
from .base import UNLIMITED, Device, Program

_JOB_BYTES = 2**27  # of the circuits that Aer binds for one job
_SHORT_JOB = 0.5  # seconds: Ctrl-C cannot stop a job in this process, so none may be longer
_FEW_SETTINGS = 8  # A short job of fewer would leave cores idle, or spend its time starting.
_LONG_JOB = 10.0  # seconds of a job in a child process, which takes one to start
_WORTH_A_NOTICE = 10.0  # seconds
_MAX_SECONDS = 24 * 3600  # unless the user has named the method


class AerDevice(Device):
    """An ``AerSimulator``. The user's own is never changed."""

    chooses_qubits = False  # Aer itself runs a circuit on the qubits that it names.

    def __init__(self, simulator: AerSimulator | None = None) -> None:
        self.alias = "aer" if simulator is None else None
        self.aer = simulator or AerSimulator()
        self.name = self.aer.name
        self.noise = self.aer.options.noise_model
        if self.noise is not None and self.noise.is_ideal():
            self.noise = None
        self.noisy = self.noise is not None
        noisy_gates = self.noise is not None and set(self.noise.noise_instructions) - {"measure"}
        self._has_gate_noise = bool(noisy_gates)
        if self.aer.configuration().coupling_map:
            self.target = self.aer.target
        self._samplers: dict[Task, DirectSampler] = {}
        self._forecasts: dict[int, tuple[QuantumCircuit, Forecast]] = {}

    def identity(self) -> str:
        if self.noise is None:
            return self.name
        errors = self.noise.to_dict(serializable=True)["errors"]
        errors = [{key: value for key, value in error.items() if key != "id"} for error in errors]
        digest = hashlib.sha256(json.dumps(errors, default=str).encode()).hexdigest()
        return f"{self.name} with noise {digest[:12]}"

    def compile(self, body: Body) -> QuantumCircuit:
        if body.circuit.num_vars:  # Aer fails on them, at times by aborting the process.
            raise ValueError("Aer cannot run classical variables. Condition on bits or registers.")
        if self.target is not None:
            return super().compile(body)
        template, asked = build_template(body), self.aer.options.method
        if self._has_gate_noise:
            template = as_written(template, self.noise, asked)
            suited = suited_method(template, self.noise, asked)
            return as_written(template, self.noise, MPS) if suited == MPS else template
        if asked in ("automatic", MPS) and is_wide(template):
            template = narrow_controls(template)
        for _ in range(2):  # Rewriting can change which method suits.
            template = translate(template, basis(suited_method(template, self.noise, asked)))
        return template

    def accept(self, program: Program) -> dict[str, Any]:
        if isinstance(program, Task):
            return {"method": f"direct: {self._direct_sampler(program).method}"}
        return {"method": f"one circuit a setting: {self._forecast(program).method}"}

    def expect(self, template: QuantumCircuit, classical: np.ndarray) -> None:
        expected = forecast(template, self.noise, self.aer.options.method, classical)
        self._forecasts[id(template)] = template, expected

    def announce(
        self, template: QuantumCircuit, settings: int, shots: int, reason: str | None
    ) -> None:
        expected = self._forecast(template)
        seconds = expected.seconds(settings, shots)
        why = "" if reason is None else f", since {reason}"
        news = (
            f"Aer must run one circuit a setting{why}. With its {expected.method} method, "
            f"{settings:,} settings on {expected.qubits} qubits take {_duration(seconds)}."
        )
        if seconds > _MAX_SECONDS and self.aer.options.method == "automatic":
            raise ValueError(
                f"{news} The limit is a day. Use fewer qubits, layers or settings, or lift the "
                'limit by naming the method, as in AerSimulator(method="statevector").'
            )
        if seconds > _WORTH_A_NOTICE:
            print(news, file=sys.stderr)

    def batch(self, template: QuantumCircuit, shots: int) -> int:
        expected = self._forecast(template)
        each = expected.setting_seconds(shots)
        in_time = (_SHORT_JOB - expected.job_seconds) / each
        if in_time < _FEW_SETTINGS:
            in_time = _LONG_JOB / each
        in_memory = _JOB_BYTES / expected.setting_bytes
        return max(1, int(min(super().batch(template, shots), in_time, in_memory)))

    def sampler(self, template: QuantumCircuit, seed: int) -> SamplerV2:
        method = self._forecast(template).method
        options: dict[str, Any] = {"method": method}
        if self.aer.options.max_parallel_experiments is None:
            # A thread for each setting. Threads that share one small state mostly wait.
            options["max_parallel_experiments"] = 0
        if method == MPS and self.aer.options.max_memory_mb is None:
            options["max_memory_mb"] = -1  # Aer's own check assumes the worst of every gate.
        return SamplerV2.from_backend(self.aer, seed=seed, options={"run_options": options})

    def _forecast(self, template: QuantumCircuit) -> Forecast:
        if id(template) not in self._forecasts:  # The entry keeps the template, and so its id.
            expected = forecast(template, self.noise, self.aer.options.method)
            self._forecasts[id(template)] = template, expected
        _, expected = self._forecasts[id(template)]
        return expected

    def direct_task(self, body: Body, shots: int) -> Task:
        circuit = body.circuit
        if self.target is None and self._has_gate_noise:
            circuit = as_written(circuit, self.noise, self.aer.options.method)
        task = Task(
            circuit,
            prepared=body.prepared,
            measured=body.measured,
            mixed=body.mixed if shots == 1 else (),
            bell=body.bell and circuit is body.circuit,  # Transpiling would disguise its end.
        )
        self._direct_sampler(task)
        return task

    def _direct_sampler(self, task: Task) -> DirectSampler:
        if task not in self._samplers:
            self._samplers[task] = DirectSampler(task, self._direct_noise)
        return self._samplers[task]

    @cached_property
    def _direct_noise(self) -> Noise | None:
        return None if self.noise is None else Noise(self.noise)

    def run(
        self, program: Program, settings: Settings, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        if not isinstance(program, Task):
            return self._run_each_setting(program, settings, shots, rng)
        states, bases, flips = settings
        bits = self._direct_sampler(program).sample(states, bases, shots, rng, flips)
        return bits.reshape(len(bases), shots, -1)

    def _run_each_setting(
        self, template: QuantumCircuit, settings: Settings, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        is_short = self._forecast(template).seconds(len(settings.bases), shots) <= _SHORT_JOB
        # A user's own subclass or executor may not survive the way to another process.
        if is_short or type(self.aer) is not AerSimulator or self.aer.options.executor is not None:
            return super().run(template, settings, shots, rng)
        sampler = self.sampler(template, int(rng.integers(UNLIMITED)))
        return read_bits(run_apart(sampler, make_pub(template, settings, shots)), settings)


def from_sampler(sampler: SamplerV2) -> AerDevice:
    """The simulator inside one of Aer's own samplers, which offers no way to change its seed."""
    simulator = copy.deepcopy(simulator_of(sampler))
    known = set(vars(simulator.options)) | set(simulator.options)
    simulator.set_options(**{k: v for k, v in sampler.options.run_options.items() if k in known})
    return AerDevice(simulator)


def _duration(seconds: float) -> str:
    """A rough time, in the largest unit of which it holds two."""
    if seconds > 1000 * 365 * 86400:
        return "more than a thousand years"
    units = {"years": 365 * 86400, "days": 86400, "hours": 3600, "minutes": 60}
    unit = next((unit for unit, length in units.items() if seconds >= 2 * length), "seconds")
    return f"about {seconds / units.get(unit, 1):,.0f} {unit}"
