"""Everyday shadow work: energies beside the peers, the purity after a quench, and entropies."""

import itertools

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Pauli, partial_trace, random_statevector

import qiskit_junta as qj
from benchmarks.common import report
from benchmarks.estimators import povm_toolbox_result, to_pennylane
from tests.experiments import Experiment, heisenberg, pure_shadow
from tests.hamiltonians import ground_state, hydrogen_chain, ising, quench
from tests.reference import BRAS

# The Pauli values of each outcome's effect, in the order 2 * basis + bit.
_EFFECTS = np.array(
    [
        [(bra @ Pauli(p).to_matrix() @ bra.conj()).real / 6 for p in "IXYZ"]
        for bra in np.concatenate(BRAS)
    ]
)


def optimised_duals(shadow, hamiltonian):
    """What povm-toolbox's ``dual_from_empirical_frequencies`` gives, fast enough for many runs."""
    factors = []
    for codes in (2 * shadow.bases + shadow.bits).T:
        weighted = _EFFECTS / (np.bincount(codes, minlength=6) + 1)[:, None]
        factors.append(np.linalg.solve(_EFFECTS.T @ weighted, weighted.T)[:, codes])
    total = 0
    for label, coefficient in hamiltonian.to_list():
        rows = [factor["IXYZ".index(p)] for factor, p in zip(factors, label[::-1], strict=True)]
        total += coefficient.real * np.prod(rows, axis=0).mean()
    return total


def check_stand_ins():
    """The two formulas that stand in for the peers give the peers' own numbers."""
    import pennylane as qml
    from povm_toolbox.post_processor import POVMPostProcessor, dual_from_empirical_frequencies

    hamiltonian = hydrogen_chain()
    shadow = pure_shadow(ground_state(hamiltonian), qj.uniform_plan().bases(300, 8, seed=1), 1)
    processor = POVMPostProcessor(povm_toolbox_result(shadow.bases, shadow.bits.astype(bool)))
    processor.dual = dual_from_empirical_frequencies(processor)
    gap = processor.get_expectation_value(hamiltonian)[0] - optimised_duals(shadow, hamiltonian)
    report("Optimised duals: difference from povm-toolbox on H4", abs(gap), at_most=1e-9)
    terms = hamiltonian[hamiltonian.paulis.x.any(axis=1) | hamiltonian.paulis.z.any(axis=1)]
    words = [to_pennylane(label) for label in terms.paulis.to_labels()]
    theirs = terms.coeffs.real @ qml.ClassicalShadow(shadow.bits, shadow.bases).expval(words)
    gap = theirs - qj.expectation(shadow, terms, method="paper").value
    report("The paper's method: difference from PennyLane on H4", abs(gap), at_most=1e-9)


def energies(trials=200, snapshots=10_000):
    gains = []
    for name, hamiltonian in {
        "H4": hydrogen_chain(),
        "Heisenberg": heisenberg(8)[0],
        "Ising": ising(8, 1.0),
    }.items():
        state = ground_state(hamiltonian)
        experiment, truth = Experiment(state), state.expectation_value(hamiltonian).real
        rows = []
        for seed in range(trials):
            shadow = experiment.shadow(snapshots, seed)
            ours, paper = (qj.expectation(shadow, hamiltonian, method=m) for m in ("auto", "paper"))
            rows.append(
                [ours.value, paper.value, optimised_duals(shadow, hamiltonian), ours.std_error]
            )
        *values, bars = np.transpose(rows)
        errors = np.array(values) - truth
        ours, paper, duals = np.mean(errors**2, axis=1)
        gains.append(paper / ours)
        report(f"{name}: root mean square error", np.sqrt(ours))
        report(f"{name}: median bar", np.median(bars))
        report(
            f"{name}: 95% intervals cover, %",
            100 * np.mean(abs(errors[0]) < 1.96 * bars),
            at_least=93,
        )
        report(f"{name}: PennyLane's mean squared error over ours", paper / ours)
        report(
            f"{name}: that of povm-toolbox's optimised duals over ours", duals / ours, at_least=1
        )
    report("Times below PennyLane, geometric mean", np.exp(np.log(gains).mean()), at_least=2)


def purity_after_a_quench(trials=30):
    for time in (1, 3):
        state = quench(12, time)
        truth = partial_trace(state, range(8, 12)).purity().real
        estimates = []
        for seed in range(trials):
            shadow = pure_shadow(
                state, qj.uniform_plan().bases(500, 12, seed=seed).repeat(150, 0), seed
            )
            estimates.append(qj.purity(shadow, range(8)))
        values, bars = np.array([(e.value, e.std_error) for e in estimates]).T
        error, name = np.sqrt(np.mean((values - truth) ** 2)), f"Quench to time {time}"
        report(f"{name}: true purity of 8 qubits", truth)
        report(f"{name}: root mean square error", error, at_most=0.04)
        report(
            f"{name}: bar over that",
            np.sqrt(np.mean(bars**2)) / error,
            at_least=1 / 1.5,
            at_most=1.5,
        )
        whole = qj.purity(shadow)
        report(f"{name}: purity of all 12 qubits, with a bar of {whole.std_error:.2f}", whole.value)


def purity_of_few_large_paulis(trials=200):
    """Few settings can miss the Paulis that hold most of a stabilizer state's purity."""
    circuit = QuantumCircuit(8)
    circuit.h(0)
    circuit.cx(0, range(1, 8))
    for settings, twirl in itertools.product((100, 500), (False, True)):
        options = {"shots_per_setting": 60, "twirl": twirl, "calibrate": False}
        estimates = [
            qj.purity(qj.measure_state(circuit, 60 * settings, seed=seed, **options))
            for seed in range(trials)
        ]
        errors, bars = np.array([(e.value - 1, e.std_error) for e in estimates]).T
        name = f"GHZ of 8, {settings} settings, twirl={twirl}"
        report(f"{name}: root mean square error of the purity", np.sqrt(np.mean(errors**2)))
        report(f"{name}: 95% intervals cover", np.mean(abs(errors) < 1.96 * bars), at_least=0.92)


def entropies(trials=8):
    rng = np.random.default_rng(1)
    product = random_statevector(2, seed=rng)
    for _ in range(5):
        product = product.tensor(random_statevector(2, seed=rng))
    energies, vectors = np.linalg.eigh(heisenberg(6)[0].to_matrix())
    weights = np.exp(-energies / 2) / np.exp(-energies / 2).sum()
    thermal = DensityMatrix((vectors * weights) @ vectors.conj().T)
    for name, state, truth in (
        ("product", product, 0),
        ("thermal", thermal, -weights @ np.log2(weights)),
    ):
        experiment = Experiment(state)
        found = [
            qj.renyi_entropy(experiment.shadow(50_000, seed), alpha=1) for seed in range(trials)
        ]
        errors, bars = np.array([(e.value - truth, e.std_error) for e in found]).T
        report(
            f"Von Neumann entropy, 6-qubit {name} state: error in bits", np.sqrt(np.mean(errors**2))
        )
        report(f"Von Neumann entropy, 6-qubit {name} state: median bar", np.median(bars))


def main():
    check_stand_ins()
    energies()
    purity_after_a_quench()
    purity_of_few_large_paulis()
    entropies()


if __name__ == "__main__":
    main()
