"""The peak memory of ``correlations`` at its limit."""

import numpy as np

import qiskit_junta as qj
from benchmarks.common import in_new_process, report


def count_correlations(num_qubits):
    rng, shape = np.random.default_rng(1), (2000, num_qubits)
    bases, bits = (rng.integers(choices, size=shape, dtype=np.uint8) for choices in (3, 2))
    return len(qj.correlations(qj.Shadow(bases, bits)))


def main(num_qubits=3000):
    count, megabytes = in_new_process(count_correlations, num_qubits)
    report(f"{count:,} correlations of {num_qubits:,} qubits, MB", megabytes, at_most=2000)


if __name__ == "__main__":
    main()
