import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import SparsePauliOp

from qiskit_junta.io.observables import parse_sum, read_sums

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
        ("# nothing\n", "no observables"),
    ],
)
def test_refused(file, text, cause):
    with pytest.raises(ValueError, match=rf"data\.txt: .*{cause}"):
        read_sums(file(text), range(3))
