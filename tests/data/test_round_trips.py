import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

import qiskit_junta as qj
from tests.data.forms import SAMPLE_FORMS, SHADOW_FORMS, by_setting, strings
from tests.reference import planted


@st.composite
def tables(draw):
    """Bases and bits of awkward sizes, some of them nearly constant."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([1, 2, 3, 9, 70, 600])), draw(st.sampled_from([1, 2, 3, 4, 9, 70]))
    bits = rng.random(shape) < draw(st.sampled_from([0, 0.05, 0.5, 1]))
    return rng.integers(3, size=shape, dtype=np.uint8), bits.astype(np.uint8)


def rows(*columns, ordered):
    table = np.hstack(columns).tolist()
    return table if ordered else sorted(table)


def keeps_order(form):
    return "counts" not in form and "settings" not in form


@pytest.mark.parametrize("form", SAMPLE_FORMS)
@given(tables())
def test_samples_come_back(scratch, form, data):
    bits = data[1]
    SAMPLE_FORMS[form](scratch, bits)
    try:
        samples = qj.load_samples(scratch)
    except ValueError as error:
        assert "Every value is 1" in str(error) and bits.min() == bits.max()
        samples = qj.load_samples(scratch, form="signs" if "sign" in form else "bits")
    assert rows(samples.bits, ordered=keeps_order(form)) == rows(bits, ordered=keeps_order(form))
    assert samples.qubits == tuple(range(bits.shape[1]))
    assert samples.provenance.keys() >= {"file", "form", "bit_order"}


@pytest.mark.parametrize("form", SHADOW_FORMS)
@given(tables())
def test_shadows_come_back(scratch, form, data):
    SHADOW_FORMS[form](scratch, *data)
    settled = {"form": "codes", "skip_lines": 0} if form == "codes" else {}
    shadow = qj.load_shadow(scratch, **settled)
    ordered = keeps_order(form)
    assert rows(shadow.bases, shadow.bits, ordered=ordered) == rows(*data, ordered=ordered)
    assert shadow.groups is None


@given(tables(), st.sampled_from(["right", "left"]))
def test_from_counts(data, bit_order):
    shadow = qj.Shadow.from_counts(by_setting(*data), bit_order=bit_order)
    step = 1 if bit_order == "right" else -1
    found = rows(shadow.bases[:, ::step], shadow.bits[:, ::step], ordered=False)
    assert found == rows(*data, ordered=False)


@given(tables())
def test_exports_come_back(scratch, data):
    shadow = qj.Shadow(*data)
    shadow.save_huang(scratch)
    assert qj.load_shadow(scratch) == shadow
    with scratch.open("wb") as file:
        np.save(file, shadow.to_pennylane())
    assert qj.load_shadow(scratch) == shadow


@given(st.lists(st.integers(0, 3000), min_size=1, max_size=8).filter(any))
def test_counts_expand_across_blocks(counts):
    table = np.random.default_rng(0).integers(2, size=(len(counts), 5000), dtype=np.uint8)
    samples = qj.as_samples(dict(zip(strings(table), counts, strict=True)))
    assert len(samples) == sum(counts)
    assert samples.planes.shape[2] == -(-sum(counts) // 512) * 8
    expected = qj.Samples(table[:, ::500].repeat(counts, axis=0))
    assert np.array_equal(samples.planes[::500], expected.planes)


@pytest.mark.parametrize("form", SHADOW_FORMS)
def test_signs_and_order_survive(scratch, form):
    shadow = planted({(0, 1, 2): Statevector.from_label("1+r")}, 3, 60)
    SHADOW_FORMS[form](scratch, shadow.bases, shadow.bits)
    loaded = qj.load_shadow(scratch)
    for qubit, basis, bit in ((0, 1, 0), (1, 0, 0), (2, 2, 1)):
        assert set(loaded.bits[loaded.bases[:, qubit] == basis, qubit]) == {bit}


def test_huang_text_is_exact(tmp_path):
    qj.Shadow([list("ZX"), list("YZ")], [[0, 1], [1, 0]]).save_huang(tmp_path / "m.txt")
    assert (tmp_path / "m.txt").read_bytes() == b"2\nZ 1 X -1\nY -1 Z 1\n"


def test_exports_do_not_drop_a_calibration(tmp_path):
    shadow = qj.Shadow([[0]], [[1]], calibration=qj.Calibration((1,), 100))
    for export in (shadow.to_pennylane, lambda: shadow.save_huang(tmp_path / "m.txt")):
        with pytest.raises(ValueError, match=r"calibration.*shadow\.raw"):
            export()
    assert not list(tmp_path.iterdir())
    assert shadow.raw.to_pennylane().tolist() == [[[1]], [[0]]]
