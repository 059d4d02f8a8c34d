"""Stand-ins for other providers' backends. Each has the limits and the answers of its model."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
from qiskit.circuit import Measure, Parameter
from qiskit.circuit.library import RGate, RXXGate, RZGate
from qiskit.providers import BackendV2, Options
from qiskit.quantum_info import Statevector
from qiskit.result import Result
from qiskit.transpiler import PassManager, Target, TransformationPass, passes


class Provider(BackendV2):
    """Four noiseless ions, which answer with counts in binary. ``jobs`` holds what was paid for."""

    max_circuits = None

    def __init__(self):
        super().__init__(name=type(self).__name__)
        self.jobs, self.rng, self._target = [], np.random.default_rng(0), Target(num_qubits=4)
        a, b = Parameter("a"), Parameter("b")
        for gate in RZGate(a), RGate(a, b), RXXGate(a), Measure():
            self._target.add_instruction(gate)

    @property
    def target(self):
        return self._target

    @classmethod
    def _default_options(cls):
        return Options()

    def run(self, circuits, shots, memory=False, **_):
        self.check(circuits, shots)
        self.jobs.append((circuits, shots))
        data = [self.answer(circuit, self.sample(circuit, shots), memory) for circuit in circuits]
        results = [{"shots": shots, "success": True, "data": each} for each in data]
        result = Result.from_dict({"results": results, "success": True})
        return SimpleNamespace(result=lambda: result)

    def check(self, circuits, shots):
        assert len(circuits) <= (self.max_circuits or np.inf)

    def sample(self, circuit, shots):
        """For each shot, the value of each classical bit that is written."""
        source = {
            circuit.find_bit(step.clbits[0]).index: circuit.find_bit(step.qubits[0]).index
            for step in circuit.get_instructions("measure")
        }
        chances = Statevector(circuit.remove_final_measurements(inplace=False)).probabilities()
        drawn = self.rng.choice(len(chances), shots, p=chances)
        return [{bit: state >> qubit & 1 for bit, qubit in source.items()} for state in drawn]

    def answer(self, circuit, shots, memory):
        return {"counts": Counter(sorted(padded(shot, circuit) for shot in shots))}


def padded(shot, circuit):
    return "".join(str(shot.get(bit, 0)) for bit in reversed(range(circuit.num_clbits)))


def written(shot):
    return "".join(str(shot[bit]) for bit in sorted(shot, reverse=True))


class IonQ(Provider):
    """Binary counts, and binary memory only if asked."""

    @classmethod
    def _default_options(cls):
        return Options(shots=1024, memory=False, sampler_seed=None, noise_model="aria-1")

    def answer(self, circuit, shots, memory):
        texts = [padded(shot, circuit) for shot in shots]
        return {"counts": Counter(texts), "memory": texts if memory else None}


class IQM(Provider):
    """Binary memory, without the registers that nothing writes."""

    def answer(self, circuit, shots, memory):
        return {"counts": Counter(map(written, shots)), "memory": list(map(written, shots))}


class Braket(Provider):
    """Hexadecimal memory of the measured qubits alone, and limits that ``max_circuits`` omits."""

    def __init__(self, program_sets=True, shots=(1, 1000)):
        super().__init__()
        self.sets = SimpleNamespace(maximumExecutables=100, maximumTotalShots=1500)
        action = {"braket.ir.openqasm.program_set": self.sets} if program_sets else {}
        self.properties = SimpleNamespace(action=action, service=SimpleNamespace(shotsRange=shots))
        self._device = SimpleNamespace(properties=self.properties)

    def check(self, circuits, shots):
        least, most = self.properties.service.shotsRange
        assert least <= shots <= most
        if self.properties.action:
            assert len(circuits) <= 100 and len(circuits) * shots <= 1500

    def answer(self, circuit, shots, memory):
        texts = list(map(written, shots))
        return {"counts": Counter(texts), "memory": [hex(int(text, 2)) for text in texts]}


class AQT(Provider):
    """Hexadecimal counts, narrow ranges of angles, and a transpiler stage that keeps to them."""

    max_circuits, MAX_SHOTS = 50, 2000

    def get_scheduling_stage_plugin(self):
        return "aqt"

    def check(self, circuits, shots):
        super().check(circuits, shots)
        assert shots <= self.MAX_SHOTS
        for circuit in circuits:
            names = [step.name for step in circuit.data]
            assert set(names[names.index("measure") :]) == {"measure"}
            for step in circuit.get_instructions("r"):
                theta, phi = step.params
                assert 0 <= theta <= np.pi and 0 <= phi <= 2 * np.pi

    def answer(self, circuit, shots, memory):
        return {"counts": Counter(hex(int(padded(shot, circuit), 2)) for shot in shots)}


class PositiveAngles(TransformationPass):
    def run(self, dag):
        for node in dag.named_nodes("rx"):
            [theta] = node.op.params
            dag.substitute_node(node, RGate(abs(theta), np.pi * (theta < 0)))
        return dag


def aqt_stage():
    """Like AQT's, it merges neighbouring one-qubit gates."""
    return PassManager([passes.Optimize1qGatesDecomposition(["rx", "rz"]), PositiveAngles()])
