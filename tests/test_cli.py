import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm2, qasm3, qpy

import qiskit_junta as qj
from qiskit_junta.cli import main
from qiskit_junta.common.parallel import progress_bar
from tests.data.forms import strings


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


def test_force_replaces_a_picture(run):
    Path("old.svg").write_text("old")
    run("distribution counts.json --plot old.svg --force")
    assert "<svg" in Path("old.svg").read_text()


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


def test_one_output_of_a_saved_channel(run):
    run("measure two.qasm --inputs 1,3 --outputs 1,3,4 --seed 1 -o channel.npz")
    found = run("channel channel.npz --outputs 3 --delta 1e-5 --json")
    assert (found["inputs"], found["outputs"]) == ([1, 3], [3])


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
        (
            "distribution counts.json --plot old.png",
            "old.png exists. Give another name, or --force",
        ),
        ("distribution counts.json --delta 2", "--delta must lie"),
        ("distribution ones.txt", "Pass --form=bits or --form=signs."),
        ("distribution both.txt", "--columns=bitstring or --columns=bitstring,count"),
        ("distribution key.json", "'key=' is not a bitstring"),
        ("clusters counts.json --seed 1", "--seed does not apply"),
        ("clusters two.qasm --pub 1", "--pub does not apply"),
        ("clusters counts.json --coupling-map fake_manila", "Give --plot"),
        ("clusters counts.json --plot new.png --coupling-map hex.json", "no list of pairs"),
        ("measure two.qasm --plan tailored -o out.npz", "for a channel"),
        ("layer counts.json", "Expected a ChannelShadow"),
        ("compare counts.json", "Give the ideal circuit"),
        ("merge counts.json counts.json -o out.npz", "count twice"),
        ("merge counts.json", "-o FILE"),
        ("estimate counts.json", "Give observables"),
        ("estimate counts.json ZZ", "list its qubits with --qubits."),
        ("plan -n 3 -k 2 --epsilon 7", "epsilon"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(capsys, line, message):
    Path("hex.json").write_text('{"0x1": 5}')
    Path("key.json").write_text('{"01": 5, "key=": 1}')
    Path("ones.txt").write_text("1 1\n1 1\n")
    Path("both.txt").write_text("01 11\n10 10\n")
    Path("old.png").write_text("kept")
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


def test_progress_shows_only_on_a_terminal(monkeypatch):
    for is_terminal in (False, True, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda answer=is_terminal: answer)
        with progress_bar(10, "Working") as bar, progress_bar(10, "Inside") as inner:
            assert (bool(bar.disable), inner.disable) == (not is_terminal, True)


def test_openqasm_3_on_physical_qubits(run):
    Path("placed.qasm").write_text('OPENQASM 3.0; include "stdgates.inc"; sx $3; cx $3, $4;')
    run("measure placed.qasm --mixed idle --seed 1 -o shadow.npz")
    assert run("state shadow.npz --delta 1e-5 --json")["qubits"] == [3, 4]
    assert run("measure placed.qasm --backend FakeManilaV2 --dry-run --json")["shots"] == 20_000


def test_idle_qubits_are_explained_even_when_k_covers_them(run):
    run("measure two.qasm --seed 1 -o shadow.npz")
    assert re.search("Near 0 +qubits 0, 2, 4", run("state shadow.npz"))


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


def write_circuit(name, width, gates):
    Path(name).write_text(f'OPENQASM 2.0; include "qelib1.inc"; qreg q[{width}]; {gates}')


def write_counts(name, seed, flips=0.02):
    """Eight bits near 0, of which 2 and 6 also flip together."""
    rng = np.random.default_rng(seed)
    bits = rng.random((4000, 8)) < flips
    bits[:, [2, 6]] ^= rng.random((4000, 1)) < 0.2
    Path(name).write_text(json.dumps(Counter(strings(bits.astype(int)))))


def test_counts_to_clusters(run):
    write_counts("device.json", seed=1)
    Path("map.json").write_text(json.dumps([[qubit, qubit + 1] for qubit in range(7)]))
    found = run("clusters device.json --delta 1e-5 --json --plot a.svg --coupling-map map.json")
    assert found["clusters"] == [[2, 6]]
    assert "<svg" in Path("a.svg").read_text()
    assert run("clusters device.json --min-effect 0.9 --json")["clusters"] == []
    assert run("clusters device.json --qubits 0-5 --delta 1e-5 --json")["clusters"] == []
    assert run("distribution device.json -k 2 --delta 1e-5 --json")["clusters"]["clusters"] == [
        [2, 6]
    ]
    assert "1 cluster among 8 bits" in run("distribution device.json -k 2 --delta 1e-5")
    [parity] = run('estimate counts.json "Z0 Z1" --json')["estimates"]
    assert parity["value"] == pytest.approx(0)
    assert "cluster among" not in run("distribution counts.json")


def test_a_circuit_on_a_fake_device_to_clusters(run):
    write_circuit("bell.qasm", 5, "h q[3]; cx q[3], q[4];")
    found = run("clusters bell.qasm --backend fake_manila --seed 1 --delta 1e-5 --json")
    assert found["clusters"] == [[3, 4]]


def test_a_layer_to_its_faulty_gate(run):
    gates = "cz q[0], q[1]; cz q[2], q[3];"
    write_circuit("ideal.qasm", 5, gates)
    write_circuit("faulty.qasm", 5, gates + "rzz(0.3) q[2], q[3];")
    run("measure faulty.qasm --layer --plan tailored --ideal ideal.qasm --seed 1 -o layer.npz")
    for line in ("layer.npz ideal.qasm", "faulty.qasm ideal.qasm --layer --seed 2"):
        [fault] = run(f"compare {line} --delta 1e-5 --json")["rotations"]
        assert (fault["label"], fault["qubits"]) == ("ZZ", [2, 3])
        assert abs(fault["angle"] - 0.3) < 5 * fault["std_error"]
    cones = {"0": [0, 1], "1": [0, 1], "2": [2, 3], "3": [2, 3], "4": [4]}
    for line in ("layer.npz", "ideal.qasm --seed 3"):
        assert run(f"layer {line} --delta 1e-5 --json")["inputs_of"] == cones
    assert "give --layer" in run("compare faulty.qasm ideal.qasm --snapshots 500 --seed 4")


def test_the_classical_plan_prepares_inputs_in_z(run):
    run("measure two.qasm --layer --plan classical --snapshots 100 --seed 1 -o channel.npz")
    assert (qj.load_record("channel.npz").bases[:, :5] == 2).all()


def test_two_runs_merged_and_compared(run):
    write_counts("monday.json", seed=1)
    write_counts("tuesday.json", seed=2)
    write_counts("friday.json", seed=3, flips=np.where(np.arange(8) == 5, 0.2, 0.02))
    assert run("merge monday.json tuesday.json -o week.npz --json")["shots"] == 8000
    assert main(["merge", "tuesday.json", "week.npz", "-o", "twice.npz"]) == 1
    assert run("merge tuesday.json week.npz -o twice.npz --keep-repeats --json")["shots"] == 12_000
    assert run("compare monday.json tuesday.json --delta 1e-5 --json")["support"] == []
    assert run("compare friday.json week.npz --delta 1e-5 --json")["support"] == [5]


def test_an_energy_a_purity_and_a_fidelity_from_a_shadow(run):
    write_circuit("state.qasm", 3, "ry(0.9) q[0]; cx q[0], q[1]; s q[1]; x q[2];")
    Path("h.txt").write_text("0.5 X0 Y1\n-2 ZII\n0.25\n")
    run("measure state.qasm --seed 1 -o shadow.npz")
    qj.load_shadow("shadow.npz").save_huang("measurement.txt")
    asked = '"Z0 - Z2" IYX --hamiltonian h.txt --purity 0 --fidelity state.qasm'
    found = run(f"estimate measurement.txt {asked} --json")["estimates"]
    z, xy = np.cos(0.9), np.sin(0.9)
    for row, exact in zip(found, [z + 1, xy, xy / 2 + 2.25, (1 + z**2) / 2, 1], strict=True):
        assert abs(row["value"] - exact) < 5 * row["std_error"] < 0.2
    assert re.search(r"Z2 +-1\.0+ \+- 0\.0", run("estimate shadow.npz Z2"))


def test_the_fidelity_plan_serves_a_wide_state(run):
    write_circuit("ghz.qasm", 30, "h q[0];" + "".join(f"cx q[{i}], q[{i + 1}];" for i in range(29)))
    Path("turned.qasm").write_text(Path("ghz.qasm").read_text() + "s q[0];")
    run("measure turned.qasm --plan fidelity --ideal ghz.qasm --snapshots 2000 --seed 1 -o a.npz")
    [row] = run("estimate a.npz --fidelity ghz.qasm --json")["estimates"]
    assert abs(row["value"] - 0.5) < 5 * row["std_error"] < 0.2


def test_a_comparison_names_the_qubits_that_were_placed_differently(run):
    for name, physical in (("a", [4, 7]), ("b", [4, 9])):
        provenance = {"physical_qubits": physical}
        qj.Shadow([[2, 2]] * 50, [[0, 0]] * 50, provenance=provenance).save(f"{name}.npz")
    assert "qubits 1 on other physical qubits" in run("compare a.npz b.npz")


def test_a_circuit_before_its_record_is_not_measured_by_mistake(run, capsys):
    run("measure two.qasm --layer --snapshots 100 -o layer.npz")
    assert main(["compare", "two.qasm", "layer.npz"]) == 1
    assert "compare layer.npz two.qasm" in capsys.readouterr().err


def test_an_unmatched_term_is_explained(run):
    qj.measure_state(QuantumCircuit(14), 2000, seed=1).save("idle.npz")
    assert "no snapshot matches" in run(f"estimate idle.npz {'X' * 14}")
