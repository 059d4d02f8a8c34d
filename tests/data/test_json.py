import gc
import json

import pytest

import qiskit_junta as qj

BITS = [[1, 0, 0], [1, 0, 0], [0, 1, 1]]
COUNTS = {"001": 2, "110": 1}


@pytest.mark.parametrize(
    "document",
    [
        COUNTS,
        [COUNTS],
        {"0 01": 2.0, "1 10": "1"},
        {"backend": "fez", "coupling": [[0, 1]], "shots": 3, "raw_counts": COUNTS},
        {"shots": 3, "probabilities": {"001": 0.6667, "110": 0.3333}},
        {"results": [{"header": {"memory_slots": 3}, "data": {"counts": {"0x1": 2, "0x6": 1}}}]},
        {"c": {"samples": ["0x1", "0x1", "0x6"], "num_bits": 3}},
        {"measurements": BITS},
    ],
)
def test_samples(file, document):
    assert qj.load_samples(file(json.dumps(document))).bits.tolist() == BITS


def test_printed_dictionary_with_a_byte_order_mark(file):
    assert qj.load_samples(file(f"\ufeff{COUNTS}\r\n")).bits.tolist() == BITS


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_the_garbage_collector_is_left_as_it_was(file, switch):
    switch()
    try:
        qj.load_samples(file(json.dumps(COUNTS)))
        with pytest.raises(ValueError, match="invalid JSON"):
            qj.load_samples(file("{"))
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()


def test_a_long_list_of_shots(file):
    shots = [format(number, "013b") for number in range(5000)]
    bits = qj.load_samples(file(json.dumps(shots))).bits
    assert (bits @ [2**place for place in range(13)]).tolist() == list(range(5000))
    with pytest.raises(ValueError, match="None is not a bitstring"):
        qj.load_samples(file(json.dumps([*shots, None])))


def test_key_picks_among_several(file):
    path = file(json.dumps({"runs": [{"111": 9}, COUNTS]}))
    with pytest.raises(ValueError, match=r"'runs/0', 'runs/1'.*key="):
        qj.load_samples(path)
    with pytest.raises(ValueError, match=r"key names '2', but the choices are \['0', '1'\]"):
        qj.load_samples(path, key="runs/2")
    assert qj.load_samples(path, key="runs/1").bits.tolist() == BITS


def test_shadows(file):
    expected = qj.Shadow([[1, 2, 0]] * 3, BITS)
    path = file(json.dumps({"layout": {"0": 5}, "data": {"xzy": COUNTS}}))
    assert qj.load_shadow(path) == expected
    assert qj.load_samples(path, key="data/xzy").bits.tolist() == BITS
    with pytest.raises(ValueError, match="no bases"):
        qj.load_shadow(path, key="data/xzy")
    assert qj.load_shadow(file(json.dumps({"bits": BITS, "recipes": [[1, 2, 0]] * 3}))) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"001": 2,\n"110": 1', "line 3: invalid JSON at the end"),
        ('{\n"001": 2,\n"001": 1}', "line 3: the key '001' appears twice"),
        ('{"counts": {\n"001": 2,\n"110": null}}', r"line 3 \('counts/110'\): None is not a count"),
        ('{"001": 2,\n"110": true}', "line 2.*True is not a count"),
        ('{"001": 2,\n"shots": 2}', "line 2.*'shots' is not a bitstring"),
        ('{"001": 2,\n"1100": 1}', "line 2.*4 bits, but 3"),
        ('{"001": 0.5, "110": 0.5}', "Probabilities give no error bars"),
        ('{"shots": 5, "p": {"001": 0.5, "110": 0.5}}', "Nor is it a frequency in 5 shots"),
        ('{"shots": 9, "counts": {"001": 2}}', "add up to 2, not to the 9.*shots=2"),
        ('{"0x1": 2}', "num_bits="),
        ('{"num_bits": 2, "counts": {"0x6": 2}}', "3 bits, but 2"),
        (f'{{"001": {10**15}}}', "above the limit"),
        (f'{{"001": {10**400}}}', "not a count"),
        ('{"XZY": {"001": 2}}', "load_shadow"),
        ("{}", "no counts"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_damaged(file, text, cause):
    with pytest.raises(ValueError, match=rf"data\.txt: .*{cause}"):
        qj.load_samples(file(text))


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ({}, "no snapshots"),
        ({"XZ": {}}, "no snapshots"),
        ({"01": 5}, "counts for each setting"),
        ([{"01": 5}], "counts for each setting"),
        ({"XZ": {"001": 5}}, r"counts\['XZ'\]\['001'\]: '001' has 3 bits, but 2"),
        ({"XZ": {"01": 5}, "XZY": {"011": 5}}, r"counts\['XZY'\].*3 qubits, but 2"),
        ({"XI": {"01": 5}}, "'XI' is not a basis"),
        ({"XZ": {"01": 0.5, "10": 0.5}}, "Probabilities"),
        ({"XZ": {"01": 10**15}}, "above the limit"),
    ],
)
def test_from_counts_refuses(counts, cause):
    with pytest.raises(ValueError, match=cause):
        qj.Shadow.from_counts(counts)


def test_from_counts_takes_labels_and_numbers():
    shadow = qj.Shadow.from_counts({"XZY": {1: 2, "0x6": 1}}, qubits=[7, 3, 5])
    assert shadow == qj.Shadow([[1, 2, 0]] * 3, BITS, qubits=[7, 3, 5])
