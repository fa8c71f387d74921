"""Spells the way from a root of the walk to an object, as in train.REGISTRY['embedding']."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from types import CellType
from typing import Any, NamedTuple

from . import _static
from ._walk import Walk

_LONGEST = 200
_LONGEST_KEY = 60
_SEQUENCES: list[Any] = [list, tuple, deque]


class Path(NamedTuple):
    text: str
    is_namespace: bool = False  # a dict whose keys are names, which follow the text directly
    is_final: bool = False  # it has come to an array, and what is inside that has the same path


def _class_name(thing: object) -> str:
    return f"<{_static.of_class(type(thing), '__name__')}>"


def _literal(key: Any, depth: int = 0) -> str:
    cls = type(key)
    if cls is tuple and depth < 2:
        return "(" + ", ".join(_literal(item, depth + 1) for item in key[:8]) + ("," if len(key) == 1 else "") + ")"
    if cls is str or cls is bytes:
        return repr(key[:_LONGEST_KEY]) + ("..." if len(key) > _LONGEST_KEY else "")
    is_short = key is None or cls is bool or cls is float or (cls is int and key.bit_length() <= 128)
    return repr(key) if is_short else _class_name(key)


def _names(namespace: Any, wanted: set[int]) -> Iterator[tuple[int, str]]:
    """The program's own names come first. IPython also keeps each output as _, _3 and Out[3]."""
    names = [(name, id(value)) for name, value in list(namespace.items()) if id(value) in wanted and type(name) is str]
    yield from ((child, name) for name, child in names if not name.startswith("_"))
    if "_oh" in namespace:
        yield from ((child, f"Out[{name[1:]}]") for name, child in names if re.fullmatch(r"_\d+", name))
    yield from ((child, name) for name, child in names)


def _steps(walk: Walk, parent: Any, path: Path, wanted: set[int]) -> Iterator[tuple[int, str]]:
    """Ways to the wanted children, the best first."""
    cls = type(parent)
    if path.is_namespace:
        yield from _names(parent, wanted)
        return
    yield from ((id(child), step) for step, child in walk.hidden.get(id(parent), []))
    if issubclass(cls, dict):
        yield from ((id(item), f"[{_literal(key)}]") for key, item in list(dict.items(parent)) if id(item) in wanted)
    for sequence in _SEQUENCES:
        if issubclass(cls, sequence):
            items = list(sequence.__iter__(parent))
            yield from ((id(item), f"[{index}]") for index, item in enumerate(items) if id(item) in wanted)
    yield from ((child, f".{name}") for child, name in _names(_static.attributes_of(parent), wanted))
    yield id(cls), ".__class__"
    if cls is CellType:
        yield from ((child, ".cell_contents") for child in wanted)


def _is_namespace(parent: object, child: object) -> bool:
    return child is _static.namespace_of(parent) or (issubclass(type(parent), type) and type(child) is dict)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST // 2]}...{text[3 - _LONGEST // 2:]}"


def paths_to(walk: Walk, roots: dict[int, Path], targets: Iterable[object]) -> dict[int, Path]:
    """By id, for the targets and all on the way to them."""
    children: dict[int, dict[int, object]] = defaultdict(dict)
    paths: dict[int, Path] = {}
    waiting: list[object] = []
    climbed: set[int] = set()
    for thing in targets:
        while id(thing) not in climbed:
            climbed.add(id(thing))
            parent = walk.parent_of(thing)
            if parent is None:
                paths[id(thing)] = roots.get(id(thing), Path("<another thread>"))
                waiting.append(thing)
            else:
                children[id(parent)][id(thing)] = thing
                thing = parent

    while waiting:
        parent = waiting.pop()
        path, below = paths[id(parent)], children.get(id(parent), {})
        role = walk.roles.get(id(type(parent)))
        waiting += below.values()
        if path.is_final or (role and role.is_array):
            paths.update(dict.fromkeys(below, Path(path.text, is_final=True)))
        elif below:
            steps = dict(reversed(list(_steps(walk, parent, path, set(below)))))
            for key, child in below.items():
                if _is_namespace(parent, child):
                    paths[key] = Path(path.text + ".", is_namespace=True)
                else:
                    unnamed = ("" if path.is_namespace else ".") + _class_name(child)
                    paths[key] = Path(_shortened(path.text + steps.get(key, unnamed)))
    return paths
