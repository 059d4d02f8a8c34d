"""Circuit files, and telling circuits apart."""

import inspect
import io

import pytest
from qiskit import QuantumCircuit, qasm2, qasm3, qpy
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import Operator, Pauli, random_clifford, random_unitary

import qiskit_junta as qj
from qiskit_junta import load_circuit, measure_state, state_experiment
from qiskit_junta.measure.storing import digest
from tests.measure.exact import lopsided

HEADER = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'


@pytest.mark.parametrize("form", [qasm2, qasm3, qpy])
def test_every_form_loads_whatever_its_name(form, tmp_path):
    circuit = lopsided()
    circuit.sx(1)
    circuit.rzz(0.3, 0, 2)
    with (path := tmp_path / "circuit.txt").open("wb" if form is qpy else "w") as file:
        form.dump(circuit, file)
    assert Operator(load_circuit(path)).equiv(circuit)
    if form is not qpy:
        path.write_text("// Not OPENQASM 2\n" + path.read_text(), "utf-8-sig", newline="\r\n")
        assert Operator(load_circuit(path)).equiv(circuit)


def test_a_files_own_gate_wins_over_qiskits(tmp_path):
    (path := tmp_path / "c.qasm").write_text(
        HEADER + "gate sx a { x a; } gate g a { sx a; } qreg q[1]; g q;"
    )
    for direct in (True, False):
        shadow = measure_state(load_circuit(path), 100, direct=direct)
        assert shadow.bits[shadow.bases == 2].all()


@pytest.mark.parametrize("form", [qasm2, qasm3])
def test_a_native_gate_that_a_file_defines_stays_native(form, tmp_path):
    circuit = QuantumCircuit(2)
    circuit.ecr(1, 0)
    form.dump(circuit, (file := io.StringIO()))
    (path := tmp_path / "c.qasm").write_text(file.getvalue())
    assert state_experiment(load_circuit(path), 1).template.count_ops()["ecr"] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (HEADER.encode(), "declares no qubits"),
        (HEADER.encode() + b"qreg q[1];\nfoo q[0];", "OpenQASM 2: .*4,0: .*'foo'"),
        (b"OPENQASM 3;\nqubit q;\nx q q;", "OpenQASM 3: .*line 3"),
        (b"QISKIT\x0d\x02", "not valid QPY"),
        (b"\xff\xfeO\x00", "not valid UTF-8"),
    ],
)
def test_bad_files_are_named(content, message, tmp_path):
    (path := tmp_path / "bad").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        load_circuit(path)


def test_a_file_of_several_circuits_is_refused(tmp_path):
    with (path := tmp_path / "two.qpy").open("wb") as file:
        qpy.dump([lopsided(), lopsided()], file)
    with pytest.raises(ValueError, match="holds 2 circuits"):
        load_circuit(path)


def feedback(circuit, value):
    with circuit.if_test((circuit.clbits[0], value)):
        circuit.x(0)


@pytest.mark.parametrize(
    "add",
    [
        feedback,
        lambda circuit, i: circuit.cx(i, 1 - i),
        lambda circuit, i: circuit.cx(0, 1, ctrl_state=i),
        lambda circuit, i: circuit.unitary(random_unitary(2, seed=i), 0),
        lambda circuit, i: circuit.initialize([i, 1 - i], 0),
        lambda circuit, i: circuit.append(random_clifford(2, seed=i), [0, 1]),
        lambda circuit, i: circuit.append(PauliEvolutionGate(Pauli("XZ"[i]), 0.3), [0]),
    ],
)
def test_digest_depends_on_content_alone(add):
    circuits = [QuantumCircuit(2, 1) for _ in range(3)]
    for circuit, variant in zip(circuits, (0, 0, 1), strict=True):
        add(circuit, variant)
    assert digest(circuits[0]) == digest(circuits[1]) != digest(circuits[2])


@pytest.mark.parametrize("kind", ["state", "channel", "pairs"])
def test_the_three_calls_of_a_kind_take_the_same_arguments(kind):
    names = (f"measure_{kind}", f"submit_{kind}", f"{kind}_experiment")
    measure, submit, plan = (dict(inspect.signature(getattr(qj, n)).parameters) for n in names)
    assert measure == submit == plan | {"run_dir": measure["run_dir"]}
    with pytest.raises(TypeError, match=rf"measure_{kind}\(\) got an unexpected keyword"):
        getattr(qj, f"measure_{kind}")(QuantumCircuit(1), 1, shoots=1)
