"""The scan beside NumPy/BLAS and PennyLane, and against the machine's popcount rate."""

import math
import tempfile

import numpy as np
from numba import njit

import qiskit_junta as qj
from benchmarks.common import best_time, in_new_process, report
from qiskit_junta.common.parallel import num_threads, thread_map
from qiskit_junta.common.planes import zeros
from qiskit_junta.kernels.popcount import popcount
from qiskit_junta.paulis.table import QUBITS
from qiskit_junta.search.families import Family, Part
from qiskit_junta.search.sweep import Sweeper
from tests.reference import pauli_state, planted_arrays

SNAPSHOTS = 100_000


def arrays(qubits):
    return planted_arrays({(7, 20, 53): pauli_state("XYZ", 0.8)}, qubits, SNAPSHOTS, seed=1)


def paulis(qubits, weight):
    return math.comb(qubits, weight) * 3**weight


def time_scan(qubits, weight):
    """From the user's arrays to the spectrum, so validation and packing count."""
    bases, bits = arrays(qubits)
    seconds, spectrum = best_time(lambda: qj.scan(qj.Shadow(bases, bits), weight), 7)
    assert spectrum[0][:2] == ("ZYX", (7, 20, 53))
    return seconds


def time_sweep(qubits, weight):
    """The same with every match counted, as the learners' bounds need."""
    bases, bits = arrays(qubits)
    family = Family((Part(range(qubits), weight),), QUBITS)
    exponent = math.log(200 * family.size)
    return best_time(lambda: list(Sweeper(qj.Shadow(bases, bits)).sweep(family, exponent)), 7)[0]


def blas_sums(signs, letters):
    """The largest signed sum of weight 3. ``signs`` has ``letters`` float32 columns a qubit."""
    largest = 0
    for column in range(signs.shape[1] - 2 * letters):
        later = signs[:, (column // letters + 1) * letters :]
        plus, minus = later[signs[:, column] > 0], later[signs[:, column] < 0]
        largest = max(largest, abs(np.triu(plus.T @ plus - minus.T @ minus, 1)).max())
    return largest


def time_blas(qubits):
    bases, bits = arrays(qubits)

    def run():
        signs = (bases[:, :, None] == range(3)) * (1 - 2 * bits[:, :, None].astype(np.float32))
        return blas_sums(signs.reshape(SNAPSHOTS, -1), 3)

    return best_time(run, 2)[0]


def time_pennylane(qubits, subset=10):
    import pennylane as qml

    bases, bits = arrays(qubits)
    shadow = qml.ClassicalShadow(bits.astype(int), bases.astype(int))
    terms = [qml.Z(i) @ qml.Y(20) @ qml.X(53) for i in range(subset)]
    return best_time(lambda: shadow.expval(terms), 2)[0] / subset * paulis(qubits, 3)


@njit(nogil=True)
def _count(words, repeats):
    """Nothing but loads from L1, popcounts and adds, with an XOR so that none is hoisted."""
    a = b = c = d = 0
    for repeat in range(repeats):
        salt = np.uint64(repeat)
        for w in range(len(words)):
            a += popcount(words[w] ^ salt)
            b += popcount(words[w] & salt)
            c += popcount(words[w] | salt)
            d += popcount(words[w] + salt)
    return a + b + c + d


def popcount_peak():
    words, repeats, threads = zeros(1, 1, 2**17)[0, 0], 200_000, num_threads()
    seconds = best_time(lambda: list(thread_map(lambda _: _count(words, repeats), range(threads))))[
        0
    ]
    return 4 * len(words) * repeats * threads / seconds


def main():
    ours, megabytes = in_new_process(time_scan, 100, 3)
    blas = time_blas(100)
    report("weight 3, 100 qubits: seconds", ours)
    report("  peak megabytes", megabytes, at_most=500)
    report("  NumPy/BLAS baseline, seconds", blas)
    report("  times the baseline", blas / ours, at_least=40)
    report("  times PennyLane (extrapolated from 10 Paulis)", time_pennylane(100) / ours)
    alone = in_new_process(time_scan, 100, 3, NUMBA_NUM_THREADS="1")[0]
    pair = in_new_process(time_scan, 100, 3, NUMBA_NUM_THREADS="2")[0]
    report("  two threads over one", alone / pair, at_least=1.7)
    counted = math.comb(100, 3) * 13 * SNAPSHOTS / 64
    report("  share of the measured popcount peak", counted / time_sweep(100, 3) / popcount_peak())
    with tempfile.TemporaryDirectory() as cache:
        target = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": cache}
        held = in_new_process(time_blas, 100, OPENBLAS_CORETYPE="Haswell")[0]
        plain = in_new_process(time_scan, 100, 3, **target)[0]
        report("  with AVX2 alone: seconds", plain)
        report("    times the baseline, held to AVX2 too", held / plain, at_least=21)
        rarest = in_new_process(time_sweep, 100, 3, **target)[0]
        report("    the same for a learner's sweep, which finds the rarest Pauli", held / rarest)
        target["NUMBA_CPU_NAME"] = "generic"
        plain = in_new_process(time_scan, 100, 3, **target)[0]
        report("  times that baseline, compiled for a generic processor", held / plain)

    deep = time_scan(60, 4)
    report("weight 4, 60 qubits: seconds", deep)
    rate = paulis(60, 4) / deep / (paulis(100, 3) / blas)
    report("  Paulis a second, over the baseline's at weight 3", rate, at_least=50)

    bits = arrays(500)[1]
    seconds = best_time(lambda: qj.scan(qj.Samples(bits), 3))[0]
    baseline = best_time(lambda: blas_sums(1 - 2 * bits.astype(np.float32), 1), 1)[0]
    report("weight 3, 500 bits: seconds", seconds)
    report("  times the same sums through NumPy/BLAS", baseline / seconds, at_least=10)


if __name__ == "__main__":
    main()
