"""A stand-in for IBM's service, kept in a folder so that it outlives the processes that use it.

Only the wire is replaced. Backends, jobs, exceptions, encoders and decoders are Runtime's own.
"""

import json
import os
import signal
import uuid
from pathlib import Path

from ibm_quantum_schemas.executor import version_2_0 as schema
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
    """Both ``QiskitRuntimeService`` and its HTTP client. New jobs start in ``state``."""

    is_local = False

    def __init__(self, folder, state="Completed", event=lambda: None):
        self.folder, self.state, self.event = Path(folder), state, event
        self.folder.mkdir(exist_ok=True)

    def backend(self, name="ibm_standin"):
        backend = IBMBackend(FAKE.configuration(), self, self)
        backend.name, backend._properties, backend._target = name, FAKE.properties(), FAKE.target
        return backend

    def _run(self, program_id, options, inputs, **_):
        self.event()
        request = json.loads(json.dumps(inputs, cls=RuntimeEncoder), cls=RuntimeDecoder)
        job_id = f"{len(self.ids()):03}-{uuid.uuid4().hex[:8]}"
        job = {"options": options, "state": {"status": self.state}, "result": execute(request)}
        self._write(job_id, {**job, "rep_delay": request["options"]["rep_delay"]})
        self.event()
        return self.job(job_id)

    def ids(self):
        return sorted(path.stem for path in self.folder.glob("*.json"))

    def job(self, job_id):
        if job_id not in self.ids():
            raise RuntimeJobNotFound(f"Job not found: {job_id}")
        return RuntimeJobV2(None, self, job_id, "executor", self)

    def jobs(self, job_tags, instance):
        tags = {job_id: self.job_get(job_id)["options"]["job_tags"] for job_id in self.ids()}
        return [self.job(job_id) for job_id in tags if set(job_tags) <= set(tags[job_id])]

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


def execute(request):
    """What the Executor would answer on a noiseless device."""
    program, _ = quantum_program_from_2_0(schema.ParamsModel.model_validate(request))
    [item] = program.items
    validate_isa_circuits([item.circuit], FAKE.target)
    [result] = SamplerV2().run([(item.circuit, item.circuit_arguments, program.shots)]).result()
    results = {
        name: CompressedTensorModel.from_numpy(bits.to_bool_array(order="little"))
        for name, bits in result.data.items()
    }
    return schema.QuantumProgramResultModel(
        data=[{"results": results, "metadata": {}}],
        metadata={"chunk_timing": []},
        passthrough_data=program.passthrough_data,
        semantic_role=program._semantic_role,
    ).model_dump_json()


def submit(service, run_dir, chunks=2, **keywords):
    """A run of ten shots a chunk."""
    keywords = {"calibrate": False, "limits": qj.Limits(executions=10), **keywords}
    backend = service.backend()
    return qj.submit_state(lopsided(), 10 * chunks, backend=backend, run_dir=run_dir, **keywords)


def work(folder, fatal_step=-1, chunks=2, start=None):
    """Submit and collect, but be killed at this step: a file half written, or a call to IBM."""
    steps = iter(range(10**6))

    def event(*_):
        if next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)

    os.fsync = event
    if start is not None:
        start.wait()
    submit(Service(folder / "ibm", event=event), folder / "run", chunks).result()
