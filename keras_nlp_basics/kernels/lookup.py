"""A hash table from tokens to consecutive ids.

Token i of a text lies between `bounds[i] + 1` and `bounds[i + 1]`, and the text has eight spare bytes at its end.
A slot is two numbers, so most look-ups touch one cache line. The first is the token's first eight bytes. The second,
its entry, holds its length above 1 + its id, and is 0 in an empty slot. Collisions go to the next slot.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.simd import prefetch_to_read

UNKNOWN_ID = -1
LINE_END_ID = -2
SLOT_SIZE = 2
SPARE_BYTES = 8  # Look-ups read whole machine words.

_U = np.uint64  # Unsigned indices spare numba its check for negative ones.
_PIECE = 8  # bytes
_ID_BITS = 32
_GOLDEN_RATIO = 0x9E3779B97F4A7C15  # 2**64 / φ, the multiplier of Fibonacci hashing
_AHEAD = 12  # A token's slot is fetched so many tokens early.


@intrinsic
def _eight_bytes(_: Any, text: Any, at: Any) -> Any:
    """Load `text[at : at + 8]` as one number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.gep(context.make_array(text)(context, builder, values[0]).data, [values[1]])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(text, types.intp), emit


@helper
def _piece(text: np.ndarray, at: int, stop: int) -> Any:
    """Up to eight bytes, and at least one, as a number. The shift drops those from `stop` on."""
    unwanted_bits = 8 * (_PIECE - min(stop - at, _PIECE))
    return _eight_bytes(text, at) << _U(unwanted_bits & 63)


@helper
def mix(key: Any) -> Any:
    """Hash a number.

    Args:
        key: An unsigned 64-bit number.

    Returns:
        Another, whose low bits depend on all the bits of the key.
    """
    key = (key ^ key >> _U(32)) * _U(_GOLDEN_RATIO)
    return key ^ key >> _U(32)


@helper
def _home(text: np.ndarray, start: int, stop: int, slots: np.ndarray) -> Any:
    """The first slot to try for a token."""
    key = mix(_piece(text, start, stop))
    for at in range(start + _PIECE, stop, _PIECE):
        key = mix(key + _piece(text, at, stop))
    return mix(key) * _U(SLOT_SIZE) & _U(len(slots) - 1)


@helper
def _note_home(text: np.ndarray, bounds: np.ndarray, ids: np.ndarray, token: int, slots: np.ndarray) -> None:
    """Start to fetch a token's first slot. Its number waits in `ids` until the token's turn comes."""
    home = _home(text, bounds[_U(token)] + 1, bounds[_U(token + 1)], slots)
    ids[_U(token)] = home
    prefetch_to_read(slots, home)


@helper
def _id_in(entry: Any) -> Any:
    """An entry's id. That of an empty slot is `UNKNOWN_ID`."""
    return np.int64(entry & _U((1 << _ID_BITS) - 1)) - 1


@helper
def _has_same_tail(text: np.ndarray, start: int, stop: int, words: np.ndarray, word_start: int) -> bool:
    """Whether a token and a known word of the same length agree after their first piece."""
    shift = word_start - start
    at = start + _PIECE
    while at < stop and _piece(text, at, stop) == _piece(words, at + shift, stop + shift):
        at += _PIECE
    return at >= stop


@helper
def _find(
    text: np.ndarray, start: int, stop: int, home: int, slots: np.ndarray, words: np.ndarray, word_bounds: np.ndarray
) -> Any:
    """The slot that holds the token, or the empty one where it belongs."""
    slot = _U(home)
    head = _piece(text, start, stop)
    while slots[slot + _U(1)]:
        entry = slots[slot + _U(1)]
        if slots[slot] == head and entry >> _U(_ID_BITS) == _U(stop - start):
            if stop - start <= _PIECE:
                break
            if _has_same_tail(text, start, stop, words, word_bounds[_id_in(entry)] + 1):
                break
        slot = slot + _U(SLOT_SIZE) & _U(len(slots) - 1)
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
    """Find the ids of some tokens. When adding, it stops early if `words` or `word_bounds` is full.

    Args:
        text: The tokens' bytes.
        bounds: Their bounds, `[tokens + 1]`.
        ids: Receives each token's id, or `UNKNOWN_ID`, or `LINE_END_ID` if it is empty, `int32[tokens]`.
            Past the new `done`, it holds numbers that mean nothing.
        done: How many tokens an earlier call has dealt with.
        slots: The hash table, whose length is a power of two.
        words: The bytes of the known tokens, in order of id.
        word_bounds: Their bounds, `[most words + 1]`.
        size: How many tokens are known.
        add: Whether a new token gets the next id.

    Returns:
        The new values of `done` and `size`.
    """
    for i in range(done, min(done + _AHEAD, len(ids))):
        _note_home(text, bounds, ids, i, slots)
    for i in range(done, len(ids)):
        if i + _AHEAD < len(ids):
            _note_home(text, bounds, ids, i + _AHEAD, slots)
        start = bounds[_U(i)] + 1
        stop = bounds[_U(i + 1)]
        length = stop - start
        if length == 0:
            ids[i] = LINE_END_ID
            continue
        slot = _find(text, start, stop, ids[_U(i)], slots, words, word_bounds)
        if add and not slots[slot + _U(1)]:
            at = word_bounds[size] + 1
            if size + 1 == len(word_bounds) or at + length + _PIECE >= len(words):
                return i, size
            for k in range(length):
                words[at + k] = text[start + k]
            size += 1
            word_bounds[size] = at + length
            slots[slot] = _piece(text, start, stop)
            slots[slot + _U(1)] = _U(length) << _U(_ID_BITS) | _U(size)
        ids[_U(i)] = _id_in(slots[slot + _U(1)])
    return len(ids), size
