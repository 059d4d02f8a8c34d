"""Results of Qiskit's SamplerV2, as objects or as IBM's ``job-*-result.json``."""

import base64
import io
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...common.checks import check_cells, check_choice, check_count
from ..archive import reporting_damage
from .options import Options
from .reading import Reading

# A BitArray's bytes, shaped (*parameter sets, shots, bytes) and big-endian, and its number of bits.
Register = tuple[np.ndarray, int]


def is_sampler_object(data: Any) -> bool:
    """Whether this is a ``BitArray`` or a container of them. It does not import Qiskit."""
    names = {"BitArray", "DataBin", "PubResult", "PrimitiveResult"}
    return any(kind.__name__ in names for kind in type(data).__mro__)


def read_sampler_object(data: Any, options: Options) -> Reading:
    """Read a ``PrimitiveResult``, one PUB's result, its ``DataBin`` or a ``BitArray``."""
    from qiskit.primitives import BitArray, DataBin, PrimitiveResult

    pubs = []
    for pub in data if isinstance(data, PrimitiveResult) else [data]:
        if isinstance(pub, BitArray):
            fields: Any = {"bits": pub}
        else:
            fields = pub if isinstance(pub, DataBin) else pub.data
        pubs.append(
            {name: (v.array, v.num_bits) for name, v in fields.items() if isinstance(v, BitArray)}
        )
    return _read_pubs(pubs, options)


def read_sampler_json(document: Mapping[str, Any], options: Options) -> Reading:
    """Read what ``qiskit_ibm_runtime.RuntimeEncoder`` wrote for a result, a PUB or a ``BitArray``.

    Only the bit arrays are decoded. ``RuntimeDecoder`` would also build any circuits and objects
    that the file names, and it needs the ``ibm`` extra, which takes over a second to import.
    """
    with reporting_damage():
        whole = document["__type__"] == "PrimitiveResult"
        results = document["__value__"]["pub_results"] if whole else [document]
        pubs = [_decode_registers(result) for result in results]
    return _read_pubs(pubs, options)


def _decode_registers(result: Mapping[str, Any]) -> dict[str, Register]:
    if result["__type__"] == "BitArray":
        return {"bits": _decode_bit_array(result["__value__"])}
    data = result["__value__"]["data"]["__value__"]
    fields = data["fields"]
    # field_names keeps the registers' order even if some tool has sorted the file's keys.
    return {
        name: _decode_bit_array(fields[name]["__value__"])
        for name in data.get("field_names", fields)
        if isinstance(fields[name], dict) and fields[name]["__type__"] == "BitArray"
    }


def _decode_bit_array(value: Mapping[str, Any]) -> Register:
    array = np.load(io.BytesIO(zlib.decompress(base64.b64decode(value["array"]["__value__"]))))
    num_bits = check_count("num_bits", value["num_bits"], least=0)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[-1] != -(-num_bits // 8):
        raise ValueError(f"A {array.dtype} array of shape {array.shape} is not {num_bits} bits.")
    return array, num_bits


def _read_pubs(pubs: Sequence[dict[str, Register]], options: Options) -> Reading:
    options.allow("a sampler result", "pub", "register", "index")
    if not any(pubs):
        raise ValueError("The result holds no measured bits. Is it from a sampler?")
    if (options.pub is None and len(pubs) > 1) or (options.pub or 0) >= len(pubs):
        raise ValueError(
            f"The result holds {len(pubs)} PUBs, which may be different circuits. "
            f"Pick one with pub=, from 0 to {len(pubs) - 1}."
        )
    registers = pubs[options.pub or 0]
    names = registers if options.register is None else options.register
    names = [names] if isinstance(names, str) else list(names)
    chosen = [registers[check_choice("register", name, registers)] for name in names]
    chosen = [(_one_parameter_set(array, options), num_bits) for array, num_bits in chosen]
    width = sum(num_bits for _, num_bits in chosen)
    if not width or not len(chosen[0][0]):
        raise ValueError("The result holds no shots.")
    check_cells(len(chosen[0][0]), width)
    tables = [
        np.unpackbits(array[:, ::-1], axis=1, count=num_bits, bitorder="little")
        for array, num_bits in chosen
    ]
    bits = np.hstack(tables) if len(tables) > 1 else tables[0]
    sizes = [[name, num_bits] for name, (_, num_bits) in zip(names, chosen, strict=True)]
    return Reading("sampler result", "right", bits, notes={"registers": sizes})


def _one_parameter_set(array: np.ndarray, options: Options) -> np.ndarray:
    shape = array.shape[:-2]
    sets = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    try:
        number = (sets if options.index is None else sets[options.index]).item()
    except (IndexError, ValueError):
        raise ValueError(
            f"The PUB holds parameter sets of shape {shape}, each with a distribution of its own. "
            f"Pick one with index=, such as index={(0,) * len(shape)}."
        ) from None
    return array[np.unravel_index(number, shape)]
