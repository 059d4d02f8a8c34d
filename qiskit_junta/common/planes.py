"""Bit planes, the form in which every record is held.

``planes[column, plane, word]`` holds 64 shots in each ``uint64``, shot 0 in the lowest bit. Rows of
words are zero-padded to whole 64-byte cache lines, on which they start, so kernels can read them as
aligned vectors. The last plane is always the outcome bit.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

_BLOCK_CELLS = 2**18  # Temporaries of this size stay in cache.


def zeros(columns: int, depth: int, rows: int) -> np.ndarray:
    """Empty planes with room for ``rows`` shots."""
    return _aligned(np.zeros, (columns, depth, -(-rows // 512) * 8))


def scratch(*shape: int) -> np.ndarray:
    """Words for a kernel to write to, which start on a cache line."""
    return _aligned(np.empty, shape)


def _aligned(make: Callable[..., np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    buffer = make(math.prod(shape) + 8, np.uint64)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + math.prod(shape)].reshape(shape)


def pack(*layers: tuple[np.ndarray, int]) -> np.ndarray:
    """One plane for each ``(table, value)``, set where the (shots, columns) table has the value."""
    rows, columns = layers[0][0].shape
    planes = zeros(columns, len(layers), rows)
    step = max(_BLOCK_CELLS // columns // 512, 1) * 512
    for plane, (table, value) in zip(planes.view(np.uint8).swapaxes(0, 1), layers, strict=True):
        for start in range(0, rows, step):
            octets = _octets(table[start : start + step], value)
            plane[:, start // 8 : start // 8 + octets.shape[1]] = octets
    return planes


def _octets(table: np.ndarray, value: int) -> np.ndarray:
    """Where each column has the value, eight shots to a byte."""
    if table.strides[0] == table.itemsize:  # packbits is only quick along adjacent cells.
        return np.packbits(np.equal(table.T, value), axis=1, bitorder="little")
    flags = np.zeros((-(-len(table) // 8), 8, table.shape[1]), np.uint8)
    np.equal(table, value, out=flags.reshape(-1, table.shape[1])[: len(table)].view(bool))
    return np.einsum("rbc,b->rc", flags, 1 << np.arange(8, dtype=np.uint8)).T


def pack_repeated(layers: list[tuple[np.ndarray, int]], counts: np.ndarray) -> np.ndarray:
    """``pack`` with each row repeated, in blocks so that no table of all the shots is built."""
    columns = layers[0][0].shape[1]
    edges = np.concatenate([[0], counts.cumsum()])
    planes = zeros(columns, len(layers), int(edges[-1]))
    step = max(16 * _BLOCK_CELLS // columns // 512, 1) * 512
    for start in range(0, edges[-1], step):
        first, last = edges.searchsorted([start, start + step], side="right")
        repeats = np.diff(edges[first - 1 : last + 1].clip(start, start + step))
        rows = slice(first - 1, last)
        block = pack(*((table[rows].repeat(repeats, axis=0), value) for table, value in layers))
        planes[:, :, start // 64 : start // 64 + block.shape[2]] = block
    return planes


def unpack(planes: np.ndarray, rows: int) -> np.ndarray:
    """The last axis of ``planes`` as one ``uint8`` a shot."""
    return np.unpackbits(planes.view(np.uint8), axis=-1, count=rows, bitorder="little")


def flip(plane: np.ndarray, flags: np.ndarray) -> None:
    """Invert, in place, the shots of one plane that have a flag."""
    packed = np.packbits(flags, bitorder="little")
    plane.view(np.uint8)[: len(packed)] ^= packed


def select(planes: np.ndarray, columns: Sequence[int] | np.ndarray) -> np.ndarray:
    """An aligned copy of some columns."""
    chosen = zeros(len(columns), planes.shape[1], planes.shape[2] * 64)
    return np.take(planes, np.asarray(columns, np.intp), axis=0, out=chosen, mode="clip")


def take(planes: np.ndarray, shots: np.ndarray) -> np.ndarray:
    """The given shots, in the order given."""
    columns, depth, words = planes.shape
    first, stop = int(shots.min()) // 64, int(shots.max()) // 64 + 1
    rows, places = planes.reshape(-1, words)[:, first:stop], shots - 64 * first
    taken = zeros(columns, depth, len(shots))
    taken_rows = taken.reshape(len(rows), -1).view(np.uint8)[:, : -(-len(shots) // 8)]
    step = 8 * max(_BLOCK_CELLS // (64 * rows.shape[1]), 1)
    for start in range(0, len(rows), step):
        picked = _eight_rows_a_byte(rows[start : start + step]).take(places, axis=1)
        for bit in range(8):
            out = taken_rows[start + bit : start + step : 8]
            out[:] = np.packbits(picked[: len(out)] & (1 << bit), axis=1, bitorder="little")
    return taken


def _eight_rows_a_byte(rows: np.ndarray) -> np.ndarray:
    """Bit j of the byte ``[i, shot]`` is that shot's bit in row 8 i + j."""
    merged = np.zeros((-(-len(rows) // 8), 8 * rows.shape[1]), np.uint64)
    for bit in range(min(8, len(rows))):
        flags = unpack(rows[bit::8], 64 * rows.shape[1]).view(np.uint64)
        merged[: len(flags)] |= flags << bit
    return merged.view(np.uint8)


def concatenate(parts: list[tuple[np.ndarray, int]]) -> np.ndarray:
    """The planes of several ``(planes, rows)`` end to end, shifted as whole words."""
    if len(parts) == 1:
        return parts[0][0]
    columns, depth, _ = parts[0][0].shape
    joined, start = zeros(columns, depth, sum(rows for _, rows in parts)), 0
    for part, rows in parts:
        word, shift = divmod(start, 64)
        for offset, piece in enumerate([part << shift, part >> (64 - shift)]):
            window = joined[:, :, word + offset :][:, :, : part.shape[2]]
            window |= piece[:, :, : window.shape[2]]
        start += rows
    return joined
