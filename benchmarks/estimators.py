"""The estimators: agreement with PennyLane, coverage, speed beside the peers, and plans."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import BitArray, DataBin
from qiskit.quantum_info import (
    DensityMatrix,
    Pauli,
    SparsePauliOp,
    random_density_matrix,
    random_statevector,
)

import qiskit_junta as qj
from benchmarks.common import best_time, report
from tests.experiments import Experiment, exact_variance, heisenberg, pure_shadow
from tests.reference import planted, planted_arrays

TRIALS = 1000


def random_labels(count, n, rng, weights=(1, 2, 3, 4)):
    table = np.full((count, n), "I")
    for row in table:
        weight = rng.choice(weights)
        row[rng.choice(n, weight, replace=False)] = rng.choice(list("XYZ"), weight)
    return ["".join(row) for row in table]


def to_pennylane(label):
    import pennylane as qml

    return qml.pauli.string_to_pauli_word(label[::-1])


def agreement():
    import pennylane as qml

    bases, bits = planted_arrays({(0, 1, 2, 3): random_statevector(16, seed=1)}, 6, 5003, 1)
    labels = random_labels(100, 6, np.random.default_rng(1))
    peer = qml.ClassicalShadow(bits.astype(np.int8), bases.astype(np.int8))
    for method, batches in (("paper", 1), ("median_of_means", 10)):
        ours = qj.expectation(qj.Shadow(bases, bits), labels, method=method, batches=batches)
        theirs = peer.expval([to_pennylane(label) for label in labels], k=batches)
        gap = abs(ours.value - theirs).max()
        report(f"Largest difference from PennyLane, {method}", gap, at_most=1e-12)


def coverage():
    target = random_statevector(8, seed=2)
    state = 0.7 * DensityMatrix(target) + 0.3 * random_density_matrix(8, seed=3)
    experiment = Experiment(state)
    energy = SparsePauliOp(["ZZI", "IZZ", "ZIZ", "XYI", "IYI", "IIX"], [1, 1, -0.5, 1, 2, 0.7])
    estimators = {
        "one Pauli": (lambda s: qj.expectation(s, "IYZ"), state.expectation_value(Pauli("IYZ"))),
        "a sum": (lambda s: qj.expectation(s, energy), state.expectation_value(energy)),
        "fidelity": (
            lambda s: qj.fidelity(s, target),
            state.expectation_value(DensityMatrix(target).data),
        ),
        "purity": (qj.purity, state.purity()),
    }
    setups = {
        "uniform": {"settings": 2000},
        "biased": {"settings": 4000, "plan": qj.biased_plan((0.2, 0.2, 0.6))},
        "100 shots a setting": {"settings": 400, "shots": 100},
        "5% readout error": {"settings": 10_000, "error": 0.05, "calibration_shots": 1000},
    }
    for setup, options in setups.items():
        covered = dict.fromkeys(estimators, 0)
        for seed in range(TRIALS):
            shadow = experiment.shadow(seed=seed, **options)
            for name, (estimator, truth) in estimators.items():
                low, high = estimator(shadow).interval()
                covered[name] += low <= truth.real <= high
        for name, count in covered.items():
            percent = 100 * count / TRIALS
            report(f"95% intervals cover, %: {name}, {setup}", percent, at_least=93, at_most=97.5)


def povm_toolbox_result(bases, bits):
    from povm_toolbox.library import ClassicalShadows
    from povm_toolbox.library.metadata import RPMMetadata
    from povm_toolbox.sampler import POVMPubResult

    povm = ClassicalShadows(bases.shape[1])
    keys = (bases.astype(int) + 1) % 3  # Its bases are Z, X, Y.
    data = {povm.classical_register_name: BitArray.from_bool_array(bits, order="little")}
    return POVMPubResult(DataBin(**data), RPMMetadata(povm, QuantumCircuit(povm.num_qubits), keys))


def speed():
    import pennylane as qml
    from povm_toolbox.post_processor import POVMPostProcessor

    bases, bits = planted_arrays({}, 100, 100_000, 4)
    labels = random_labels(10_000, 100, np.random.default_rng(4))
    ours, _ = best_time(lambda: qj.expectation(qj.Shadow(bases, bits), labels))
    report("10,000 Paulis, 100 qubits, 100,000 snapshots, from arrays, s", ours)
    exact = qj.expectation(qj.Shadow(bases, bits), labels[:10], method="paper").value

    peer = qml.ClassicalShadow(bits.astype(np.int8), bases.astype(np.int8))
    words = [to_pennylane(label) for label in labels[:10]]
    seconds, values = best_time(lambda: peer.expval(words), 1)
    np.testing.assert_allclose(values, exact, atol=1e-12)
    report("Times as fast as PennyLane (timed on 10 Paulis)", 1000 * seconds / ours, at_least=1000)

    processor = POVMPostProcessor(povm_toolbox_result(bases, bits))  # Its set-up is not counted.
    seconds, (value, _) = best_time(
        lambda: processor.get_expectation_value(SparsePauliOp(labels[0])), 1
    )
    np.testing.assert_allclose(value, exact[0], atol=1e-9)
    report("Times as fast as povm-toolbox (timed on 1 Pauli)", 1e4 * seconds / ours, at_least=1000)


def other_sizes():
    rng = np.random.default_rng(5)
    small, large = planted({}, 5, 1000), planted({}, 100, 100_000)
    wide = planted({}, 1000, 100_000)
    grouped = np.arange(1000).repeat(100)
    bases, bits = planted_arrays({}, 127, 100_000, 5)
    device = qj.Shadow(bases[grouped], bits, groups=grouped)
    hamiltonian = SparsePauliOp(random_labels(5000, 100, rng), rng.normal(size=5000))
    target = random_statevector(64, seed=5)
    for name, call in {
        "One Pauli, 1,000 snapshots": lambda: qj.expectation(small, "IIXYZ"),
        "A sum of 5,000 terms, 100,000 snapshots": lambda: qj.expectation(large, hamiltonian),
        "Purity of 6 qubits, 100,000 snapshots": lambda: qj.purity(large, range(6)),
        "Fidelity on 6 qubits, 100,000 snapshots": lambda: qj.fidelity(large, target, range(6)),
        "Correlations, 100 qubits, 100,000 snapshots": lambda: qj.correlations(large),
        "Correlations, 127 qubits, 1,000 settings of 100 shots": lambda: qj.correlations(device),
        "Correlations, 1,000 qubits, 100,000 snapshots": lambda: qj.correlations(wide),
        "Derandomized plan, 5,000 terms, 100,000 settings": lambda: qj.derandomized_plan(
            hamiltonian
        ).bases(100_000, 100),
    }.items():
        report(f"{name}, ms", 1000 * best_time(call, 2)[0])


def subsystems():
    state = random_statevector(2**8, seed=6)
    first, second = (
        pure_shadow(state, qj.uniform_plan().bases(100_000, 8, seed=seed), seed) for seed in (1, 2)
    )
    a, b = range(4), range(4, 8)
    for name, call in {
        "purity": lambda: qj.purity(first),
        "overlap": lambda: qj.overlap(first, second),
        "mutual_information": lambda: qj.mutual_information(first, a, b),
        "pt_moment of order 3": lambda: qj.pt_moment(first, a, b, 3),
    }.items():
        report(f"{name}, 8 qubits, 100,000 snapshots, s", best_time(call, 2)[0], at_most=1)


def plans(snapshots=9000):
    hamiltonian, ground = heisenberg(10)
    exact, reported = [], []
    for plan in (qj.uniform_plan(), qj.derandomized_plan(hamiltonian)):
        bases = plan.bases(snapshots, 10, seed=6)
        exact.append(exact_variance(hamiltonian, ground, bases))
        reported.append(qj.expectation(pure_shadow(ground, bases, 7), hamiltonian).std_error ** 2)
    for name, (uniform, planned) in (("exact variances", exact), ("error bars", reported)):
        name = f"Heisenberg energy: times fewer snapshots derandomized, by {name}"
        report(name, uniform / planned, at_least=2)


def main():
    agreement()
    coverage()
    speed()
    other_sizes()
    subsystems()
    plans()


if __name__ == "__main__":
    main()
