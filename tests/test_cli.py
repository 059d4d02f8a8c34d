import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from qiskit import QuantumCircuit, qasm2, qasm3, qpy

import qiskit_junta as qj
from qiskit_junta.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    circuit = QuantumCircuit(5)
    circuit.sx(1)
    circuit.cx(1, 3)
    circuit.measure_all()
    qasm2.dump(circuit, "two.qasm")
    Path("three.qasm").write_text(qasm3.dumps(circuit))
    with Path("circuit.qpy").open("wb") as file:
        qpy.dump(circuit, file)
    Path("counts.json").write_text('{"001": 260, "011": 250, "101": 240, "111": 250}')


@pytest.fixture
def run(capsys):
    def run(line):
        status, (out, err) = main(shlex.split(line)), capsys.readouterr()
        assert status == 0, err
        return json.loads(out) if "--json" in line else out

    return run


def test_the_demo_finds_what_it_planted(run):
    demo = run("demo --json")
    assert demo["qubits"] == demo["true_qubits"]
    assert demo["trace_distance"] < min(0.1, demo["error_bound"])
    assert "Truth  Learned" in run("demo -n 10 -k 2 --plot demo.png")
    assert Path("demo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("circuit", ["two.qasm", "three.qasm", "circuit.qpy"])
def test_measure_then_learn(run, circuit):
    run(f"measure {circuit} --mixed idle --seed 1 -o shadow.npz")
    Path("result.json").write_text(json.dumps(run("state shadow.npz -k 2 --delta 1e-5 --json")))
    state = qj.load_result("result.json")
    assert state.qubits == (1, 3)
    assert state.expectation("IXIYI") == pytest.approx(-1, abs=0.01)


def test_distribution_says_which_bit_order_it_used(run):
    assert run("distribution counts.json --json")["support"] == [0]
    text = run("distribution counts.json --bit-order left")
    assert "on bits 2," in text
    assert "bit 0 is leftmost" in " ".join(text.split())


def test_a_channel_from_a_circuit_or_from_its_record(run):
    ends = "--inputs 0-2,4 --outputs 3 --seed 1"
    run(f"measure two.qasm {ends} -o channel.npz")
    direct = run(f"channel two.qasm {ends} --delta 1e-5 --json")
    assert (direct["inputs"], direct["outputs"]) == ([1], [3])
    assert run("channel channel.npz --delta 1e-5 --json") == direct


def test_certify_pairs(run):
    run("measure two.qasm --pairs --snapshots 500 --seed 1 -o pairs.npz")
    assert run("certify pairs.npz -k 2 --epsilon 0.2 --json")["verdict"] == "far"


def test_plan(run):
    plan = run("plan state -n 20 -k 3 --epsilon 0.1 --json")
    assert plan["snapshots"] == qj.required_snapshots("state", 20, 3, 0.1)


def test_dry_run_submit_and_collect_on_a_fake_device(run):
    measure = "measure two.qasm --backend fake_manila --snapshots 200 --seed 1"
    assert run(f"{measure} --dry-run --json")["qpu_seconds"] > 0
    run(f"{measure} --no-wait --run-dir run")
    assert run("collect run --json")["state"] == "done"
    run("collect run -o shadow.npz")
    shadow = qj.load_shadow("shadow.npz")
    assert (len(shadow), shadow.calibration is not None) == (200, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("state missing.npz", "No such file"),
        ("state counts.json", "Use the distribution command"),
        ("state two.qasm", "measure command"),
        ("state .", "collect command"),
        ("distribution counts.json -k 4", "only 3 bits"),
        ("distribution counts.json --plot picture.docx", "png"),
        ("distribution hex.json", "Pass --num-bits."),
        ("measure counts.json -o out.npz", "not valid OpenQASM"),
        ("measure two.qasm --qubits 9 -o out.npz", "out of range"),
        ("measure two.qasm --inputs 0 -o out.npz", "--outputs"),
        ("measure two.qasm -o nowhere/out.npz", "folder does not exist"),
        ("measure two.qasm -o counts.json", "--force"),
        ("measure two.qasm", "-o FILE"),
        ("channel two.qasm", "--inputs"),
        ("collect nowhere", "nowhere"),
        ("plan -n 3 -k 2 --epsilon 7", "epsilon"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(capsys, line, message):
    Path("hex.json").write_text('{"0x1": 5}')
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(line.split()) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_bad_option_is_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["measure", "two.qasm", "--qubits", "3-1"])
    assert capsys.readouterr().err.count("\n") == 1


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "qiskit_junta", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "qiskit_junta.cli" in loaded
    assert not loaded & {"qiskit", "qiskit_aer", "numba", "numpy"}


def test_openqasm_3_on_physical_qubits(run):
    Path("placed.qasm").write_text('OPENQASM 3.0; include "stdgates.inc"; sx $3; cx $3, $4;')
    run("measure placed.qasm --mixed idle --seed 1 -o shadow.npz")
    assert run("state shadow.npz --delta 1e-5 --json")["qubits"] == [3, 4]
    assert run("measure placed.qasm --backend FakeManilaV2 --dry-run --json")["shots"] == 20_000


def test_idle_qubits_are_explained_even_when_k_covers_them(run):
    run("measure two.qasm --seed 1 -o shadow.npz")
    assert "qubits 0, 2, 4 idle" in run("state shadow.npz").splitlines()[1]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('{"5": 50, "7": 50, "4": 50, "6": 50}', "--num-bits 3"),
        (",0\n101,50\n111,50\n100,50\n110,50\n", ""),
    ],
    ids=["integer outcomes", "pandas Series"],
)
def test_other_ways_to_save_counts(run, text, options):
    Path("saved.txt").write_text(text)
    found = run(f"distribution saved.txt {options} --json")
    assert (found["support"], found["probabilities"]) == ([2], pytest.approx([0, 1], abs=0.02))
