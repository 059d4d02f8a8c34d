"""Results of Qiskit's SamplerV2 and of IBM's Executor, as objects or as ``job-*-result.json``.

Only the bits are decoded. IBM's own decoders would also build any circuits and objects that the
file names, and they need the ``ibm`` extra, which takes over a second to import.
"""

import base64
import io
import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...common.checks import check_choice, check_count
from ..archive import reporting_damage
from .options import Options
from .reading import Reading, pack

# One PUB's classical registers, each shaped (*parameter sets, shots, bits) with bit 0 first.
Registers = dict[str, np.ndarray]

SAMPLER_TYPES = ("PrimitiveResult", "SamplerPubResult", "PubResult", "DataBin", "BitArray")
EXECUTOR_TYPES = ("QuantumProgramResult", "QuantumProgramItemResult")
_EXECUTOR_VERSIONS = ("v0.1", "v0.2", "v1.0", "v1.1", "v2.0")  # The last compresses its tensors.


def read_sampler_object(data: object, options: Options) -> Reading:
    """Read a ``PrimitiveResult``, one PUB's result, its ``DataBin`` or a ``BitArray``."""
    from qiskit.primitives import BitArray, PrimitiveResult

    pub = _one_pub(list(data) if isinstance(data, PrimitiveResult) else [data], options)
    fields = {"bits": pub} if isinstance(pub, BitArray) else getattr(pub, "data", pub)
    arrays = {name: value for name, value in fields.items() if isinstance(value, BitArray)}
    return _join({name: _unpack(a.array, a.num_bits) for name, a in arrays.items()}, options)


def read_sampler_json(document: Mapping, options: Options) -> Reading:
    """Read what ``RuntimeEncoder`` wrote for a result, a PUB or a ``BitArray``."""
    with reporting_damage():
        whole = document["__type__"] == "PrimitiveResult"
        pubs = list(document["__value__"]["pub_results"]) if whole else [document]
    pub, registers = _one_pub(pubs, options), {}
    with reporting_damage():
        data = {"fields": {"bits": pub}}
        if pub["__type__"] != "BitArray":
            data = pub["__value__"]["data"]["__value__"]
        # field_names keeps the registers' order even if some tool has sorted the file's keys.
        for name in data.get("field_names", data["fields"]):
            field = data["fields"][name]
            if isinstance(field, dict) and field["__type__"] == "BitArray":
                encoded = base64.b64decode(field["__value__"]["array"]["__value__"])
                array = np.load(io.BytesIO(zlib.decompress(encoded)))
                registers[name] = _unpack(array, field["__value__"]["num_bits"])
    return _join(registers, options)


def read_executor(document: Mapping, options: Options) -> Reading:
    """Read the body of an Executor job's result."""
    version = check_choice("schema_version", document["schema_version"], _EXECUTOR_VERSIONS)
    item, registers = _one_pub(document["data"], options), {}
    with reporting_damage():
        for name, tensor in item["results"].items():
            if tensor["dtype"] == "bool":
                encoded, size = base64.b64decode(tensor["data"]), math.prod(tensor["shape"])
                packed = zlib.decompress(encoded) if version == "v2.0" else encoded
                bits = _unpack(np.frombuffer(packed, np.uint8)[None, ::-1], size)
                registers[name] = bits.reshape(tensor["shape"])
        registers = _untwirled(registers, document.get("passthrough_data"))
    return _join(registers, options)


def read_executor_object(result: Any, options: Options) -> Reading:
    """Read a ``QuantumProgramResult``, or one of its items."""
    item = _one_pub([result] if isinstance(result, Mapping) else list(result), options)
    arrays = {name: array for name, array in item.items() if array.dtype == bool}
    return _join(_untwirled(arrays, getattr(result, "passthrough_data", None)), options)


def _untwirled(arrays: Registers, passthrough: object) -> Registers:
    """The registers among an Executor's arrays, with the twirling undone as IBM's Sampler does."""
    registers = {
        name: bits ^ arrays.get(f"measurement_flips.{name}", False)
        for name, bits in arrays.items()
        if name != "pauli_signs" and not name.startswith("measurement_flips.")
    }
    if isinstance(passthrough, dict) and passthrough.get("post_processor", {}).get("twirling"):
        # The first axis counts the twirls, whose shots all belong together.
        return {name: np.concatenate(bits, axis=-2) for name, bits in registers.items()}
    return registers


def _unpack(array: np.ndarray, num_bits: int) -> np.ndarray:
    """The bits of rows of big-endian bytes, as a ``BitArray`` holds them."""
    check_count("num_bits", num_bits, least=0)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[-1] != -(-num_bits // 8):
        raise ValueError(f"A {array.dtype} array of shape {array.shape} is not {num_bits} bits.")
    return np.unpackbits(array[..., ::-1], axis=-1, count=num_bits, bitorder="little")


def _one_pub(pubs: Sequence, options: Options) -> Mapping:
    options.allow("a sampler result", "pub", "register", "index")
    return options.pick("pub", pubs, "PUBs")


def _join(registers: Registers, options: Options) -> Reading:
    """The chosen registers side by side, the first as the lowest bits."""
    names = list(registers) if options.register is None else options.register
    names = [names] if isinstance(names, str) else names
    chosen = [registers[check_choice("register", name, registers)] for name in names]
    if not any(bits.size and bits.ndim > 1 for bits in chosen):
        raise ValueError("The result holds no shots of measured bits. Is it from a sampler?")
    tables = [_one_parameter_set(bits, options) for bits in chosen]
    reading = pack("sampler result", "right", np.hstack(tables))
    reading.provenance["registers"] = [[name, registers[name].shape[-1]] for name in names]
    return reading


def _one_parameter_set(bits: np.ndarray, options: Options) -> np.ndarray:
    shape = bits.shape[:-2]
    sets = np.arange(math.prod(shape)).reshape(shape)
    try:
        number = (sets if options.index is None else sets[options.index]).item()
    except (IndexError, ValueError):
        cause = f"The PUB holds parameter sets of shape {shape}, each with its own distribution."
        raise options.error(cause, "Pick one with", "index") from None
    return bits[np.unravel_index(number, shape)]
