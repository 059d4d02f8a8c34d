"""How to spend shots: how many on each setting, and how many on calibrating readout."""

import itertools

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, SparsePauliOp
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError

import qiskit_junta as qj

from .common import report

WIDTH, TRIALS = 6, 60


def device(error):
    """A simulator whose readout is wrong this often, three times as much for 1 as for 0."""
    noise = NoiseModel()
    up, down = error / 2, 3 * error / 2
    noise.add_all_qubit_readout_error(ReadoutError([[1 - up, up], [down, 1 - down]]))
    return AerSimulator(noise_model=noise)


def ghz():
    circuit = QuantumCircuit(WIDTH)
    circuit.h(0)
    circuit.cx(0, range(1, WIDTH))
    return circuit


def paulis(weight, letters="XYZ"):
    """Labels of this weight on neighbouring qubits."""
    return [
        ("".join(word) + "I" * start).rjust(WIDTH, "I")
        for start in range(WIDTH - weight + 1)
        for word in itertools.product(letters, repeat=weight)
    ]


def exact_state(mixed=()):
    start = np.ones(1)
    for qubit in range(WIDTH):
        start = np.kron([0.5, 0.5] if qubit in mixed else [1, 0], start)
    return DensityMatrix(np.diag(start)).evolve(ghz())


def errors(records, families, state):
    """The root mean square error of each family of Paulis."""
    labels = list(itertools.chain(*families))
    exact = [state.expectation_value(SparsePauliOp(label)).real for label in labels]
    squares = np.mean(
        [(qj.expectation(record, labels).value - exact) ** 2 for record in records], 0
    )
    ends = np.cumsum([len(family) for family in families])
    return [np.sqrt(part.mean()) for part in np.split(squares, ends[:-1])]


def shots_per_setting(mixed, total=25_600):
    """A mixed qubit, like a channel's input, is drawn once for all the shots of a setting."""
    keywords = {"backend": device(0.02), "calibrate": total // 8, "mixed": mixed}
    baseline = None
    for shots in (1, 4, 16, 64, 256):
        records = [
            qj.measure_state(ghz(), total, shots_per_setting=shots, seed=seed, **keywords)
            for seed in range(TRIALS // 3)
        ]
        [error] = errors(records, [paulis(2)], exact_state(mixed))
        baseline = baseline or error
        name = f"{len(mixed)} mixed, {total // shots:,} x {shots} shots"
        report(f"{name}: error of pairs over that of single shots", error / baseline)
        if not mixed:
            bars = [qj.expectation(record, paulis(2)).std_error for record in records]
            report(f"{name}: error bar of pairs over their error", np.mean(bars) / error)
            whole = [
                qj.learn_clusters(record).clusters == (tuple(range(WIDTH)),) for record in records
            ]
            report(f"{name}: share of runs that show the whole cluster", np.mean(whole))
            seen = [len(np.unique(record.bases[:, :4] @ [1, 3, 9, 27])) for record in records]
            report(f"{name}: share of weight-4 terms never measured", 1 - np.mean(seen) / 3**4)


def calibration_share(total=40_000):
    """The shots of the run and of its calibration add up to ``total``."""
    families = [paulis(2, "Z"), paulis(4, "Z"), paulis(2)]
    names = ["ZZ, which is 1", "ZZZZ, which is 1", "all pairs, mostly 0"]
    for part in (128, 32, 8, 2):
        calibration = total // (part + 1)
        keywords = {"backend": device(0.02), "calibrate": calibration}
        records = (
            qj.measure_state(ghz(), total - calibration, seed=seed, **keywords)
            for seed in range(TRIALS)
        )
        for name, error in zip(names, errors(records, families, exact_state()), strict=True):
            report(f"calibration of 1/{part} of the run: error of {name}", error)


def main():
    shots_per_setting(mixed=[])
    shots_per_setting(mixed=[1, 3, 5])
    calibration_share()
