"""JSON files: finding the data in one, whatever it is wrapped in."""

import gc
import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from ...common.checks import check_count
from ...common.errors import Name, OptionError
from .arrays import named_pair, read_array, read_arrays
from .atoms import is_atom_shot, read_atoms
from .backends import read_result_dict
from .braket import read_braket
from .counts import Source, read_counts, read_settings, read_strings
from .histograms import is_flat
from .ibm import SAMPLER_TYPES, read_executor, read_sampler_json
from .options import Options
from .pytket import is_outcome_array, is_pytket, read_pytket
from .reading import Reading, show
from .strings import DECIMAL, is_strings, is_tuple

Keys = tuple[str | int, ...]  # The way from the top of a document to one of its nodes.

_OUTCOME = re.compile(r"[01 ]+|0x[0-9a-f]+|0b[01]+", re.IGNORECASE)
_SETTING = re.compile(r"[IXYZ ]+", re.IGNORECASE)
_DATA_NAME = re.compile("count|shot|sample|measure|memory|(?<!qu)bit|outcome|result|(?<!meta)data")
_SHARES_NAME = re.compile("probab|probs?(?![a-z])|percent|pct|%")
_ENTRIES_SEEN = 5  # One good entry among these will do, so that damage is reported, not skipped.
_KEEP_BASES = (
    "If they were measured in different bases, they are one shadow. Save them all as CSV, with the "
    "header basis,outcome,count and rows such as XZY,010,12."
)


def read_json(text: str, options: Options) -> Reading:
    """Read the one set of counts, shots or vendor's output that the text holds."""
    text = text if '"' in text else text.replace("'", '"')  # As print(counts) gives it.
    document = _parse(text)
    keys, node = _choose(document, options)
    options, reader = replace(options, key=None), _reader(node)

    def place(*more: str | int) -> str:
        return f"line {_line(text, (*keys, *more))} ({show(_path((*keys, *more)))})"

    if reader and reader is not read_settings:
        return reader(node, options)
    if _is_table(node) or is_flat(node):
        options.allow("numbers in JSON", "form")
        return read_array(node, options)
    options.allow("counts or bitstrings in JSON", "form")
    source = Source(
        place,
        num_bits=_stated(document, keys, ("num_bits", "num_clbits", "memory_slots")),
        shots=_stated(document, keys, ("shots", "num_shots")),
        shares=bool(_SHARES_NAME.search(_name(keys))),
    )
    if is_strings(node):
        return read_strings(node, lambda row: place(node[row]), options, source)
    return (reader or read_counts)(node, options, source)


def vendor_reader(node: object) -> Callable[..., Reading] | None:
    """The reader for a vendor's output, which names itself by its keys."""
    if isinstance(node, list) and node and isinstance(node[0], dict) and is_atom_shot(node[0]):
        return read_atoms
    if not isinstance(node, dict):
        return None
    if "braketSchemaHeader" in node:
        return read_braket
    if node.get("__type__") in SAMPLER_TYPES:
        return read_sampler_json
    if "schema_version" in node and _lists(node.get("data"), "results"):
        return read_executor
    if "backend_name" in node and _lists(node.get("results"), "data"):
        return read_result_dict
    return read_pytket if is_pytket(node) else None


def _reader(node: object) -> Callable[..., Reading] | None:
    """The reader for an object whose own keys say what it is."""
    reader = vendor_reader(node)
    if reader or not isinstance(node, dict):
        return reader
    if _has_entry(node, lambda key, _: _SETTING.fullmatch(key)):
        return read_settings
    return read_arrays if len(node) < 100 and named_pair(node) else None


def _parse(text: str) -> object:
    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        result = dict(pairs)
        if len(result) < len(pairs):  # json alone would keep only the last.
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            cause = f"the key {show(key)} appears twice in one object. Merge the entries."
            raise ValueError(f"line {_line(text, (key, key))}: {cause}")
        return result

    # JSON has no cycles, and searching a large file's pairs for them takes as long as parsing it.
    was_collecting = gc.isenabled()
    if was_collecting:
        gc.disable()
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except RecursionError as error:
        raise ValueError("The JSON is nested too deeply to be data.") from error
    except json.JSONDecodeError as error:
        found = text[error.pos : error.pos + 20].partition("\n")[0]
        place = show(found) if found else "the end"
        raise ValueError(f"line {error.lineno}: invalid JSON at {place}: {error.msg}.") from error
    finally:
        if was_collecting:
            gc.enable()


def _choose(document: object, options: Options) -> tuple[Keys, Any]:
    """The place and value of the data, which ``key`` must pick if there is any doubt."""
    start, top = _follow(document, options.key)
    found = dict(_search(start, top, _is_data))
    if not found and isinstance(top, dict) and top.keys() >= {"id", "backend", "program"}:
        result = show(f"job-{top['id']}-result.json")
        raise ValueError(f"It describes an IBM job. The shots are in the result file, {result}.")
    for weaker_sign in (
        _is_table,
        lambda node: _has_count(node, DECIMAL.fullmatch),
        lambda node: is_flat(node) and (node is top or options.form is not None),
    ):
        found = found or dict(_search(start, top, weaker_sign))
    found = {keys: node for keys, node in found.items() if not _is_rates(node)} or found
    if options.expects_bases is not False:
        shadows = (read_settings, read_arrays)
        found = {keys: node for keys, node in found.items() if _reader(node) in shadows} or found
    if not found:
        raise ValueError('It holds no counts such as {"010": 12} or {"XZY": {...}}, and no shots.')
    paths = [_path(keys) for keys in found]
    if len(found) > 1:
        cause = f"It holds {len(paths)} sets of data, {show(paths)}."
        if any(map(_reader, found.values())):
            raise options.error(cause, "Pick one with", "key")
        if options.expects_bases:
            raise ValueError(f"{cause} {_KEEP_BASES}")
        raise options.error(f"{cause} {_KEEP_BASES}", "If not, pick one with", "key")
    keys, node = found.popitem()
    # A coupling map looks like a table of bits, and a layout like the counts of one bit.
    doubtful = not _is_data(node) or set(map(str, itertools.islice(node, 3))) <= {"0", "1"}
    if doubtful and options.key is None and not _DATA_NAME.search(_name(keys) or "data"):
        cause = f"{show(paths[0])} may or may not hold shots."
        raise options.error(cause, "If it does, pass", "key", paths[0])
    return keys, node


def _follow(node: object, key: str | None) -> tuple[Keys, object]:
    keys: Keys = ()
    if key is None:
        return keys, node
    for step in [key] if isinstance(node, dict) and key in node else str(key).split("/"):
        if is_outcome_array(node) and step == "array":
            break  # Its bytes mean nothing without the width beside them.
        children = {str(name): (name, child) for name, child in _children(node)}
        if step not in children:
            cause = f" names {step!r}, but the choices are {show(list(children))}."
            raise OptionError(Name("key"), cause)
        name, node = children[step]
        keys += (name,)
    return keys, node


def _search(keys: Keys, node: object, wanted: Callable[[object], bool]) -> Iterator[tuple]:
    if wanted(node):
        yield keys, node
    elif not _is_table(node):
        for name, child in _children(node):
            if isinstance(child, dict | list):
                yield from _search((*keys, name), child, wanted)


def _children(node: object) -> Iterable[tuple]:
    if isinstance(node, dict):
        return node.items()
    return enumerate(node) if isinstance(node, list) else ()


def _has_entry(node: object, test: Callable[[str, dict], object]) -> bool:
    entries = itertools.islice(_children(node), _ENTRIES_SEEN)
    return any(isinstance(value, dict) and test(str(key), value) for key, value in entries)


def _lists(node: object, key: str) -> bool:
    """Whether this is a list of objects that have this key."""
    return isinstance(node, list) and _has_entry(node, lambda _, item: key in item)


def _is_data(node: object) -> bool:
    if is_strings(node):
        return any(isinstance(s, str) and _OUTCOME.fullmatch(s) for s in node[:_ENTRIES_SEEN])
    is_counts = _has_count(node, lambda key: _OUTCOME.fullmatch(key) or is_tuple(key))
    return is_counts or _reader(node) is not None


def _has_count(node: object, is_outcome: Callable[[str], object]) -> bool:
    entries = itertools.islice(node.items(), _ENTRIES_SEEN) if isinstance(node, dict) else ()
    return any(is_outcome(key) and not isinstance(value, dict | list) for key, value in entries)


def _is_rates(node: object) -> bool:
    """Whether these are fractions, such as an error rate for each qubit, and not shares of 1."""
    values = node.values() if isinstance(node, dict) else ()
    fractions = values and all(type(value) is float and value < 1 for value in values)
    return bool(fractions) and not 0.99 < sum(values) < 1.01


def _is_table(node: object) -> bool:
    first = node[0] if isinstance(node, list) and node else None
    return isinstance(first, list) and bool(first) and isinstance(first[0], int | float)


def _stated(node: object, keys: Keys, names: tuple[str, ...]) -> int | None:
    """The number under one of these names in the nearest object around the data, or its header."""
    value = None
    for key in keys:
        if isinstance(node, dict):
            for holder, name in itertools.product((node.get("header"), node), names):
                if isinstance(holder, dict) and type(holder.get(name)) is int:
                    value = check_count(f"The file's {name}", holder[name])
        node = node[key]  # type: ignore[index]
    return value


def _path(keys: Keys) -> str:
    return "/".join(map(str, keys))


def _name(keys: Keys) -> str:
    return next((key.lower() for key in reversed(keys) if isinstance(key, str)), "")


def _line(text: str, keys: Keys) -> int:
    """The line on which the last of these keys first appears after the others."""
    position = -1
    for key in keys:
        if isinstance(key, str):
            position = max(position, text.find(json.dumps(key, ensure_ascii=False), position + 1))
    return text.count("\n", 0, max(position, 0)) + 1
