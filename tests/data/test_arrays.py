import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest
from qiskit.primitives import BitArray

import qiskit_junta as qj

BITS = np.array([[1, 0, 0], [0, 1, 1]])
RECIPES = np.array([[1, 2, 0], [2, 2, 1]])


def saved(save, *args, **kwargs):
    buffer = io.BytesIO()
    save(buffer, *args, **kwargs)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "array", [BITS.astype(bool), BITS.astype(float), 1 - 2 * BITS, np.array([b"001", b"110"])]
)
def test_samples(file, array):
    assert qj.load_samples(file(saved(np.save, array))) == qj.Samples(BITS)


@pytest.mark.parametrize("dtype", ["i1", ">i2", "i8", "f2", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_any_type_of_number_in_any_order(file, dtype, order):
    def stored(table):
        return file(saved(np.savez_compressed, np.array(table, dtype, order=order)), "DATA.NPZ")

    assert qj.load_record(stored(BITS)) == qj.load_record(stored(1 - 2 * BITS)) == qj.Samples(BITS)
    assert qj.load_record(stored([BITS, RECIPES])) == qj.Shadow(RECIPES, BITS)
    assert qj.load_record(stored(2 * RECIPES + BITS)) == qj.Shadow(RECIPES, BITS)


@pytest.mark.parametrize("name", ["data", "data.json", "data.qpy", "data.b8"])
def test_the_contents_win_over_the_suffix(file, name):
    assert qj.load_record(file(saved(np.save, BITS), name), num_bits=3) == qj.Samples(BITS)


def test_two_runs_are_not_a_shadow(file):
    for content in (saved(np.save, [BITS, 1 - BITS]), saved(np.savez, BITS, 1 - BITS)):
        with pytest.raises(ValueError, match="two tables of 0 and 1"):
            qj.load_record(file(content))
        assert qj.load_shadow(file(content)) == qj.Shadow(1 - BITS, BITS)
    named = saved(np.savez, bits=BITS, recipes=1 - BITS)
    assert qj.load_record(file(named)) == qj.Shadow(1 - BITS, BITS)


def test_packed_bits_are_not_codes(file):
    path = file(saved(np.save, BitArray.from_samples(["00", "11", "01", "10"]).array))
    with pytest.raises(ValueError, match=r'No value is above 3.*form="codes"'):
        qj.load_record(path)
    assert qj.load_record(path, form="codes") == qj.Shadow(
        [[0], [1], [0], [1]], [[0], [1], [1], [0]]
    )


@pytest.mark.parametrize("array", [["001", "110"], [BITS, RECIPES]])
def test_form_is_never_ignored(file, array):
    with pytest.raises(ValueError, match=r'form=("signs")? does not apply'):
        qj.load_record(file(saved(np.save, array)), form="signs")


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("load", [qj.load_record, qj.load_circuit])
def test_compressed_files_are_named(file, compress, load):
    with pytest.raises(ValueError, match=r"is compressed\. Unpack it"):
        load(file(compress(saved(np.save, BITS))))


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_damage_under_any_compression(file, method):
    path = file("")
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("bits.npy", saved(np.save, BITS))
    assert qj.load_record(path) == qj.Samples(BITS)
    content = path.read_bytes()
    with pytest.raises(ValueError, match="damaged"):
        qj.load_record(file(content[:50] + b"\xff" * 10 + content[60:]))


def test_shadows(file):
    for content in (saved(np.savez, BITS, RECIPES), saved(np.save, 2 * RECIPES + BITS)):
        assert qj.load_shadow(file(content)) == qj.Shadow(RECIPES, BITS)


def test_labels_and_groups_are_kept(file):
    fields = {"qubits": [9, 4, 6], "groups": [3, 3]}
    content = saved(np.savez, bits=BITS, bases=RECIPES, notes={"pickled": 1}, **fields)
    assert qj.load_shadow(file(content)) == qj.Shadow(RECIPES, BITS, **fields)
    content = saved(np.savez, Bits=BITS, Bases=RECIPES, Qubits=[9, 4, 6], GROUPS=[3, 3])
    assert qj.load_shadow(file(content)) == qj.Shadow(RECIPES, BITS, **fields)


def test_key_picks_an_array(file):
    path = file(saved(np.savez, first=1 - BITS, second=BITS))
    with pytest.raises(ValueError, match=r"first, second.*key="):
        qj.load_samples(path)
    assert qj.load_samples(path, key="second") == qj.Samples(BITS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (saved(np.save, [RECIPES, BITS]), "swapped.*bits, then recipes"),
        (saved(np.save, [1 - 2 * BITS, RECIPES]), r"\(1 - signs\) // 2"),
        (saved(np.save, [BITS, RECIPES + 1]), "bases - 1"),
        (saved(np.save, np.zeros((2, 0, 3))), "no snapshots"),
        (saved(np.save, [BITS] * 3), "shape"),
        (saved(np.savez, bits=BITS, recipes=RECIPES[:1]), "shape"),
        (saved(np.savez, bits=BITS, recipes=RECIPES, counts=[5, 7]), "It has counts"),
        (saved(np.save, BITS) + saved(np.save, RECIPES), "More data follow"),
        (saved(np.save, BITS.astype(str)), "holds text"),
        (saved(np.save, BITS[0]), r"shape.*not \(3,\)"),
        (saved(np.savez), "no arrays"),
        (saved(np.save, {"bits": BITS}), "pickled"),
        (saved(np.save, [BITS, RECIPES])[:-5], "truncated"),
        (saved(np.savez, bits=BITS, recipes=RECIPES)[:-5], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused(file, content, cause):
    with pytest.raises(ValueError, match=rf"data\.txt: .*{cause}"):
        qj.load_shadow(file(content))


def test_a_shadow_is_not_samples(file):
    with pytest.raises(ValueError, match="load_shadow"):
        qj.load_samples(file(saved(np.save, [BITS, RECIPES])))


def test_a_workbook_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "counts.xlsx", "w") as workbook:
        workbook.writestr("[Content_Types].xml", "")
    with pytest.raises(ValueError, match="spreadsheet as CSV"):
        qj.load_samples(tmp_path / "counts.xlsx")
