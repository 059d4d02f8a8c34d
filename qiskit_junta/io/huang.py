"""Writing the ``measurement.txt`` of Huang's ``prediction_shadow``."""

import numpy as np

from ..common import planes
from ..common.atomic import PathLike, atomic_write

_BLOCK_CELLS = 2**17  # Their text stays in cache.
# By 4 * (measured in X) + 2 * (measured in Y) + outcome. Zeros pad each word to eight bytes.
_WORDS = np.array([f"{basis} {sign} " for basis in "ZYX" for sign in (1, -1)], "S8")
_LAST_WORDS = np.strings.add(np.strings.rstrip(_WORDS), b"\n")


def write_huang(path: PathLike, data: np.ndarray, shots: int) -> None:
    """Write the number of qubits, then a line such as ``Z 1 X -1`` for each shot in the planes."""
    step = max(_BLOCK_CELLS // len(data) // 64, 1) * 64
    with atomic_write(path) as file:
        file.write(b"%d\n" % len(data))
        for start in range(0, shots, step):
            words = np.ascontiguousarray(data[:, :, start // 64 : (start + step) // 64])
            in_x, in_y, bits = planes.unpack(words, min(step, shots - start)).swapaxes(0, 1)
            codes = (4 * in_x + 2 * in_y + bits).T
            block = _WORDS.take(codes)
            block[:, -1] = _LAST_WORDS.take(codes[:, -1])
            file.write(block.tobytes().translate(None, b"\0"))
