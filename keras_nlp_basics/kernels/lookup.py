"""A hash table from tokens to consecutive ids.

Token i of a text lies between `bounds[i] + 1` and `bounds[i + 1]`, and the text has eight spare bytes at its end.
A slot holds a token's first eight bytes, then its length and 1 + its id, so most look-ups touch one cache line.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.simd import prefetch

UNKNOWN_ID, LINE_END_ID = -1, -2
_U = np.uint64
_AHEAD = 12


@intrinsic
def _eight_bytes(_: Any, text: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.gep(context.make_array(text)(context, builder, values[0]).data, [values[1]])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(text, types.intp), emit


@helper
def _piece(text: np.ndarray, at: int, stop: int) -> Any:
    """Up to eight bytes, and at least one, as a number."""
    return _eight_bytes(text, at) << _U(64 - 8 * min(stop - at, 8) & 63)


@helper
def mix(key: Any) -> Any:
    key = (key ^ key >> _U(32)) * _U(0x9E3779B97F4A7C15)
    return key ^ key >> _U(32)


@helper
def _home(text: np.ndarray, start: int, stop: int, slots: np.ndarray) -> Any:
    key = mix(_piece(text, start, stop))
    for at in range(start + 8, stop, 8):
        key = mix(key + _piece(text, at, stop))
    return mix(key) << _U(1) & _U(len(slots) - 1)


@helper
def _find(
    text: np.ndarray, start: int, stop: int, slots: np.ndarray, words: np.ndarray, word_bounds: np.ndarray
) -> Any:
    """The slot that holds the token, or the empty one where it belongs."""
    slot, head = _home(text, start, stop, slots), _piece(text, start, stop)
    while slots[slot + _U(1)]:
        entry = slots[slot + _U(1)]
        if slots[slot] == head and entry >> _U(32) == _U(stop - start):
            if stop - start <= 8:
                break
            shift, at = word_bounds[np.int64(entry & _U(0xFFFFFFFF)) - 1] + 1 - start, start + 8
            while at < stop and _piece(text, at, stop) == _piece(words, at + shift, stop + shift):
                at += 8
            if at >= stop:
                break
        slot = slot + _U(2) & _U(len(slots) - 1)
    return slot


@kernel
def look_up(
    text: np.ndarray,
    bounds: np.ndarray,
    ids: np.ndarray,
    done: int,
    slots: np.ndarray,
    words: np.ndarray,
    word_bounds: np.ndarray,
    size: int,
    add: bool,
) -> tuple[int, int]:
    """Fill `ids` from position `done` on, adding new tokens to the `size` known ones if asked.

    Stops early when `words` or `word_bounds` is full. Returns the new values of `done` and `size`.
    """
    for i in range(done, len(ids)):
        if i + _AHEAD < len(ids):
            prefetch(slots, _home(text, bounds[_U(i + _AHEAD)] + 1, bounds[_U(i + _AHEAD + 1)], slots))
        start, stop = bounds[_U(i)] + 1, bounds[_U(i + 1)]
        if start == stop:
            ids[i] = LINE_END_ID
            continue
        slot = _find(text, start, stop, slots, words, word_bounds)
        if add and not slots[slot + _U(1)]:
            at = word_bounds[size] + 1
            if size + 1 == len(word_bounds) or at + stop - start + 8 >= len(words):
                return i, size
            for k in range(stop - start):
                words[at + k] = text[start + k]
            size += 1
            word_bounds[size] = at + stop - start
            slots[slot], slots[slot + _U(1)] = _piece(text, start, stop), _U(stop - start) << _U(32) | _U(size)
        ids[_U(i)] = np.int64(slots[slot + _U(1)] & _U(0xFFFFFFFF)) - 1
    return len(ids), size
