"""On every fake IBM backend: the quoted cost against IBM's formula, and the size of the jobs."""

from collections import Counter

from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit_ibm_runtime import SamplerOptions
from qiskit_ibm_runtime.executor_sampler.prepare import prepare
from qiskit_ibm_runtime.fake_provider import FakeProviderForBackendV2

import qiskit_junta as qj

from .common import report

# From IBM's guide to job limits.
INSTRUCTIONS = {"rz": 1, "delay": 1, "sx": 2, "x": 2, "measure": 10, "reset": 17, "barrier": 0}
TWO_QUBIT, INITIALISATION = 5, 50
OPTIONS = {
    "none": {},
    "decoupling": {"dynamical_decoupling": {"enable": True, "sequence_type": "XY4"}},
    "twirling": {"twirling": {"enable_gates": True}},
}


def circuit_for(backend):
    circuit = QuantumCircuit(min(backend.num_qubits, 3))
    for _ in range(10):
        circuit.h(0)
        for qubit in range(1, circuit.num_qubits):
            circuit.cx(qubit - 1, qubit)
    return circuit


def cost_over_formula(backend):
    """IBM's formula is 2 s a job, plus rep_delay and the circuit's length for each execution."""
    experiment = qj.state_experiment(circuit_for(backend), 200_000, backend=backend)
    cost, rep_delay = experiment.cost(), getattr(backend.configuration(), "default_rep_delay", None)
    pubs = experiment.pubs()
    calibration, template = next(pubs).circuit, next(p for p in pubs if p.shots == 1).circuit
    seconds = 2 * cost.jobs
    for circuit, shots in [(calibration, cost.calibration_shots), (template, cost.shots)]:
        try:
            each = rep_delay + circuit.estimate_duration(backend.target)
        except (TypeError, QiskitError):  # For a device that lists no pace, IBM's quick formula.
            each = 0.35e-3
        seconds += shots * each
    return cost.qpu_seconds / seconds


def instructions_sent(program):
    """The control instructions on the busiest qubit of one of Runtime's programs."""
    [item] = program.items
    counts = Counter()
    for step in item.circuit.data:
        for qubit in step.qubits:
            counts[qubit] += INSTRUCTIONS.get(step.name, TWO_QUBIT)
    return item.size() * (INITIALISATION + max(counts.values()))


def fullest_job(backend, options):
    """The largest share of a limit that a job takes, or ``None`` if the run is refused at once."""
    settings, shots = 10**5, 128
    keywords = {"backend": backend, "options": options, "shots_per_setting": shots}
    try:
        experiment = qj.state_experiment(
            circuit_for(backend), settings * shots, calibrate=False, **keywords
        )
        per_job = -(-settings // experiment.cost().jobs)
    except ValueError:
        return None
    template, angles, _ = next(experiment.pubs())
    program, _ = prepare(
        [(template, angles[:1], shots)], SamplerOptions(**options), backend=backend
    )
    limits = qj.Limits()
    executions = program.items[0].size() * program.shots / limits.executions
    return per_job * max(instructions_sent(program) / limits.instructions, executions)


def main():
    backends = FakeProviderForBackendV2().backends()
    ratios = {backend.name: cost_over_formula(backend) for backend in backends}
    report("fake backends", len(backends))
    report("cost over IBM's formula, least", min(ratios.values()), at_least=0.8)
    report("cost over IBM's formula, most", max(ratios.values()), at_most=1.2)
    for name, options in OPTIONS.items():
        shares = [fullest_job(backend, options) for backend in backends]
        sized = [share for share in shares if share is not None]
        report(f"options: {name}; backends that refuse them at once", len(shares) - len(sized))
        report(f"options: {name}; fullest job's share of a limit", max(sized), at_most=1)
