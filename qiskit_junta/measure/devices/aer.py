"""Aer: sampling directly where that is exact, and otherwise choosing a method that suits."""

import copy
import hashlib
import json
import sys
import time
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit_aer import AerError, AerSimulator
from qiskit_aer.primitives import SamplerV2

from ...simulate import DirectSampler, Task
from ...simulate.aer_adapter import simulator_of
from ...simulate.noise import Noise
from ...simulate.operations import Declined, Scrambled
from ...simulate.repeated.sampler import RepeatedSampler
from ..compiling import narrow_controls, translate
from ..options import InitialLayout
from ..schedule import Chunk
from ..template import Body, Settings, build_template, make_pub, read_bits
from ..timing import with_plain_delays
from .aer_gates import as_written, basis
from .aer_methods import MPS, Size, is_wide, size_of, suited_method
from .apart import run_apart
from .base import UNLIMITED, Device, Program

_JOB_INSTRUCTIONS = 2**18  # Aer holds a bound copy of the circuit for every setting: 150 MB.
# Operations, of which a core does some 2^28 a second. They alone cut a run into jobs, so that a
# seed gives the same snapshots on every machine.
_SHORT_JOB = 2**27  # Ctrl-C cannot stop a job in this process, so none may be longer.
_LONG_JOB = 2**31  # in a child process, which takes a second to start
_MAX_WORK = 2**44  # about a day
_FEW_SETTINGS = 8  # A short job of fewer would leave cores idle, or spend its time starting.
_MPS_SETTINGS = 128  # the least in a job: such a state is seldom near its largest size
_TRIAL_SECONDS = 2.0  # for the first setting of a run that is larger than a long job
_SHORT_SECONDS = 0.5  # of a job that the trial shows to be short after all
_WORTH_A_NOTICE = 10.0  # seconds
_MAX_SECONDS = 24 * 3600  # unless the user has named the method


class AerDevice(Device):
    """An ``AerSimulator``. The user's own is never changed."""

    exact_start = True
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
        self._samplers: dict[Task, DirectSampler | RepeatedSampler] = {}
        self._sizes: dict[int, tuple[QuantumCircuit, Size]] = {}  # by the id of a template
        self._state_seconds: dict[int, float] = {}  # likewise, for those that were timed

    def identity(self) -> str:
        if self.noise is None:
            return self.name
        errors = self.noise.to_dict(serializable=True)["errors"]
        errors = [{key: value for key, value in error.items() if key != "id"} for error in errors]
        digest = hashlib.sha256(json.dumps(errors, default=str).encode()).hexdigest()
        return f"{self.name} with noise {digest[:12]}"

    def place(self, body: Body, initial_layout: InitialLayout = None) -> Body:
        if self.noisy and self.target is None and body.circuit.num_stretches:
            raise ValueError(
                "The length of a stretch follows from a device's gates, and this simulator has "
                "none. Use a fake backend or AerSimulator.from_backend, or give delays a length."
            )
        placed = super().place(body, initial_layout)
        return replace(placed, circuit=with_plain_delays(placed.circuit, self.target))

    def compile(self, body: Body) -> QuantumCircuit:
        check_no_variables(body.circuit)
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
        return {"method": f"one circuit a setting: {self._size(program).method}"}

    def announce(
        self, template: QuantumCircuit, first: Settings, run: Chunk, reason: Declined | None
    ) -> None:
        size = self._size(template)
        work = size.work(run.settings, run.shots)
        if work <= _LONG_JOB:
            return
        is_limited = self.aer.options.method == "automatic"
        is_hopeless = is_limited and work > _MAX_WORK and isinstance(reason, Scrambled)
        each = None if is_hopeless else self._time(template, first)
        seconds = (each or _TRIAL_SECONDS) * size.states(run.settings, run.shots)
        has_no_end = each is None and work > _MAX_WORK
        length = f"take {'about' if each else 'more than'} {_duration(seconds)}"
        if has_no_end:
            stopped = f", and the first was stopped after {_TRIAL_SECONDS:g} s"
            length = f"could take days{'' if is_hopeless else stopped}"
        why = "" if reason is None else f", since {reason}"
        news = (
            f"Aer must run one circuit a setting{why}. With its {size.method} method, "
            f"{run.settings:,} settings on {size.qubits} qubits {length}."
        )
        if (has_no_end or seconds > _MAX_SECONDS) and is_limited:
            raise ValueError(
                f"{news} The limit is a day. Use fewer qubits, layers or settings, or lift the "
                f'limit by naming the method, as in AerSimulator(method="{size.method}").'
            )
        if has_no_end or seconds > _WORTH_A_NOTICE:
            print(news, file=sys.stderr)

    def _time(self, template: QuantumCircuit, setting: Settings) -> float | None:
        """The seconds to compute the state of one setting, unless the trial has to be stopped."""
        plain = AerSimulator(noise_model=self.noise, method=self.aer.options.method)
        sampler = (self if self._can_run_apart else AerDevice(plain)).sampler(template, 0)
        empty = QuantumCircuit(1)
        empty.measure_all()
        start = time.perf_counter()
        sampler.run([empty], shots=1).result()  # A device's noise model takes seconds to load.
        allowed = time.perf_counter() - start + _TRIAL_SECONDS
        try:
            result = run_apart(sampler, make_pub(template, setting, 1), allowed)
        except TimeoutError:
            return None
        except AerError as error:
            raise ValueError(f"{self.name} cannot run this: {error.message}") from error
        seconds = result.metadata["simulator_metadata"]["time_taken_execute"]
        self._state_seconds[id(template)] = seconds
        return seconds

    def batch(self, template: QuantumCircuit, shots: int) -> int:
        size = self._size(template)
        in_time = _SHORT_JOB // size.work(1, shots)
        if in_time < _FEW_SETTINGS or self._has_gate_noise:  # Every job loads the noise anew.
            in_time = max(_LONG_JOB // size.work(1, shots), _MPS_SETTINGS * (size.method == MPS))
        in_memory = _JOB_INSTRUCTIONS // len(template.data)
        return max(1, min(super().batch(template, shots), in_time, in_memory))

    def sampler(self, template: QuantumCircuit, seed: int) -> SamplerV2:
        method = self._size(template).method
        options: dict[str, Any] = {"method": method}
        if self.aer.options.max_parallel_experiments is None:
            # A thread for each setting. Threads that share one small state mostly wait.
            options["max_parallel_experiments"] = 0
        if method == MPS and self.aer.options.max_memory_mb is None:
            options["max_memory_mb"] = -1  # Aer's own check assumes the worst of every gate.
        return SamplerV2.from_backend(self.aer, seed=seed, options={"run_options": options})

    def _size(self, template: QuantumCircuit) -> Size:
        if id(template) not in self._sizes:  # The entry keeps the template, and so its id.
            size = size_of(template, self.noise, self.aer.options.method)
            self._sizes[id(template)] = template, size
        _, size = self._sizes[id(template)]
        return size

    def direct_task(self, body: Body, shots: int) -> Task:
        circuit = body.circuit
        if self.target is None and self._has_gate_noise:
            circuit = as_written(circuit, self.noise, self.aer.options.method)
        if body.inject is not None:
            circuit = circuit.compose(body.inject)
        task = Task(
            circuit,
            prepared=body.prepared,
            measured=body.measured,
            mixed=body.mixed if shots == 1 else (),
            bell=body.bell and circuit is body.circuit,  # Transpiling would disguise its end.
            layer=body.layer,
        )
        self._direct_sampler(task)
        return task

    def _direct_sampler(self, task: Task) -> DirectSampler | RepeatedSampler:
        if task in self._samplers:
            return self._samplers[task]
        if task.layer is None:
            self._samplers[task] = DirectSampler(task, self._direct_noise)
        else:
            self._samplers[task] = RepeatedSampler(task, task.layer, self._direct_noise)
        return self._samplers[task]

    @cached_property
    def _direct_noise(self) -> Noise | None:
        return None if self.noise is None else Noise(self.noise)

    def run(
        self, program: Program, settings: Settings, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        if not isinstance(program, Task):
            return self._run_each_setting(program, settings, shots, rng)
        sampler, (states, bases, flips, frames) = self._direct_sampler(program), settings
        if isinstance(sampler, DirectSampler):
            bits = sampler.sample(states, bases, shots, rng, flips)
        else:
            assert frames is not None
            bits = sampler.sample(frames.rung, frames.axes, (states, bases, flips), shots, rng)
        return bits.reshape(len(bases), shots, -1)

    def _run_each_setting(
        self, template: QuantumCircuit, settings: Settings, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        size, count = self._size(template), len(settings.bases)
        seconds = self._state_seconds.get(id(template), np.inf) * size.states(count, shots)
        is_short = size.work(count, shots) <= _SHORT_JOB or seconds <= _SHORT_SECONDS
        if is_short or not self._can_run_apart:
            return super().run(template, settings, shots, rng)
        sampler = self.sampler(template, int(rng.integers(UNLIMITED)))
        return read_bits(run_apart(sampler, make_pub(template, settings, shots)), settings)

    @property
    def _can_run_apart(self) -> bool:
        """A user's own subclass or executor may not survive the way to another process."""
        return type(self.aer) is AerSimulator and self.aer.options.executor is None


def check_no_variables(circuit: QuantumCircuit) -> None:
    """Aer fails on them, at times by aborting the process."""
    if circuit.num_vars:
        raise ValueError("Aer cannot run classical variables. Condition on bits or registers.")


def from_sampler(sampler: SamplerV2) -> AerDevice:
    """The simulator inside one of Aer's own samplers, which offers no way to change its seed."""
    simulator = copy.deepcopy(simulator_of(sampler))
    known = set(vars(simulator.options)) | set(simulator.options)
    simulator.set_options(**{k: v for k, v in sampler.options.run_options.items() if k in known})
    return AerDevice(simulator)


def _duration(seconds: float) -> str:
    """A rough time, in the largest unit of which it holds two."""
    units = {"years": 365 * 86400, "days": 86400, "hours": 3600, "minutes": 60}
    unit = next((unit for unit, length in units.items() if seconds >= 2 * length), "seconds")
    return f"{seconds / units.get(unit, 1):,.0f} {unit}"
