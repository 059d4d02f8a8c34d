"""What IBM would charge and refuse, and readout that drifts through a long run."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import RZZGate
from qiskit.quantum_info import DensityMatrix
from qiskit_ibm_runtime import SamplerOptions, fake_provider
from qiskit_ibm_runtime.executor_sampler.prepare import prepare

import qiskit_junta as qj
from benchmarks.costs import cost_over_formula, instructions_sent
from tests.measure.exact import bell, lopsided
from tests.measure.service import FAKE, Service
from tests.reference import trace_distance

DECOUPLING = {"dynamical_decoupling": {"enable": True, "sequence_type": "XY4"}}
TWIRLING = {"twirling": {"enable_gates": True}}


def test_cost_follows_the_devices_rep_delay():
    cost = qj.state_experiment(bell(), 200_000, backend="fake_miami").cost()
    assert cost.qpu_seconds == pytest.approx(4e-3 * 225_000, rel=0.02)
    assert "At least 9" in str(cost)


@pytest.mark.parametrize("backend", [FAKE, fake_provider.FakeArmonkV2()])
def test_cost_is_that_of_ibms_formula(backend):
    assert cost_over_formula(backend) == pytest.approx(1, abs=0.2)


def test_cost_and_jobs_follow_the_users_options():
    def cost(**keywords):
        return qj.state_experiment(bell(), 10**6, backend=FAKE, calibrate=False, **keywords).cost()

    slow = cost(options={"execution": {"rep_delay": 5e-4}})
    assert slow.qpu_seconds == pytest.approx(cost().qpu_seconds + 10**6 * (5e-4 - 2.5e-4))
    short = cost(options={"max_execution_time": 30})
    assert 10 < short.qpu_seconds / short.jobs < 30
    loaded = cost(limits=qj.Limits(seconds_per_setting=1e-3))
    assert loaded.qpu_seconds == pytest.approx(cost().qpu_seconds + 1000)


@pytest.mark.parametrize("options", [DECOUPLING, TWIRLING, DECOUPLING | TWIRLING])
def test_no_job_passes_a_limit_once_runtime_has_expanded_it(options, tmp_path):
    circuit, limit = lopsided().repeat(4), 10**6
    keywords = {"backend": Service(tmp_path).backend(), "options": options, "calibrate": False}
    keywords |= {"shots_per_setting": 640, "limits": qj.Limits(instructions=limit)}
    pub = next(qj.state_experiment(circuit, 640 * 20_000, **keywords).pubs())
    program, _ = prepare([pub], SamplerOptions(**options), backend=FAKE)
    assert 0.8 * limit < instructions_sent(program) <= limit


def dynamic():
    circuit = QuantumCircuit(2, 1)
    circuit.h(0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(1)
    return circuit


def fractional():
    circuit = QuantumCircuit(2)
    circuit.rzz(0.3, 0, 1)
    return circuit


@pytest.mark.parametrize(
    ("circuit", "options", "message"),
    [
        (dynamic(), DECOUPLING, "Runtime would refuse"),
        (dynamic(), TWIRLING, "Runtime would refuse"),
        (fractional(), TWIRLING, "Runtime would refuse"),
        (bell(), {"environment": {"job_tags": list("abcdefg")}}, "holds 7 tags"),
        (bell(), {"execution": {"rep_delay": 1.0}}, "takes 0 to 0.0005 s"),
        (bell(), {"max_execution_time": 1}, "limit of 1 seconds"),
        (
            bell(),
            {"twirling": {"enable_gates": True, "num_randomizations": 64}},
            "64,000 in all, or at least 16 s",
        ),
    ],
)
def test_what_runtime_would_refuse_is_refused_before_any_job(circuit, options, message, tmp_path):
    service = Service(tmp_path / "ibm")
    backend = service.backend()
    backend._target = fake_provider.FakeManilaV2().target
    backend.target.add_instruction(RZZGate(Parameter("a")), dict.fromkeys(FAKE.target["cx"]))
    with pytest.raises(ValueError, match=message):
        qj.submit_state(circuit, 1000, backend=backend, options=options, run_dir=tmp_path / "run")
    assert not service.ids()
    assert not (tmp_path / "run").exists()


class Drifting(Service):
    """Qubits in 0, whose readout error rises from 2% to 4% as the run's shots are taken."""

    def __init__(self, folder, shots, seed):
        super().__init__(folder)
        self.total, self.taken, self.rng = shots, 0, np.random.default_rng(seed)

    def sample(self, circuit, angles, shots):
        shape = (len(angles), shots, circuit.num_clbits)
        # After rz(a), sx, rz(b), sx, a qubit that was in 0 reads 1 with chance cos(b / 2)^2.
        bits = self.rng.random(shape) < np.cos(angles[:, None, 1::2] / 2) ** 2
        clock = self.taken + np.arange(len(angles) * shots).reshape(-1, shots, 1)
        self.taken += clock.size
        return bits ^ (self.rng.random(shape) < 0.02 + 0.02 * clock / self.total)


def test_the_bound_holds_when_readout_drifts(tmp_path):
    service = Drifting(tmp_path / "ibm", 1_125_000, seed=1)
    keywords = {"backend": service.backend(), "run_dir": tmp_path / "run", "seed": 1}
    shadow = qj.measure_state(QuantumCircuit(2), 10**6, **keywords)
    calibration = shadow.calibration
    assert (abs(calibration.factors - 0.94) < 5 * calibration.shot_noise).all()
    assert min(calibration.drift) > 0.01
    model = qj.learn_junta_state(shadow, k=2)
    error = trace_distance(model.density_matrix, DensityMatrix.from_label("00"))
    assert error < min(model.error_bound, 0.01)
