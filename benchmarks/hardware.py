"""Planning a device-wide run, and what readout calibration gains."""

import json
import tempfile
import time
from types import SimpleNamespace

import numpy as np
from qiskit.quantum_info import DensityMatrix

import qiskit_junta as qj
from benchmarks.common import in_new_process, report
from tests.measure.exact import bell, biased_readout
from tests.reference import trace_distance


def wide_register():
    return bell(156, (3, 80)), [qubit for qubit in range(156) if qubit not in (3, 80)]


def submit_to_a_wide_device():
    """Everything up to the wire, for 100,000 settings. Mixed qubits double the angles."""
    from qiskit_ibm_runtime import IBMBackend, RuntimeEncoder
    from qiskit_ibm_runtime.fake_provider import FakeFez

    sizes = []

    def send(inputs, **_):
        sizes.append(len(json.dumps(inputs, cls=RuntimeEncoder)))
        return SimpleNamespace(job_id=lambda: str(len(sizes)))

    fake = FakeFez()
    service = SimpleNamespace(is_local=False, _run=send, backend=lambda _: backend)
    service.active_instance = lambda: "stand-in"
    backend = IBMBackend(fake.configuration(), service, None, "stand-in")
    backend._properties, backend._target = fake.properties(), fake.target
    circuit, mixed = wide_register()
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        qj.submit_state(circuit, 100_000, mixed=mixed, backend=backend, seed=1, run_dir=folder)
    return sizes, time.perf_counter() - start


def calibration_gain(trials=11):
    circuit, mixed = bell(12, (3, 8)), [qubit for qubit in range(12) if qubit not in (3, 8)]
    gains, right = [], 0
    for seed in range(trials):
        shadow = qj.measure_state(
            circuit, 100_000, mixed=mixed, backend=biased_readout(), seed=seed
        )
        states = [qj.learn_junta_state(record) for record in (shadow, shadow.raw)]
        right += states[0].qubits == (3, 8)
        calibrated, raw = (trace_distance(s.density_matrix, DensityMatrix(bell())) for s in states)
        gains.append(raw / calibrated)
    report(
        "Biased readout: share of runs with exactly the true support", right / trials, at_least=1
    )
    report("Bell pair, raw error / calibrated error: median", np.median(gains), at_least=3)
    report("Bell pair, raw error / calibrated error: worst", min(gains), at_least=3)


def main():
    (sizes, seconds), peak = in_new_process(submit_to_a_wide_device)
    report("156 qubits, 100,000 settings: jobs", len(sizes))
    report("  largest request, MB", max(sizes) / 1e6, at_most=64)
    report("  seconds to plan, store and encode", seconds)
    report("  peak memory, MB", peak, at_most=1000)
    calibration_gain()


if __name__ == "__main__":
    main()
