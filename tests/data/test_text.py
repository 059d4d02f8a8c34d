import io

import numpy as np
import pytest

import qiskit_junta as qj

BITS = [[1, 0, 0], [1, 0, 0], [0, 1, 1]]
BASES = [[1, 2, 0], [1, 2, 0], [2, 2, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "001\n001\n110",
        "\ufeff001\r\n\r\n001 \r\n   \r\n110\r\n",
        "001\r001\r110\r",
        '"1 0 0"\n"1 0 0"\n"0 1 1"\n',
        '"bitstring,count"\n"001,2"\n"110,1"\n',
        "0 01\n0 01\n1 10\n",
        "'001'\n\"001\"\n110\n",
        "Run 7 on ibm_fez, 2024-05-01\n\n001\n001\n110\n",
        "Results\nbitstring\n001\n001\n110\n",
        "# by np.savetxt\n1 0 0\n1 0 0\n# second job\n0 1 1\n",
        "Results\n1 0 0\n1 0 0\n0 1 1\n",
        "1.000e+00 0.000e+00 0.0\n1.0 0.0 0.0\n0.0 1.0 1.0\n",
        "-1,+1,+1\n\N{MINUS SIGN}1,1,1\n1,-1,-1\n",
        "1;0;0;\n1;0;0;\n0;1;1;\n;;;\n",
        "q2,q1,q0\n0,0,1\n0,0,1\n1,1,0\n",
        "# c[2] c[1] c[0]\n0 0 1\n0 0 1\n1 1 0\n",
        'shot,bit_0,bit_1,bit_2,note\n0,1,0,0,\n1,1,0,0,"a, b"\n2,0,1,1,\n',
        ",0,1,2\n0,1,0,0\n1,1,0,0\n2,0,1,1\n",
        "0,1,2\n1,0,0\n1,0,0\n0,1,1\n",
        "a,b,c\n1,0,0\n1,0,0\n0,1,1\n",
        "q0,q1,q2,count\n1,0,0,2\n0,1,1,1\n",
        "bitstring,count\n001,2\n110,1\n111,0\n",
        "bitstring,count\n001,1\n001,1\n110,1\n",
        "Shots,3\nBackend,fez\n\nBITSTRING ,Count \n'001',2\n'110',1\n",
        'sep=;\n"Count"; "Bit string"\n"2"; "001"\n"1"; "110"\n',
        'bitstring\tcount\n="001"\t2.0\n="110"\t1e0\n',
        "state,probability,counts\n0 01,0.67,2\n1 10,0.33,1\n",
        "time,backend,outcome,count\nnoon,fez,001,2\nnoon,fez,110,1\n",
        ",count\n001,2\n110,1\n",
        ",0\n001,2\n110,1\n",
        ",0\n0,001\n1,001\n2,110\n",
        "Zustand;Anzahl\n001;2\n110;1\n",
        "001 2\n110 1\n",
        "2,001\n1,110\n",
        "0,001\n1,001\n2,110\n",
        "Résultats\nbitstring,count\n001,2\n110,1\n".encode("cp1252"),
    ],
)
def test_samples_as_people_save_them(file, text):
    assert qj.load_samples(file(text)).bits.tolist() == BITS


@pytest.mark.parametrize(
    "text",
    [
        "3\nY -1 Z 1 X 1 \nY -1 Z 1 X 1 \nZ 1 Z -1 Y -1 \n",
        "\ufeffMy run\r\n3\r\n\r\ny -1 z +1 x +1\r\ny  -1 z 1 x 1\r\nz 1 z -1 y -1",
        "Y, -1, Z, 1, X, 1\nY, -1, Z, 1, X, 1\nZ, 1, Z, -1, Y, -1\n",
        "3 4 0\n3 4 0\n4 5 3\n",
        "basis,outcome,count\nXZY,001,2\nYZZ,110,1\n",
        "Outcome;Basis\n001;xzy\n001;xzy\n110;yzz\n",
        "XZY 001 2\nYZZ 110 1\n",
        "basis,outcome,count\nXZY,0x1,2\nYZZ,0x6,1\n",
    ],
)
def test_shadows_as_people_save_them(file, text):
    assert qj.load_shadow(file(text)) == qj.Shadow(BASES, BITS)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("100\n100\n011\n", {"bit_order": "left"}, None),
        ("bitstring,count\n1,2\n110,1\n", {"num_bits": 3}, r"line 2: '1' has 1 bits.*num_bits="),
        ("1\n1\n110\n", {"num_bits": 3}, "line 3"),
        ("0x1\n0x1\n0x6\n", {"num_bits": 3}, "line 1: '0x1' does not say how many bits"),
        ("bitstring,count\n1,2\n6,1\n", {"num_bits": 3}, "line 3.*decimal integers.*num_bits="),
        (",0\n0,001\n1,001\n2,110\n", {"num_bits": 3}, None),
        ("bitstring,prob\n001,0.667\n110,0.333\n", {"shots": 3}, "line 2.*no error bars.*shots="),
        ("bitstring,n\n001,2\n110,1\n", {"columns": ["bitstring", "count"]}, "'n'.*columns="),
        ("2024\n001\n001\n110\n", {"skip_lines": 1}, "line 1: '2024' is not a bitstring"),
        ("001\n001\n110\n".encode("utf-16"), {"encoding": "utf-16"}, "line 1.*encoding="),
    ],
)
def test_an_argument_settles_it(file, text, options, cause):
    assert qj.load_samples(file(text), **options).bits.tolist() == BITS
    if cause:
        with pytest.raises(ValueError, match=cause):
            qj.load_samples(file(text))


def test_a_pandas_series_of_small_counts_is_not_codes(file):
    assert qj.load_record(file(",0\n0,4\n1,1\n")).bits.tolist() == [[0]] * 4 + [[1]]


def test_two_readings_are_both_named(file):
    path = file("01 11\n10 10\n")
    with pytest.raises(ValueError, match=r'\["bitstring"\] or columns=\["bitstring", "count"\]'):
        qj.load_samples(path)
    assert len(qj.load_samples(path, columns=["bitstring", "count"])) == 21
    assert qj.load_samples(path, columns=["bitstring"]).bits[0].tolist() == [1, 1, 1, 0]

    path = file("1 1\n1 1\n")
    with pytest.raises(ValueError, match=r'form="bits" or form="signs"'):
        qj.load_samples(path)
    assert qj.load_samples(path, form="bits").bits.all()
    assert not qj.load_samples(path, form="signs").bits.any()

    path = file("0 1 2\n5 4 3\n")
    with pytest.raises(ValueError, match="skip or keep it, pass skip_lines=1 or skip_lines=0"):
        qj.load_shadow(path)
    assert [len(qj.load_shadow(path, skip_lines=skip)) for skip in (0, 1)] == [2, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("bitstring,count\n", "no rows"),
        ("q0,q1\n", "no rows"),
        ("001\n\n01\n110\n", "line 3: '01' has 2 bits, but 3"),
        ("0O1\n001\n110\n", "line 1: '0O1' is not a bitstring"),
        ("#REF!\n001\n110\n", "line 1: '#REF!' is not a bitstring"),
        ("bitstring\n001\n1.1E+02\n", "line 3.*spreadsheet has rounded"),
        ("about 1,x,0\n1,0,0\n0,1,1\n", "line 1: column 1 holds 'about 1'"),
        ("1,0,0\n1,0\n0,1,1\n", "line 2: '1,0' has 2 cells, but 3"),
        ("1,0,0\n1,,0\n0,1,1\n", "line 2: column 2 holds ''"),
        ("1 0 0\n\n1 0 257\n", "line 3: qubit column 2 holds 257"),
        ("1 0 0\n1 0.5 0\n", "line 2: qubit column 1 holds 0.5"),
        ("1 -1 -1\n-1 0 1\n", "line 2: qubit column 1 holds 0"),
        ("1 0 0\n1 0 -1\n", "line 2: qubit column 2 holds -1"),
        ("c0,c1\n00,01\n01,00\n", "line 2: column 1 holds '00', not one bit"),
        ("q0,q1,ancilla\n0,1,1\n", "'ancilla' may or may not hold data"),
        ("001\t2\n110,1\n111,4\n", "line 1.*1 cells, but 2"),
        ('"1,0,0\n1,0,0\n0,1,1\n', "line 1"),
        ("01 110\n01 100\n01 1000\n10 111\n", "line 3.*6 bits, but 5"),
        ("bitstring,,note\n001,2,a\n", "'' may or may not hold data"),
        ("q0,q0\n0,1\n", "qubit 0 twice"),
        ("bitstring,outcome\n01,11\n", "Both 'bitstring' and 'outcome'"),
        ("bitstring,count\n001,\n110,\n", "line 2: '001' has 1 cells, but 2"),
        ("bitstring,count\n001,2\n110,-1\n", "line 3: '-1' is not a count"),
        ("bitstring,count\n001,3,046\n110,1\n", "line 2.*3 cells, but 2"),
        ("bitstring;count\n001;3.000\n110;1\n", "line 2.*decimals or thousands"),
        ("bitstring,count\n001,2\nTotal,2\n", "line 3: 'Total' is not a bitstring"),
        ("bitstring,count\n001,2\nbitstring,count\n110,1\n", "line 3: 'bitstring'"),
        ('bitstring,count,note\n001,2,"a\n110,1,b\n', "line 2: a quote is not closed"),
        ("bitstring,count\n001,0\n", "no shots"),
        (f"bitstring,count\n001,{10**15}\n", "above the limit"),
        ("basis,outcome\nXZY,001\n", "load_shadow"),
        ("1\nX 1\n", "load_shadow"),
    ],
)
def test_damaged_samples(file, text, cause):
    with pytest.raises(ValueError, match=rf"data\.txt: .*{cause}"):
        qj.load_samples(file(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3\nX 1 Y 1\nX 1 Y 1\n", "line 1: it gives 3 qubits, but the rows have 4 cells"),
        ("2\nX 1 Y 1\nX 1 Y 1\nX 1 Y 1\nX 1 Y\n", "line 5.*3 cells, but 4"),
        ("2\nX 1 Y 1\nX 0 Y 1\n", "line 3: qubit column 0 holds 0.*1 or -1"),
        ("2\nX 1 Y 1\nX 1 XY 1\n", "line 3: the basis of qubit 1 is 'XY'"),
        ("2\nX 1 Y 1\nI 1 Y 1\n", "line 3: the basis of qubit 0 is 'I'"),
        ("1 5 3\n6 2 4\n", "line 2: qubit column 0 holds 6.*0 to 5"),
        ("1 0 0\n0 1 1\n", 'load_samples.*form="codes"'),
        ("001\n110\n", "no bases"),
        ("basis,outcome\nXIZ,001\n", "line 2: 'XIZ' is not a basis"),
        ("basis,outcome\nXZ,001\n", "line 2: '001' has 3 bits, but 2"),
    ],
)
def test_damaged_shadows(file, text, cause):
    with pytest.raises(ValueError, match=rf"data\.txt: .*{cause}"):
        qj.load_shadow(file(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{1:020b}\n101\n", "line 2: '101' has 3 bits, but 20"),
        ("11111111111111100000\n101\n", "line 1.*only 15 digits"),
        (f"{'1' * 21}\n101\n", "line 1.*21 bits, but 20"),
    ],
)
def test_a_width_does_not_hide_damage(file, text, cause):
    with pytest.raises(ValueError, match=cause):
        qj.load_samples(file(text), num_bits=20)


def test_a_bad_line_is_found_deep_in_a_file(file):
    lines = io.StringIO()
    np.savetxt(lines, np.eye(3)[np.arange(70_000) % 3], fmt="%d")
    with pytest.raises(ValueError, match="line 70001: column 2 holds 'x'"):
        qj.load_samples(file(lines.getvalue() + "0 x 0\n0 0 1\n"))


def test_huangs_text_across_blocks(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "measurement.txt"
    shadow = qj.Shadow(rng.integers(3, size=(9001, 37)), rng.integers(2, size=(9001, 37)))
    shadow.save_huang(path)
    assert qj.load_shadow(path) == shadow
    path.write_text(path.read_text() + "\n# the end\n" + "X 1 " * 36 + "Z 0\n")
    with pytest.raises(ValueError, match="line 9005: qubit column 36 holds 0"):
        qj.load_shadow(path)


def test_provenance_says_what_was_done(file):
    samples = qj.load_samples(file("My run\nq7,q3,note\n0,1,good\n"))
    assert (samples.qubits, samples.bits.tolist()) == ((3, 7), [[1, 0]])
    assert samples.provenance == {
        "file": "data.txt",
        "form": "bits",
        "bit_order": "labelled",
        "ignored_columns": ["note"],
        "title": ["My run"],
    }
    assert qj.load_samples(file("01\n")).provenance["bit_order"] == "right"
    assert qj.load_samples(file("0 1\n")).provenance["bit_order"] == "left"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bit_order": "little"}, "bit_order must be one of"),
        ({"register": "c"}, "register= does not apply"),
        ({"num_bits": 4}, "num_bits is 4, but the data have 3"),
        ({"shots": 5}, "shots is 5, but the data have 1"),
        ({"columns": ["q0", "q1", "other"]}, "columns holds 'other'"),
        ({"encoding": "no-such"}, "encoding"),
    ],
)
def test_arguments_are_never_ignored(file, options, cause):
    with pytest.raises(ValueError, match=cause):
        qj.load_samples(file("0 1 1\n"), **options)


def test_a_series_of_integers_is_counts_or_shots_as_the_caller_says(tmp_path):
    path = tmp_path / "series.csv"
    path.write_text(",0\n0,5\n1,3\n2,7\n3,1\n")
    with pytest.raises(ValueError, match=r"either outcomes or row numbers.*columns="):
        qj.load_samples(path, num_bits=3)
    assert len(qj.load_samples(path, num_bits=3, columns=["bitstring", "count"])) == 16
    shots = qj.load_samples(path, num_bits=3, columns=["ignore", "bitstring"])
    assert (shots.bits @ [1, 2, 4]).tolist() == [5, 3, 7, 1]
