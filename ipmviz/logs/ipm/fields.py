"""Read a field at many places of one text at once.

NumPy fetches eight bytes from each place, and works on them as one integer. The caller knows which are digits.
"""

import numpy as np
import pyarrow as pa

# A pass over this much text stays in the processor's cache.
BLOCK_BYTES = 2**18
# The low halves of a word's last bytes, which are the values of digits.
_LAST_DIGITS = np.array([(2**64 - 2 ** (64 - 8 * count)) & 0x0F0F0F0F0F0F0F0F for count in range(9)], np.uint64)
# By a number's exponent, plus 100 if that is negative. Powers of ten are exact up to the 22nd, so one product or
# quotient is rounded just as a parser would round it.
_POWERS = [*range(-4, 96), *range(-4, -104, -1)]
_TIMES = np.array([float(10 ** max(power, 0)) if abs(power) <= 22 else np.nan for power in _POWERS])
_OVER = np.array([float(10 ** max(-power, 0)) for power in _POWERS])


def windows(data: bytes | np.ndarray, width: int) -> np.ndarray:
    """The `width` bytes at each place, without a copy."""
    return np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))


def strings(data: bytes, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """The fields must be in order."""
    with_gaps = pieces(data, np.stack([starts, ends], axis=1).ravel())
    every_other = pa.py_buffer(np.arange(0, 2 * len(starts), 2, dtype=np.int64))
    return with_gaps.take(pa.Array.from_buffers(pa.int64(), len(starts), [None, every_other]))


def pieces(data: bytes | np.ndarray, edges: np.ndarray) -> pa.Array:
    """The text between each edge and the next, without a copy."""
    buffers = [None, pa.py_buffer(edges.astype(np.int64, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(edges) - 1, buffers)


def values(column: pa.Array, dtype: type) -> np.ndarray:
    return np.frombuffer(column.buffers()[1], dtype, len(column))


def factorize(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As pandas does it, for 64-bit integers."""
    if not len(numbers):
        return numbers, numbers
    encoded = pa.Array.from_buffers(pa.int64(), len(numbers), [None, pa.py_buffer(numbers)]).dictionary_encode()
    return values(encoded.indices, np.int32), values(encoded.dictionary, np.int64)


def words(data: bytes, starts: np.ndarray) -> np.ndarray:
    """The eight bytes at each start, as one integer."""
    return windows(data, 8)[starts].view("<u8")


def integers(words: np.ndarray, digits: np.ndarray) -> np.ndarray:
    """The number in the last `digits` bytes of each word, or in all eight."""
    return _joined(words & _LAST_DIGITS.take(digits, mode="clip"))


def scientific(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From two words, numbers like `1.2345e-06` as C prints them with `%.4e`. NaN if one would not come out exact."""
    digits = (first & 0x0F) << 24 | (first & 0x0F0F0F0F0000) << 16
    power = ((second & 0x0F) * 10 + (second >> 8 & 0x0F)).view(np.int64) + 100 * (first >> 56 == ord("-"))
    return _joined(digits) * _TIMES.take(power, mode="clip") / _OVER.take(power, mode="clip")


def _joined(digits: np.ndarray) -> np.ndarray:
    """Eight digits, one per byte, are joined in place into twos, fours and one number."""
    for factor, bits, kept in ((10, 8, 0x00FF00FF00FF00FF), (100, 16, 0x0000FFFF0000FFFF), (10_000, 32, 0xFFFFFFFF)):
        digits *= (factor << bits) + 1
        digits >>= bits
        digits &= kept
    return digits.view(np.int64)


def find_all(data: bytes, word: bytes) -> list[int]:
    """Where a `word` starts whose last letters make rare pairs. This is several times as fast as `bytes.find`."""
    pairs, back = np.frombuffer(data, "<u2", len(data) // 2), len(word) - 4
    memory = bytearray(min(len(pairs), BLOCK_BYTES // 2))
    marks, starts = np.frombuffer(memory, bool), []
    wanted = [(place, int.from_bytes(word[place : place + 2], "little")) for place in (back, back + 1)]
    for first in range(0, len(pairs), BLOCK_BYTES // 2):
        block = pairs[first : first + BLOCK_BYTES // 2]
        for offset, pair in wanted:
            np.equal(block, pair, out=marks[: len(block)])
            place = -1
            while (place := memory.find(1, place + 1, len(block))) >= 0:
                starts.append(2 * (first + place) - offset)
    return sorted(start for start in starts if start >= 0 and data.startswith(word, start))
