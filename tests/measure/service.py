"""A stand-in for IBM's service, kept in a folder so that it outlives the processes that use it.

Only the wire is replaced. Backends, jobs, exceptions, encoders and decoders are Runtime's own.
"""

import json
import os
import signal
import stat
import uuid
from pathlib import Path

from ibm_quantum_schemas.executor import version_2_0 as schema
from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit.transpiler.passes.synthesis.plugin import HighLevelSynthesisPluginManager
from qiskit.transpiler.preset_passmanagers.plugin import PassManagerStagePluginManager
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime import (
    IBMBackend,
    RuntimeDecoder,
    RuntimeEncoder,
    RuntimeJobNotFound,
    RuntimeJobV2,
)
from qiskit_ibm_runtime.api.exceptions import RequestsApiError
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit_ibm_runtime.quantum_program.converters.converters_2_0 import (
    CompressedTensorModel,
    quantum_program_from_2_0,
)
from qiskit_ibm_runtime.utils import validate_isa_circuits

import qiskit_junta as qj
from tests.measure.exact import lopsided

FAKE = FakeManilaV2()
# Import the plugins once, not in every forked process.
PassManagerStagePluginManager()
HighLevelSynthesisPluginManager()


class Service:
    """Both ``QiskitRuntimeService`` and its HTTP client.

    Args:
        state: The state in which new jobs start.
        event: Called before and after a job is created, and before a result is fetched.
        instances: Those of this account, the default first. Accounts share a folder, but see only
            the jobs of their own instances.
        lag: How many searches by tag find nothing before the lists catch up.
    """

    is_local = False
    retired = False

    def __init__(self, folder, state="Completed", event=lambda: None, instances="A", lag=0):
        self.folder, self.state, self.event, self.lag = Path(folder), state, event, lag
        self.folder.mkdir(exist_ok=True)
        self._instances = list(instances)
        self._opened = [self._instances[0]]

    def instances(self):
        return [{"crn": instance} for instance in self._instances]

    def active_instance(self):
        return self._opened[-1]

    def backend(self, name="ibm_standin", instance=None, **_):
        instance = instance or self._instances[0]
        if self.retired or instance not in self._instances:
            raise QiskitBackendNotFoundError("No backend matches the criteria.")
        self._opened.append(instance)
        mock = name.startswith("mock_")
        backend = IBMBackend(FAKE.configuration(), self, self, instance, is_mock=mock)
        backend.name, backend._properties, backend._target = name, FAKE.properties(), FAKE.target
        return backend

    def _run(self, program_id, options, inputs, **_):
        self.event()
        request = json.loads(json.dumps(inputs, cls=RuntimeEncoder), cls=RuntimeDecoder)
        job_id = f"{len(self.ids()):03}-{uuid.uuid4().hex[:8]}"
        backend = options.pop("backend")
        if isinstance(backend, str):  # Like Runtime's, whatever options["instance"] says.
            backend = self.backend(backend)
        job = {"options": options, "instance": backend._instance, "mock": backend.is_mock}
        job |= {"state": {"status": self.state}, "result": self.execute(request)}
        self._write(job_id, {**job, "rep_delay": request["options"]["rep_delay"]})
        self.event()
        return self.job(job_id)

    def execute(self, request):
        """What the Executor would answer."""
        program, _ = quantum_program_from_2_0(schema.ParamsModel.model_validate(request))
        [item] = program.items
        validate_isa_circuits([item.circuit], FAKE.target)
        bits = self.sample(item.circuit, item.circuit_arguments, program.shots)
        return schema.QuantumProgramResultModel(
            data=[{"results": {"junta": CompressedTensorModel.from_numpy(bits)}, "metadata": {}}],
            metadata={"chunk_timing": []},
            passthrough_data=program.passthrough_data,
            semantic_role=program._semantic_role,
        ).model_dump_json()

    def sample(self, circuit, angles, shots):
        """The (settings, shots, bits) outcomes of a noiseless device."""
        [result] = SamplerV2().run([(circuit, angles, shots)]).result()
        return result.data.junta.to_bool_array(order="little")

    def ids(self):
        return sorted(path.stem for path in self.folder.glob("*.json"))

    def job(self, job_id):
        """Like Runtime's, it searches only the instances that this service has opened."""
        if job_id not in self.ids() or self.job_get(job_id)["instance"] not in self._opened:
            raise RuntimeJobNotFound(f"Job not found: {job_id}")
        return RuntimeJobV2(None, self, job_id, "executor", self)

    def jobs(self, limit, job_tags, instance, include_mocks=False):
        self.lag -= 1
        if instance not in self._instances:
            return []
        self._opened.append(instance)
        jobs = {job_id: self.job_get(job_id) for job_id in reversed(self.ids())}
        return [
            self.job(job_id)
            for job_id, job in jobs.items()
            if self.lag < 0 and job["instance"] == instance and include_mocks >= job["mock"]
            if set(job_tags) <= set(job["options"]["job_tags"])
        ]

    def job_metadata(self, job_id):
        pending = {"status": "pending"}
        return {"usage": self.job_get(job_id).get("usage", pending)}

    def job_get(self, job_id):
        return json.loads((self.folder / f"{job_id}.json").read_text())

    def job_results(self, job_id):
        self.event()
        return self.job_get(job_id)["result"]

    def job_cancel(self, job_id):
        if self.job_get(job_id)["state"]["status"] not in ("Queued", "Running"):
            raise RequestsApiError("The job has finished.", 409)
        self.change(job_id, state={"status": "Cancelled"})

    def change(self, job_id, **fields):
        self._write(job_id, {**self.job_get(job_id), **fields})

    def _write(self, job_id, job):
        partial = self.folder / f"{job_id}.partial"
        partial.write_text(json.dumps(job))
        partial.replace(self.folder / f"{job_id}.json")


def submit(service, run_dir, chunks=2, **keywords):
    """A run of ten shots a chunk."""
    keywords = {"calibrate": False, "limits": qj.Limits(executions=10), **keywords}
    if "backend" not in keywords:
        keywords["backend"] = service.backend()
    return qj.submit_state(lopsided(), 10 * chunks, run_dir=run_dir, **keywords)


def work(folder, fatal_step=-1, chunks=2, start=None):
    """Submit and collect, but be killed at this step: a file half written, or a call to IBM."""
    steps = iter(range(10**6))

    def event(*_):
        if next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)

    os.fsync = lambda file: stat.S_ISDIR(os.fstat(file).st_mode) or event()
    if start is not None:
        start.wait()
    submit(Service(folder / "ibm", event=event), folder / "run", chunks).result()
