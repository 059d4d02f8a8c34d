"""IBM Runtime: real devices, whose jobs queue, and its local mode on fake ones."""

import copy
import re
import time
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import qiskit_ibm_runtime as ibm
from qiskit.circuit import Measure, Operation, QuantumCircuit, Reset
from qiskit.exceptions import QiskitError
from qiskit.primitives import BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.utils import validate_isa_circuits

from ...simulate.circuits import active_wires
from ...simulate.operations import Declined
from ..compiling import with_changed
from ..limits import Limits
from ..options import RuntimeOptions
from ..schedule import Chunk
from ..template import Body, Pub, Settings, make_pub, read_bits
from ..timing import with_idle_time, with_plain_delays
from . import runtime_adapter as adapter
from .aer import check_no_variables
from .base import UNLIMITED, Device, Program, Sent
from .twirling import check_nothing_merged, split_shots

_MAX_TAGS, _OUR_TAGS = 8, 2  # on one job
_RETRIES, _RETRY_SECONDS = 6, 15  # The limit on submissions is for each minute.
_MAX_LOCAL_QUBITS = 30  # A statevector of 16 GB.
_MID_CIRCUIT = re.compile(r"(measure|reset)_\d+")  # IBM's variants, such as measure_2


def named(name: str, service: ibm.QiskitRuntimeService | None = None) -> BackendV2:
    """A fake backend, or a real one from the service or else from Qiskit's saved account."""
    if not name.lower().startswith("fake"):
        return (service or ibm.QiskitRuntimeService()).backend(name)
    for class_name, fake in vars(fake_provider).items():
        if hasattr(fake, "backend_name") and name in (fake.backend_name, class_name):
            return fake()
    raise ValueError(f"There is no fake backend {name!r}. Try 'fake_manila' or 'fake_fez'.")


class RuntimeDevice(Device):
    """A Runtime sampler, or the backend, ``Batch`` or ``Session`` to make one from."""

    from_ibm = True

    def __init__(
        self, mode: BaseSamplerV2 | BackendV2 | ibm.Session, options: RuntimeOptions
    ) -> None:
        is_sampler = isinstance(mode, BaseSamplerV2)
        self._sampler = mode if is_sampler else ibm.Sampler(mode=mode, options=options)
        self._options = copy.deepcopy(self._sampler.options)
        self.backend = backend = self._sampler.backend()
        self.name, self.target = backend.name, backend.target
        self.queued = isinstance(backend, ibm.IBMBackend)
        self.simulator = not self.queued
        self._is_fake = isinstance(backend, adapter.FakeBackendV2)
        if self.queued:
            self.service, self.mock = (
                backend.service,
                backend.is_mock or self.name.startswith("mock_"),
            )
            self.opened_with = {
                "instance": adapter.instance_of(backend),
                "calibration_id": backend.calibration_id,
                "use_fractional_gates": "rzz" in backend.target,
            }
        if isinstance(self._options, ibm.SamplerOptions):  # Not the server-side sampler's.
            self.options = self._options.model_dump(
                mode="json", exclude_defaults=True, exclude={"simulator"}
            )
            if self.queued or self._is_fake:
                self.alias = self.name
        twirling = self._options.twirling
        self.twirls = True in (twirling.enable_gates, twirling.enable_measure)
        self._check_options(adapter.client_options(self._options))

    def _check_options(self, options: ibm.SamplerOptions) -> None:
        execution, tags = options.execution, options.environment.job_tags
        if not execution.init_qubits:
            raise ValueError("options.execution.init_qubits is False, but qubits must start in 0.")
        if execution.meas_type != "classified":
            raise ValueError(
                f"options.execution.meas_type is {execution.meas_type!r}, but must be 'classified'."
            )
        if len(tags) > _MAX_TAGS - _OUR_TAGS:
            raise ValueError(
                f"options.environment.job_tags holds {len(tags)} tags. A job takes {_MAX_TAGS}, "
                f"and a run needs {_OUR_TAGS} of them to find its jobs again."
            )
        least, most = self._configured("rep_delay_range") or (0, np.inf)
        # The device lists microseconds, so its range in seconds has rounding errors.
        if (
            execution.rep_delay is not None
            and not least - 1e-12 <= execution.rep_delay <= most + 1e-12
        ):
            raise ValueError(
                f"options.execution.rep_delay is {execution.rep_delay:g} s, but {self.name} takes "
                f"{least:g} to {most:g} s."
            )

    def _configured(self, name: str) -> Any:
        """A field of the backend's configuration. Local mode also takes backends with none."""
        if not hasattr(self.backend, "configuration"):
            return None
        return getattr(self.backend.configuration(), name, None)

    def for_calibration(self) -> "RuntimeDevice":
        """Without Runtime's twirls, which would make a setting's shots dependent."""
        plain = copy.copy(self)
        plain._options, plain.twirls = copy.deepcopy(self._options), False
        plain._options.twirling.enable_gates = plain._options.twirling.enable_measure = False
        return plain

    def check(self, body: Body) -> None:
        if self.twirls:
            check_nothing_merged(body, adapter.client_options(self._options).twirling)

    def as_simulated(self, template: QuantumCircuit) -> QuantumCircuit:
        if not self._is_fake:
            return template
        check_no_variables(template)
        return self._timed(template)

    def _timed(self, circuit: QuantumCircuit, prepared: Collection[int] = ()) -> QuantumCircuit:
        """The circuit in instructions that Aer knows, with the device's idle time as delays."""
        timed = with_idle_time(with_plain_delays(circuit, self.target), self.target, prepared)
        variants = [name for name in self.backend.operation_names if _MID_CIRCUIT.fullmatch(name)]
        return with_changed(timed, dict.fromkeys(variants, _standard_variant))

    def accept(self, program: Program) -> dict[str, Any]:
        try:
            validate_isa_circuits([program], self.target)  # The sampler does not check.
        except QiskitError as error:
            raise ValueError(f"{self.name} cannot run this circuit: {error.message}") from error
        method = "IBM Runtime" if self.queued else "IBM Runtime local mode"
        options = adapter.client_options(self._options).model_dump(
            mode="json", exclude_defaults=True, exclude={"simulator"}
        )
        return {"method": method, "qiskit_ibm_runtime": ibm.__version__, "options": options}

    def announce(
        self, template: QuantumCircuit, first: Settings, run: Chunk, reason: Declined | None
    ) -> None:
        width = len(active_wires(template))
        own_noise = getattr(self._options.simulator, "noise_model", None)  # A server-side option.
        if self._is_fake and width > _MAX_LOCAL_QUBITS and not own_noise:
            raise ValueError(
                f"Runtime's local mode holds a statevector of all {width} qubits in use, above the "
                f"limit of {_MAX_LOCAL_QUBITS}. Measure fewer, or pass the fake backend itself, "
                "without options, to simulate it directly."
            )

    def job_limits(self, limits: Limits) -> Limits:
        options = adapter.client_options(self._options)
        allowed = options.max_execution_time or options.environment.max_execution_time
        if allowed:
            limits = replace(limits, seconds=min(limits.seconds, allowed))
        rep_delay = options.execution.rep_delay
        if rep_delay is None:
            rep_delay = self._configured("default_rep_delay")
        if limits.seconds_per_execution is None:
            limits = replace(limits, seconds_per_execution=rep_delay)
        return limits

    def as_sent(self, template: QuantumCircuit, shots: int) -> Sent:
        options = adapter.client_options(self._options_for(shots))
        pub = Pub(template, np.zeros((1, template.num_parameters)), shots)
        try:
            circuit = adapter.rehearse(pub, options, self.backend)
        except Exception as error:  # Runtime, Samplomatic and Pydantic share no narrower class.
            raise ValueError(
                "IBM Runtime would refuse this circuit with these options, so nothing was sent: "
                f"{getattr(error, 'message', error)}"
            ) from error
        copies, each = self._randomizations(shots)
        return Sent(circuit, copies, copies * each)

    def _randomizations(self, shots: int) -> tuple[int, int]:
        """How many twirled copies of a setting Runtime is to run, and the shots of each."""
        if not self.twirls:
            return 1, shots
        return split_shots(shots, adapter.client_options(self._options).twirling)

    def _options_for(self, shots: int) -> Any:
        """A copy of the options, for one job."""
        options = copy.deepcopy(self._options)
        if self.twirls:
            copies, each = self._randomizations(shots)
            options.twirling.num_randomizations = copies
            options.twirling.shots_per_randomization = each
        return options

    def batch(self, template: QuantumCircuit, shots: int) -> int:
        return UNLIMITED if self.queued else super().batch(template, shots)

    def run(
        self, program: Program, settings: Settings, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        options = self._options_for(shots)
        options.simulator.seed_simulator = int(rng.integers(UNLIMITED))
        job = adapter.with_options(self._sampler, options).run([make_pub(program, settings, shots)])
        return read_bits(job.result()[0], settings)

    def submit(
        self, template: QuantumCircuit, settings: Settings, shots: int, tags: list[str]
    ) -> ibm.RuntimeJobV2:
        """Queue a job. The last tag is the job's own."""
        options = self._options_for(shots)
        options.environment.job_tags = [*(options.environment.job_tags or ()), *tags]
        template = template.copy()
        template.metadata = {"chunk": tags[-1]}  # It comes back with the result.
        sampler = adapter.on_its_instance(adapter.with_options(self._sampler, options))
        return _run_patiently(sampler, make_pub(template, settings, shots))


def _standard_variant(operation: Operation) -> Operation:
    return Measure() if operation.num_clbits else Reset()


def _run_patiently(sampler: BaseSamplerV2, pub: Pub) -> ibm.RuntimeJobV2:
    """Wait out the limit on submissions a minute. A job refused by it was never created."""
    for _ in range(_RETRIES):
        try:
            return sampler.run([pub])
        except ibm.IBMRuntimeError as error:
            if "429 Client Error" not in error.message:  # Runtime keeps only the text.
                raise
        time.sleep(_RETRY_SECONDS)
    return sampler.run([pub])
