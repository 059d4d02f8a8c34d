"""Learning a layer's noise: on ``fake_fez``, beside IBM's learner, and through to mitigation."""

import tempfile
import time
from contextlib import nullcontext

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Clifford, PauliLindbladMap, PauliList, SparsePauliOp
from qiskit_aer import AerSimulator

import qiskit_junta as qj
from benchmarks.common import in_new_process, report
from qiskit_junta.data.noise_record import Twirl
from tests.noise import cases
from tests.noise.exact import as_if_wide, worst_disagreement

WORKING = 0.01  # The most that a gate's stated error may be, for it to count as working.
FAR_RATE, FAR_ANGLE = 2e-4, 0.002


class Fez:
    """60 CZ gates on couplers drawn at random, broken ones included."""

    def __init__(self):
        from qiskit_ibm_runtime.fake_provider import FakeFez

        self.backend, rng = FakeFez(), np.random.default_rng(0)
        self.couplers = sorted({tuple(sorted(edge)) for edge in self.backend.coupling_map})
        self.layer, used, self.working = QuantumCircuit(156), set(), set(range(156))
        for pair in rng.permutation(self.couplers).tolist():
            if used.isdisjoint(pair) and len(used) < 120:
                self.layer.cz(*pair)
                used.update(pair)
                if self.backend.target["cz"][tuple(pair)].error > WORKING:
                    self.working -= set(pair)

    def far_pairs(self, count, rng):
        """Of qubits that are idle or in a working gate."""
        while True:
            drawn = rng.permutation(sorted(self.working))[: 2 * count].reshape(count, 2)
            pairs = [tuple(pair) for pair in np.sort(drawn).tolist()]
            if all(self.backend.coupling_map.distance(*pair) > 3 for pair in pairs):
                return pairs

    def angles(self, rng):
        planted = {("ZZ", pair): rng.uniform(0.001, 0.01) for pair in self.couplers}
        planted |= {("Z", (qubit,)): rng.uniform(-0.02, 0.02) for qubit in range(156)}
        return planted | {("ZZ", *self.far_pairs(1, rng)): FAR_ANGLE}

    def with_miscalibrated_pulses(self, rng):
        """Its noise, and every sx too long or too short by up to 0.03 rad."""
        from qiskit.circuit.library import RXGate
        from qiskit_aer.noise import coherent_unitary_error

        simulator = AerSimulator.from_backend(self.backend)
        for qubit in range(156):
            error = coherent_unitary_error(RXGate(rng.uniform(-0.03, 0.03)).to_matrix())
            simulator.options.noise_model.add_quantum_error(error, "sx", [qubit], warnings=False)
        return simulator

    def with_waits(self):
        """The layer with the waits that the device would have. ``from_backend`` has no clock."""
        layer, busy = self.layer.copy(), {q for step in self.layer.data for q in step.qubits}
        layer.delay(21, [qubit for qubit in layer.qubits if qubit not in busy])
        return layer


def timed(call, *arguments, **options):
    start = time.process_time()
    return call(*arguments, **options), time.process_time() - start


def learn_from(path):
    return timed(qj.learn_noise, qj.load_record(path))


def angles(kind, shots_per_setting=1, seed=1):
    fez, rng = Fez(), np.random.default_rng(seed)
    planted, simulator = fez.angles(rng), fez.with_miscalibrated_pulses(rng)
    options = {"kind": kind, "shots_per_setting": shots_per_setting, "backend": simulator}
    inject = cases.errors(156, planted)
    record, seconds = timed(
        qj.measure_noise, fez.with_waits(), 200_000, inject=inject, seed=seed, **options
    )
    print(f"Angles, kind={kind!r}, {shots_per_setting} a setting, depths {record.depths}")
    report("  CPU seconds to simulate 200,000 shots", seconds, at_most=60)
    with tempfile.NamedTemporaryFile() as file:
        record.save(file.name)
        (found, seconds), megabytes = in_new_process(learn_from, file.name)
    report("  CPU seconds to learn, in a new process", seconds, at_most=20)
    report("  its peak megabytes", megabytes, at_most=2048)
    near = [pair for pair in fez.couplers if fez.working.issuperset(pair)]
    errors = [found.angle("ZZ", pair) - planted["ZZ", pair] for pair in near]
    rms = np.sqrt(np.mean([error.value**2 for error in errors]))
    report(f"  rms error of ZZ on {len(near)} couplers, rad", rms, at_most=0.00025)
    report(
        "  95% intervals that cover, of all planted angles", cases.coverage(found.angle, planted)
    )
    named = cases.named(found.rotations)
    report("  the far ZZ of 0.002 is named", list(planted)[-1] in named, at_least=1)
    report("  false rotations", len(named - planted.keys()), at_most=0)
    return fez, inject, found, options


def correction():
    fez, inject, found, options = angles("both")
    inject = inject.compose(found.correction())
    again = qj.measure_noise(fez.with_waits(), 200_000, inject=inject, seed=2, **options)
    report("  rotations found", len(found.rotations))
    report("  and after the correction", len(qj.learn_noise(again).rotations), at_most=0)

    depths = [0, 64]
    assert depths[-1] not in found.depths
    device = {"inject": inject.compose(found.correction().inverse()), "backend": options["backend"]}
    for kind, twirled in (("stochastic", True), ("coherent", False)):
        given = {"shots": 25_000, "kind": kind, "depths": depths}
        records = [
            qj.measure_noise(fez.with_waits(), seed=3, **given, **device),
            qj.measure_noise(fez.layer, seed=4, inject=found.to_circuit(twirled=twirled), **given),
        ]
        for name, (real, twin) in cases.signals(records, depths[-1]).items():
            noise = rms_of((real - twin).std_error)
            print(f"  The twin at depth {depths[-1]}: {name}")
            report("    rms difference", rms_of((real - twin).value), at_most=1.5 * noise)
            report("    that which shot noise explains", noise)
            report("    rms difference from the ideal", rms_of(real.value - real.value.round()))


def rms_of(values):
    return float(np.sqrt(np.mean(np.square(values))))


def far_rates(shots_per_setting, seeds=range(20)):
    """Each seed has three other pairs."""
    fez, complete, named_in_all, false = Fez(), 0, 0, 0
    for seed in seeds:
        pairs = fez.far_pairs(3, np.random.default_rng(seed))
        planted = {("ZZ", pair): FAR_RATE for pair in pairs}
        record = qj.measure_noise(
            fez.layer,
            225_000,
            kind="stochastic",
            inject=cases.errors(156, rates=planted),
            backend="fake_fez",
            shots_per_setting=shots_per_setting,
            seed=seed,
        )
        named = cases.named(qj.learn_noise(record).rates)
        gates = {
            tuple(sorted(fez.layer.find_bit(q).index for q in s.qubits)) for s in fez.layer.data
        }
        print(f"  seed {seed}: not named {planted.keys() - named or None}", flush=True)
        complete += named >= planted.keys()
        named_in_all += len(named & planted.keys())
        false += sum(len(q) == 2 and q not in gates for _, q in named - planted.keys())
    print(f"Three far ZZ rates of {FAR_RATE:g}, {shots_per_setting} a setting, {len(seeds)} seeds")
    report("  seeds in which all three are named", complete, at_least=0.95 * len(seeds))
    report("  terms named", named_in_all)
    report("  false terms between blocks", false, at_most=0)


def line_of_four():
    """Two CZ gates, and rates on every qubit and coupler, at 0.005 of decay a copy."""
    from qiskit.providers.fake_provider import GenericBackendV2

    pairs, rng = [(0, 1), (1, 2), (2, 3)], np.random.default_rng(0)
    backend = GenericBackendV2(
        4,
        basis_gates=["cz", "sx", "x", "rz"],
        coupling_map=[[*pair[::way]] for pair in pairs for way in (1, -1)],
        noise_info=False,
    )
    rates = {(a, (qubit,)): rng.exponential(4e-4) for a in "XYZ" for qubit in range(4)}
    for pair, mean in zip(pairs, (2e-4, 3e-5, 2e-4), strict=True):
        rates |= {(a + b, pair): rng.exponential(mean) for a in "XYZ" for b in "XYZ"}
    return backend, cases.cz_layer(4), rates


def as_map(rates):
    return PauliLindbladMap.from_sparse_list([(*term, rate) for term, rate in rates.items()], 4)


def learnable_fidelities(noise, layer, terms):
    """For each term P, the geometric mean of the fidelities of P and of its image."""
    paulis = SparsePauliOp.from_sparse_list([(*term, 1) for term in terms], 4).paulis
    generators = PauliList(noise.generators().to_pauli_list())
    decays = [
        generators.anticommutes(pauli) @ noise.rates
        for each in (paulis, paulis.evolve(Clifford(layer)))
        for pauli in each
    ]
    return np.exp(-np.reshape(decays, (2, -1)).sum(axis=0))


def ibms_map(backend, layer, noise, seed):
    """``NoiseLearnerV3`` with its defaults, and the shots that it took."""
    from qiskit_ibm_runtime.executor_noise_learner.noise_learner_v3 import NoiseLearnerV3
    from qiskit_ibm_runtime.executor_noise_learner.prepare import prepare
    from samplomatic import InjectNoise, Tag, Twirl

    boxed = QuantumCircuit(4)
    with boxed.box([Twirl(), InjectNoise("layer"), Tag("layer")]):
        boxed.compose(layer, inplace=True)
    learner = NoiseLearnerV3(backend)
    learner.options.simulator.layer_noise_model = [(boxed.data[0], noise)]
    learner.options.simulator.seed_simulator = seed
    program, _ = prepare(boxed.data, learner.options, backend)
    shots = program.shots * sum(item.size() for item in program.items)
    return learner.run(boxed.data).result()[0].to_pauli_lindblad_map(), shots


def beside_ibm(their_seeds=3, our_seeds=20):
    backend, layer, rates = line_of_four()
    truth = learnable_fidelities(as_map(rates), layer, rates)
    theirs = [ibms_map(backend, layer, as_map(rates), seed) for seed in range(their_seeds)]
    shots, ours, covered = theirs[0][1], [], []
    options = {"kind": "stochastic", "inject": cases.errors(4, rates=rates)}
    for seed in range(our_seeds):
        simulator = AerSimulator.from_backend(backend)
        record = qj.measure_noise(
            layer, shots // 2, shots_per_setting=128, backend=simulator, seed=seed, **options
        )
        ours.append(found := qj.learn_noise(record))
        covered.append(cases.coverage(found.rate, cases.split_equally(rates, found)))
    their_error, our_error = (
        rms_of([learnable_fidelities(noise, layer, rates) - truth for noise in maps])
        for maps in ([noise for noise, _ in theirs], [f.to_pauli_lindblad_map() for f in ours])
    )
    print(f"Learnable fidelities on 4 qubits, 128 shots a setting, {their_seeds} runs of IBM's")
    report(f"  rms error of NoiseLearnerV3, {shots:,} shots", their_error)
    report(f"  rms error of learn_noise, {shots // 2:,} shots", our_error, at_most=their_error)
    report(
        "  share of its shots for the same error", (our_error / their_error) ** 2 / 2, at_most=0.5
    )
    report("  95% intervals that cover", np.mean(covered), at_least=0.93)


def mitigation():
    """The mean of XXXX after 8 layers on the plus state."""
    backend, layer, rates = line_of_four()
    rates = {term: 3 * rate for term, rate in rates.items()}
    record = qj.measure_noise(layer, 200_000, inject=cases.errors(4, rates=rates), seed=1)
    learned = qj.learn_noise(record).to_pauli_lindblad_map()
    raw, mitigated = (pec(backend, layer, as_map(rates), each) for each in (None, learned))
    print("IBM's PEC on 8 layers, where the ideal value is 1")
    report("  without mitigation", raw)
    report("  with the learned map", mitigated, at_least=0.97, at_most=1.03)


def pec(backend, layer, actual, learned):
    from qiskit_ibm_runtime import Executor
    from qiskit_mitigation import PEC
    from samplomatic import InjectNoise
    from samplomatic.utils import get_annotation

    circuit = QuantumCircuit(4)
    circuit.h(range(4))
    for _ in range(8):
        circuit.compose(layer, inplace=True)
        circuit.barrier()
    task, boxing = PEC(), {"add_tags": "unique_box"}
    boxes = task.find_unique_layers(circuit, boxing)
    [box] = [box for box in boxes if "cz" in box.operation.body.count_ops()]
    noise = PauliLindbladMap.identity(4) if learned is None else learned
    program = task.prepare(
        circuit,
        [SparsePauliOp("XXXX")],
        None,
        boxing,
        shots_per_randomization=8,
        num_randomizations=2000,
        noise_maps={get_annotation(box.operation, InjectNoise).ref: noise},
    )
    executor = Executor(backend)
    executor.options.simulator.layer_noise_model = [(box, actual)]
    result = task.postprocess(executor.run(program).result())
    return float(np.ravel(result.data.evs)[0])


def against_aer():
    """With errors of 2% to 4% a copy. A wide layer with the larger angles runs on Aer itself."""
    print("The direct simulation against Aer's density matrix, 8 copies on 3 qubits")
    for method, scale, context in (
        ("exact", 1, nullcontext),
        ("for wide layers", 0.25, as_if_wide),
    ):
        with context():
            worst = max(worst_disagreement("cz", twirl, 400, 400_000, scale) for twirl in Twirl)
        report(f"  {method}: worst z of 70 parities, angles to {0.08 * scale:g}", worst, at_most=4)


def main():
    angles("coherent")
    correction()
    for shots_per_setting in (1, 500):
        far_rates(shots_per_setting)
    beside_ibm()
    mitigation()
    against_aer()
