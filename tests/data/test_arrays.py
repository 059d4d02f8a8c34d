import io
import zipfile

import numpy as np
import pytest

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


def test_shadows(file):
    for content in (saved(np.savez, BITS, RECIPES), saved(np.save, 2 * RECIPES + BITS)):
        assert qj.load_shadow(file(content)) == qj.Shadow(RECIPES, BITS)


def test_labels_and_groups_are_kept(file):
    fields = {"qubits": [9, 4, 6], "groups": [3, 3]}
    content = saved(np.savez, bits=BITS, bases=RECIPES, notes={"pickled": 1}, **fields)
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
    with pytest.raises(ValueError, match="Save it as CSV"):
        qj.load_samples(tmp_path / "counts.xlsx")
