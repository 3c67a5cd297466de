"""Compile a tokenizer's regular expressions into the table of a deterministic automaton, which a kernel can follow.

The graph gives the same expressions to RE2, so the automaton must prefer the match that RE2 and Python prefer: the
first alternative that can match, and the most repeats. The method is Thompson's construction and then the subset
construction, with each subset kept in order of preference.
"""

import re
from array import array
from collections import deque
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.kernels.tokenize import DEAD, IGNORED, NO_MATCH, START, SYMBOLS, TOKEN

_MOST_STATES = 4096
_LONGEST_PATTERN = 20_000
_ALL_SYMBOLS = "".join(map(chr, range(SYMBOLS)))
# An opening bracket of a group, a set of symbols, an escaped symbol, or any one character.
_LEXEME = re.compile(r"\(\?:|\[(?:\\.|[^\\\]])+\]|\\.|.", re.DOTALL)
_REPEATS = ("?", "*", "+")
_NOT_SYMBOLS = (*_REPEATS, "(", "[", "\\", "^", "$", "{")


class Automaton(NamedTuple):
    """A deterministic automaton over symbols.

    Args:
        transitions: The state that follows each state and symbol, `[states, SYMBOLS]`.
        outcomes: For each state, whether the symbols read so far are a `TOKEN`, are `IGNORED`, or are `NO_MATCH`.
    """

    transitions: np.ndarray
    outcomes: np.ndarray

    def is_separator(self, symbol: int) -> bool:
        """Tell whether a symbol is in no token, as a space usually is not.

        Args:
            symbol: Any symbol.

        Returns:
            Whether the text on each side of it can be tokenized alone.
        """
        return bool((self.transitions[:, symbol] == DEAD).all())

    def word_symbols(self, symbols: np.ndarray) -> np.ndarray:
        """Find symbols, such as those of letters, any run of which is a token if a separator follows it.

        Args:
            symbols: The symbols to choose from.

        Returns:
            A boolean for each of them. All may be false.
        """
        doubled = self.transitions[self.transitions[START, symbols], symbols]
        candidates = self.outcomes[doubled] == TOKEN
        reached: set[int] = set()
        newest = {START}
        while newest:
            newest = set(self.transitions[list(newest)][:, symbols[candidates]].ravel().tolist()) - reached
            reached |= newest
        return candidates & (self.outcomes[list(reached)] == TOKEN).all()


@dataclass(eq=False)
class _Node:
    """A state of the nondeterministic automaton. With no symbols, it leads on without reading any."""

    symbols: bytes = b""
    following: list[_Node] = field(default_factory=list)  # The preferred one comes first.
    outcome: int = NO_MATCH


class _Fragment(NamedTuple):
    entry: _Node
    exit: _Node


@lru_cache(maxsize=16)
def compile_patterns(pattern: str, ignored: str) -> Automaton:
    """Build the automaton that finds tokens.

    The expressions may hold symbols, sets of them in square brackets, `(?:...)`, `|`, `?`, `*` and `+`.

    Args:
        pattern: Matches a token.
        ignored: Matches what is passed over, and is tried first. It may be empty.

    Returns:
        The automaton, whose state 0 is `DEAD` and state 1 is `START`.

    Raises:
        ValueError: If an expression has other syntax, is too large, or matches a line end or an empty text.
    """
    entries = [_parse(ignored, IGNORED)] if ignored else []
    entries.append(_parse(pattern, TOKEN))
    start = _closure(tuple(entries))
    if start[-1].outcome != NO_MATCH:
        raise ValueError("the pattern matches an empty text")

    subsets: list[tuple[_Node, ...]] = [(), start]
    states = {subset: state for state, subset in enumerate(subsets)}
    closure = lru_cache(maxsize=None)(_closure)  # Many symbols and states lead to the same nodes.
    transitions = []
    for subset in subsets:  # The list grows as new subsets are met.
        row = array("H", [DEAD]) * SYMBOLS
        for nodes, symbols in _moves(subset).items():
            following = closure(nodes)
            if following not in states:
                states[following] = len(subsets)
                subsets.append(following)
            state = states[following]
            for symbol in symbols:
                row[symbol] = state
        transitions.append(row)
        if len(subsets) > _MOST_STATES:
            raise ValueError("the pattern needs too many states")
    outcomes = [subset[-1].outcome if subset else NO_MATCH for subset in subsets]
    return Automaton(np.array(transitions, np.uint16), np.array(outcomes, np.uint8))


def _moves(subset: tuple[_Node, ...]) -> dict[tuple[_Node, ...], list[int]]:
    """The nodes that a subset can go on to, with the symbols that lead to just those."""
    reached: dict[int, list[_Node]] = {}
    for node in subset:
        for symbol in node.symbols:
            reached.setdefault(symbol, []).extend(node.following)
    moves: dict[tuple[_Node, ...], list[int]] = {}
    for symbol, nodes in reached.items():
        moves.setdefault(tuple(nodes), []).append(symbol)
    return moves


def _closure(nodes: tuple[_Node, ...]) -> tuple[_Node, ...]:
    """The nodes that read a symbol or end a match, and can be reached without reading, in order of preference."""
    found: list[_Node] = []
    seen = set()
    waiting = list(reversed(nodes))
    while waiting:
        node = waiting.pop()
        if node in seen:
            continue
        seen.add(node)
        if node.outcome != NO_MATCH:
            return (*found, node)  # Whatever is less preferred than a match can never win.
        if node.symbols:
            found.append(node)
        else:
            waiting.extend(reversed(node.following))
    return tuple(found)


def _parse(pattern: str, outcome: int) -> _Node:
    if len(pattern) > _LONGEST_PATTERN:
        raise ValueError("the pattern is too long")
    lexemes = deque([*_LEXEME.findall(pattern), ")"])
    try:
        whole = _parse_group(lexemes)
    except IndexError, RecursionError, re.error:
        raise ValueError("the pattern is not well formed") from None
    if lexemes:
        raise ValueError("the pattern closes a group that it never opened")
    whole.exit.outcome = outcome
    return whole.entry


def _parse_group(lexemes: deque[str]) -> _Fragment:
    """Read alternatives up to and including the bracket that closes them."""
    group = _Fragment(_Node(), _Node())
    while True:
        last = group.entry
        while lexemes[0] not in ("|", ")"):
            item = _parse_item(lexemes)
            last.following.append(item.entry)
            last = item.exit
        last.following.append(group.exit)
        if lexemes.popleft() == ")":
            return group


def _parse_item(lexemes: deque[str]) -> _Fragment:
    """Read a group or a set of symbols, with the sign that repeats it."""
    lexeme = lexemes.popleft()
    if lexeme == "(?:":
        body = _parse_group(lexemes)
    else:
        after = _Node()
        body = _Fragment(_Node(_symbols_of(lexeme), [after]), after)
    if lexemes[0] not in _REPEATS:
        return body

    repeat = lexemes.popleft()
    item = _Fragment(_Node(following=[body.entry]), _Node())
    if repeat in "*+":
        body.exit.following.append(body.entry)
    body.exit.following.append(item.exit)
    if repeat in "*?":
        item.entry.following.append(item.exit)
    return item


@lru_cache(maxsize=256)
def _symbols_of(lexeme: str) -> bytes:
    symbols = "" if lexeme in _NOT_SYMBOLS else "".join(re.findall(lexeme, _ALL_SYMBOLS))
    if not symbols or "\n" in symbols:
        raise ValueError(f"the pattern cannot hold {lexeme!r}")
    return symbols.encode()
