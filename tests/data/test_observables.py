import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import SparsePauliOp

from qiskit_junta.cli import main
from qiskit_junta.io.observables import parse_sum, read_sums

CASES = Path(__file__).parent / "cases"
EXPECTED = SparsePauliOp(["IYX", "ZII", "III"], [0.5, -1, 2])


def operator(terms):
    return SparsePauliOp.from_sparse_list(terms, 3)


@pytest.mark.parametrize(
    "text",
    [
        "0.5 X0 Y1 - Z2 + 2",
        "0.5*x0*y1-1e0*z2+2*I",
        "0.5 * IYX + -1 * ZII + 2 III",
        "0.5 * X(0) @ Y(1) - Z(2) + 2.0 * I(0)",
        "(0.5+0j) [X0 Y1] +\n(-1+0j) [Z2] +\n2.0 []\n",
        "# H\n0.5 IYX\n\n\N{MINUS SIGN}1 ZII  # field\n2 III\n",
        "\ufeffpauli,coefficient\r\nIYX,0.5\r\nZII,-1\r\nIII,2\r\n",
        "Y1 X0\t0.5\nZ2\t-1\nI\t2\n",
        "IYX\n(0.5+0j)\nZII\n(-1+0j)\nIII\n(2+0j)\n",
        "0.5\nX0 Y1\n\n-1\nZ2\n\n2\nI\n",
        "pauli\ncoefficient\nIYX\n0.5\nZII\n-1\nIII\n2\n",
        "2.0\n0.5 IYX\n-Z2\n",
        "coefficient;pauli\n0.5;IYX;\n-1; ZII;\n2;III;\n",
        json.dumps({"[X0 Y1]": 0.5, "Z2": "-1", "": 2}),
        json.dumps({"IYX": 0.5, "ZII": -1, "III": 2}),
        json.dumps([["IYX", 0.5], ["ZII", "(-1+0j)"], ["III", 2]]),
        json.dumps([["YX", [1, 0], 0.5], ["Z", [2], -1], ["", [], 2]]),
    ],
)
def test_sums_as_people_write_them(file, text):
    terms = [term for _, line in read_sums(file(text), range(3)) for term in line]
    assert operator(terms).equiv(EXPECTED)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.text("IXYZ", min_size=3, max_size=3), st.floats(-9, 9)), min_size=1))
def test_any_sum_comes_back(terms):
    text = " + ".join(f"{coefficient!r} {label}" for label, coefficient in terms)
    assert operator(parse_sum(text, range(3))).equiv(SparsePauliOp.from_list(terms))


def test_a_coefficient_below_its_label(capsys):
    counts, terms = CASES / "all_zero_counts.json", CASES / "two_line_terms.txt"
    main(["estimate", str(counts), "--hamiltonian", str(terms), "--json"])
    [energy] = json.loads(capsys.readouterr().out)["estimates"]
    assert energy["name"].endswith("(4 terms)")
    assert energy["value"] == pytest.approx(-1.5 + 0.25 + 0.25 + 0.5)


def test_huangs_list(file):
    sums = read_sums(file("10\n2 X 0 Y 1\n1 Z 7 0.5\n"), range(10))
    assert sums == [("X0 Y1", [("XY", [0, 1], 1)]), ("Z7", [("Z", [7], 1)])]


def test_a_label_is_read_from_the_right_onto_the_qubits():
    assert parse_sum("XIZ", [7, 3, 40]) == [("ZX", [7, 40], 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Z0\nZ1 Q2\n", "line 2: 'Z1 Q2' is not a sum of Paulis"),
        ("0,5 Z0", "not a sum"),
        ("1,5", "not a sum"),
        ("ZZZ,(1.5)", "not a sum"),
        ("ZZZ,", "not a sum"),
        ("ZZZ,#DIV/0!", "not a sum"),
        ("Z0 -", "not a sum"),
        ("(0.5+0.1j) Z0", "not a sum"),
        ("nan Z0", "not a sum"),
        ("1e999 Z0", "too large"),
        ("X0 Z0", "names a qubit twice"),
        ("ZZ", "2 letters, but there are 3 qubits.*qubits="),
        ('{"ZZZ": null}', "not a label with its coefficient"),
        ("ZZZ\n0.5\n", "line 2: '0.5' is either a constant, or a Pauli's coefficient"),
        ("ZZZ\n0.5\nXXX\nYYY\n0.3\n", "line 4: .*do not pair up at 'YYY'"),
        ("ZZZ\n0.5\nXXX\n0.3\nYYY\n", "line 5: .*do not pair up"),
        ("ZZZ\nXXX\n0.5\n0.3\n", "line 2: .*do not pair up"),
        ("3\n0.5 ZZZ\n0.3 XXX\n", "line 1: .*a count of qubits or terms"),
        ("3\n1 X 0\n2 X 0\n", "line 3: .*so many factors"),
        (",ZZZ", "not a sum"),
        ("0.5,", "not a sum"),
        ("1.5-,ZZZ", "not a sum"),
        ("0.5,-0.3,ZZZ", "not a sum"),
        ("pauli\tcoefficient\nXXX\t1\nZZZ\t\n", "line 3: 'ZZZ' lacks the coefficient"),
        ('{"0": "ZZZ"}', "entry 1: .*not a label with its coefficient"),
        ('{"label": "ZZZ", "coefficient": 2}', "not a label with its coefficient"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ("# nothing\n", "no observables"),
    ],
)
def test_refused(file, text, cause):
    with pytest.raises(ValueError, match=rf"data\.txt: .*{cause}"):
        read_sums(file(text), range(3))
