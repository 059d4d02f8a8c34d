"""Writers of every form that the readers know, made without the package."""

import json
from collections import Counter

import numpy as np
from qiskit.primitives import BitArray, DataBin, PrimitiveResult, SamplerPubResult
from qiskit_ibm_runtime import RuntimeEncoder


def strings(table, alphabet="01"):
    """Each row as Qiskit writes it, with column 0 on the right."""
    letters = np.array(list(alphabet))[np.asarray(table)[:, ::-1]]
    return np.ascontiguousarray(letters).view(f"U{letters.shape[1]}")[:, 0].tolist()


def sampler_result(*pubs):
    """A ``PrimitiveResult`` with a PUB for each ``{register: bits}``."""
    results = []
    for registers in pubs:
        arrays = {
            name: BitArray.from_bool_array(np.asarray(bits, bool), order="little")
            for name, bits in registers.items()
        }
        shape = next(iter(arrays.values())).shape
        results.append(SamplerPubResult(DataBin(**arrays, shape=shape)))
    return PrimitiveResult(results)


def by_setting(bases, bits):
    settings = {}
    for basis, outcome in zip(strings(bases, "XYZ"), strings(bits), strict=True):
        settings.setdefault(basis, Counter())[outcome] += 1
    return settings


def _lines(path, header, rows):
    path.write_text("\n".join([*header, *rows]) + "\n")


def _columns(path, table, separator, header=()):
    _lines(path, header, (separator.join(map(str, row)) for row in np.asarray(table).tolist()))


def _binary(path, save, *args, **kwargs):
    with path.open("wb") as file:
        save(file, *args, **kwargs)


def _hex_counts(bits):
    counts = Counter(hex(int(string, 2)) for string in strings(bits))
    return {"counts": counts, "num_bits": bits.shape[1]}


def _huang(path, bases, bits):
    words = np.array([f"{basis} {sign}" for basis in "XYZ" for sign in (1, -1)])
    _columns(path, words[2 * bases + bits], " ", [str(bits.shape[1])])


SAMPLE_FORMS = {
    "JSON counts": lambda path, bits: path.write_text(json.dumps(Counter(strings(bits)))),
    "JSON hex counts": lambda path, bits: path.write_text(json.dumps(_hex_counts(bits))),
    "JSON bitstrings": lambda path, bits: path.write_text(json.dumps({"memory": strings(bits)})),
    "IBM result": lambda path, bits: path.write_text(
        json.dumps(sampler_result({"c": bits}), cls=RuntimeEncoder)
    ),
    "bitstrings": lambda path, bits: _lines(path, [], strings(bits)),
    "bit columns": lambda path, bits: _columns(path, bits, " "),
    "sign columns": lambda path, bits: _columns(path, 1 - 2 * bits.astype(int), "\t"),
    "CSV counts": lambda path, bits: _lines(
        path, ["Bitstring,Count"], (f"'{s}',{n}" for s, n in Counter(strings(bits)).items())
    ),
    "CSV shots": lambda path, bits: _lines(
        path, ["shot,bitstring"], (f"{i},{s}" for i, s in enumerate(strings(bits)))
    ),
    "CSV columns": lambda path, bits: _columns(
        path, bits[:, ::-1], ",", [",".join(f"q{i}" for i in reversed(range(bits.shape[1])))]
    ),
    "npy": lambda path, bits: _binary(path, np.save, bits),
    "npz": lambda path, bits: _binary(path, np.savez_compressed, samples=bits),
}

SHADOW_FORMS = {
    "JSON settings": lambda path, bases, bits: path.write_text(json.dumps(by_setting(bases, bits))),
    "CSV settings": lambda path, bases, bits: _lines(
        path,
        ["basis,outcome,count"],
        (
            f"{b},{s},{n}"
            for b, counts in by_setting(bases, bits).items()
            for s, n in counts.items()
        ),
    ),
    "CSV snapshots": lambda path, bases, bits: _lines(
        path, ["basis,outcome"], map("{},{}".format, strings(bases, "XYZ"), strings(bits))
    ),
    "Huang": _huang,
    "codes": lambda path, bases, bits: _columns(path, 2 * bases + bits, "\t"),
    "PennyLane npy": lambda path, bases, bits: _binary(path, np.save, np.stack([bits, bases])),
    "PennyLane npz": lambda path, bases, bits: _binary(path, np.savez, recipes=bases, bits=bits),
}
