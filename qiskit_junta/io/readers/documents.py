"""JSON files: finding the data in one, whatever it is wrapped in."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ...common.checks import check_count
from .arrays import is_strings, named_pair, read_array, read_arrays
from .counts import read_counts, read_settings
from .options import Options
from .reading import Reading, show
from .sampler import read_sampler_json
from .strings import DECIMAL, parse_bitstrings

Keys = tuple[str | int, ...]

_OUTCOME = re.compile(r"[01 ]+|0x[0-9a-f]+|0b[01]+", re.IGNORECASE)
_SETTING = re.compile(r"[IXYZ ]+", re.IGNORECASE)
_SAMPLER_TYPES = ("PrimitiveResult", "SamplerPubResult", "PubResult", "BitArray")
_WIDTH_NAMES = ("num_bits", "num_clbits", "memory_slots")


def read_json(text: str, options: Options, shadow: bool) -> Reading:
    """Read the one set of counts, shots or sampler output that the text holds."""
    if '"' not in text:  # What print(counts) gives.
        text = text.replace("'", '"')
    document = _parse(text)
    keys, node = _choose(document, options.key, shadow)
    options = replace(options, key=None)

    def place(*more: str | int) -> str:
        return f"line {_line(text, (*keys, *more))} ({show(_path((*keys, *more)))})"

    if _is_sampler(node):
        if shadow:
            raise ValueError("A sampler result holds outcomes but no bases. Use load_samples.")
        return read_sampler_json(node, options)
    if _is_pair(node):
        return read_arrays(node, options, shadow)
    if _is_table(node):
        options.allow("a table in JSON", "form")
        return read_array(node, options, shadow)
    options.allow("counts or bitstrings in JSON")
    if _is_settings(node) != shadow:
        raise ValueError(
            'It holds outcomes but no bases, as in {"XZY": {"010": 12}}. Use load_samples.'
            if shadow
            else "It holds counts for each setting. Use load_shadow, or pick one with key=."
        )
    if shadow:
        return read_settings(node, options, place)
    width = _stated(document, keys, _WIDTH_NAMES)
    if is_strings(node):
        bits = parse_bitstrings(node, lambda row: place(node[row]), options, width)
        return Reading("bitstrings", options.bit_order, bits)
    shots = options.shots or _stated(document, keys, ("shots", "num_shots"))
    reading = read_counts(node, replace(options, shots=shots), place, width)
    if reading.counts is not None and shots not in (None, total := int(reading.counts.sum())):
        raise ValueError(
            f"The counts add up to {total:,}, not to the {shots:,} shots stated. "
            f"If none are missing, pass shots={total}."
        )
    return reading


def _parse(text: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(result := dict(pairs)) < len(pairs):  # json alone would keep only the last.
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise ValueError(
                f"line {_line(text, (key, key))}: the key {show(key)} appears twice in one object. "
                "Merge the entries."
            )
        return result

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        found = text[error.pos : error.pos + 20].partition("\n")[0]
        raise ValueError(
            f"line {error.lineno}: invalid JSON at {show(found) if found else 'the end'}: "
            f"{error.msg}."
        ) from error


def _choose(document: Any, key: str | None, shadow: bool) -> tuple[Keys, Any]:
    """The place and value of the data, which ``key`` must pick if there is a choice."""
    start = _follow(document, key)
    found = list(_search(*start, _is_data)) or list(_search(*start, _is_table))
    found = found or list(
        _search(*start, lambda node: _has_entry(node, DECIMAL, int | float | str))
    )
    if shadow:
        found = [item for item in found if _is_settings(item[1]) or _is_pair(item[1])] or found
    if not found:
        example = '{"XZY": {"010": 12}}' if shadow else '{"010": 12}'
        raise ValueError(f"It holds no counts such as {example}, and no list of shots.")
    if len(found) > 1:
        paths = [_path(keys) for keys, _ in found]
        raise ValueError(f"It holds {len(paths)} sets of data, {show(paths)}. Pick one with key=.")
    return found[0]


def _follow(node: Any, key: str | None) -> tuple[Keys, Any]:
    keys: Keys = ()
    if key is None:
        return keys, node
    for step in [key] if isinstance(node, dict) and key in node else str(key).split("/"):
        children = {str(name): (name, child) for name, child in _children(node)}
        if step not in children:
            raise ValueError(f"key names {step!r}, but the choices are {show(list(children))}.")
        name, node = children[step]
        keys += (name,)
    return keys, node


def _search(keys: Keys, node: Any, wanted: Callable[[Any], bool]) -> Iterator[tuple[Keys, Any]]:
    if wanted(node):
        yield keys, node
    elif not _is_table(node):
        for name, child in _children(node):
            if isinstance(child, dict | list):
                yield from _search((*keys, name), child, wanted)


def _children(node: Any) -> Any:
    if isinstance(node, dict):
        return node.items()
    return enumerate(node) if isinstance(node, list) else ()


def _is_data(node: Any) -> bool:
    if is_strings(node):
        return any(_OUTCOME.fullmatch(str(item)) for item in node[:5])
    is_counts = _has_entry(node, _OUTCOME, int | float | str | None)
    return is_counts or _is_settings(node) or _is_sampler(node) or _is_pair(node)


def _has_entry(node: Any, pattern: re.Pattern[str], kind: Any) -> bool:
    """One good entry among the first is enough, so that damaged data are reported, not skipped."""
    entries = itertools.islice(node.items(), 5) if isinstance(node, dict) else ()
    return any(pattern.fullmatch(key) and isinstance(value, kind) for key, value in entries)


def _is_settings(node: Any) -> bool:
    return _has_entry(node, _SETTING, dict)


def _is_sampler(node: Any) -> bool:
    return isinstance(node, dict) and node.get("__type__") in _SAMPLER_TYPES


def _is_pair(node: Any) -> bool:
    return isinstance(node, dict) and len(node) < 100 and named_pair(node) is not None


def _is_table(node: Any) -> bool:
    first = node[0] if isinstance(node, list) and node else None
    return isinstance(first, list) and bool(first) and isinstance(first[0], int | float)


def _stated(document: Any, keys: Keys, names: tuple[str, ...]) -> int | None:
    """The number under one of these names in the nearest object around the data, or its header."""
    value = None
    for key in keys:
        if isinstance(document, dict):
            for holder, name in itertools.product((document.get("header"), document), names):
                if isinstance(holder, dict) and type(holder.get(name)) is int:
                    value = check_count(name, holder[name])
        document = document[key]
    return value


def _path(keys: Keys) -> str:
    return "/".join(map(str, keys))


def _line(text: str, keys: Keys) -> int:
    """The line on which the last of these keys first appears after the others."""
    position = -1
    for key in keys:
        if isinstance(key, str):
            position = max(position, text.find(json.dumps(key, ensure_ascii=False), position + 1))
    return text.count("\n", 0, max(position, 0)) + 1
