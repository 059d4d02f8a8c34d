"""IBM Runtime: real devices, whose jobs queue, and its local mode on fake ones."""

import copy
import time
from dataclasses import replace
from typing import Any

import numpy as np
import qiskit_ibm_runtime as ibm
from qiskit.circuit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.primitives import BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.utils import validate_isa_circuits

from ...simulate.circuits import active_wires
from ..limits import Limits
from ..options import RuntimeOptions
from ..schedule import Chunk
from ..template import Pub, Settings, make_pub, read_bits
from . import runtime_adapter as adapter
from .base import UNLIMITED, Device, Program, Sent

_MAX_TAGS, _OUR_TAGS = 8, 2  # on one job
_RETRIES, _RETRY_SECONDS = 6, 15  # The limit on submissions is for each minute.
_MAX_LOCAL_QUBITS = 30  # A statevector of 16 GB.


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
            if self.queued or isinstance(backend, adapter.FakeBackendV2):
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

    def accept(self, program: Program) -> dict[str, Any]:
        try:
            validate_isa_circuits([program], self.target)  # The sampler does not check.
        except QiskitError as error:
            raise ValueError(f"{self.name} cannot run this circuit: {error.message}") from error
        method = "IBM Runtime" if self.queued else "IBM Runtime local mode"
        return {"method": method, "qiskit_ibm_runtime": ibm.__version__}

    def announce(
        self, template: QuantumCircuit, first: Settings, run: Chunk, reason: str | None
    ) -> None:
        if not isinstance(self.backend, adapter.FakeBackendV2):
            return
        width = len(active_wires(template))
        if width > _MAX_LOCAL_QUBITS and not self._options.simulator.noise_model:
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
        twirling = adapter.client_options(self._options).twirling
        sizes = (twirling.num_randomizations, twirling.shots_per_randomization)
        copies, each = adapter.calculate_twirling_shots(shots, *sizes)
        if sizes != ("auto", "auto"):
            return copies, each
        # Runtime would round up to at least 64 shots. Take the nearest split that is exact.
        copies = max(count for count in range(1, copies + 1) if shots % count == 0)
        return copies, shots // copies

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
