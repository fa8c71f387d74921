"""A breadth-first walk over the heap. It takes a batch of objects at a time, through functions that loop in C: a Python
statement for each object would take seconds. Objects and classes are known by id, since hashing may run their code."""

from __future__ import annotations

import ctypes
import gc
from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, compress, count, filterfalse, repeat, starmap
from operator import eq, is_

from . import _owners, _static

_BATCH = 512
_HAS_GC = 1 << 14  # Py_TPFLAGS_HAVE_GC


def _class_ids(things: Iterable[object]) -> Iterator[int]:
    return map(id, map(type, things))


def _tracked() -> Iterator[object]:
    """All that gc knows. The list lives only inside the C call that consumes this: another thread may be filling a
    tuple in it, and would fail if it ran meanwhile."""
    return chain.from_iterable(starmap(gc.get_objects, [()]))


class Walk:
    def __init__(self) -> None:
        self.roles: dict[int, _owners.Role] = {}  # by class
        self.owners: list[object] = []  # nearest first
        self.interfaces: list[object] = []  # dicts that look like a __sycl_usm_array_interface__
        self.hidden: dict[int, list[tuple[str, object]]] = {}
        self._classes: dict[int, type] = {}
        self._matters: dict[int, bool] = {}  # by class: whether its instances own or refer to anything
        # Each reference that the walk follows has a number, and an object has that of the first. The references from
        # one batch have consecutive numbers.
        self._numbers: dict[int, int] = {}
        self._ends = [0]
        # The batch for the numbers between two ends, which is empty for roots. They keep every id from being reused.
        self._sources: list[list[object]] = []
        self._searched: set[int] = set()  # batches
        self._parents: dict[int, dict[int, object]] = {}  # by batch, and then by child

    def add(self, roots: list[object]) -> None:
        """Walks on from those that it has not reached yet."""
        waiting = deque(self._visit(roots, []))
        while waiting:
            batch = waiting.popleft()
            waiting.extend(self._visit(self._children_of(batch), batch))

    def parent_of(self, thing: object) -> object | None:
        """None for a root, or if another thread has changed the parent since."""
        batch = self._sources[bisect(self._ends, self._numbers[id(thing)]) - 1]
        # Most batches are asked about once, and a search is ten times as quick as an index.
        if id(batch) not in self._searched:
            self._searched.add(id(batch))
            return self._first_parent_among(batch, thing)
        if id(batch) not in self._parents:
            parents = batch[::-1]  # so that the first wins
            children = list(map(gc.get_referents, parents))
            for index in compress(count(), map(self.hidden.__contains__, map(id, parents))):
                children[index] = self._children_of([parents[index]])
            repeated: Iterable[Iterable[object]] = starmap(repeat, zip(parents, map(len, children)))
            self._parents[id(batch)] = dict(zip(map(id, chain.from_iterable(children)), chain.from_iterable(repeated)))
        return self._parents[id(batch)].get(id(thing))

    def unreached(self, is_wanted: Callable[[type], bool]) -> list[object]:
        """The instances of those classes that gc knows, and the walk has not come to."""
        self._learn(set(_class_ids(_tracked())))
        wanted = {key for key, cls in self._classes.items() if is_wanted(cls)}
        if not wanted:
            return []
        things: list[object] = []
        fill, clear = map(things.extend, [_tracked()]), starmap(things.clear, [()])
        found = list(chain(fill, compress(things, map(wanted.__contains__, _class_ids(things))), clear))[1:-1]
        return [thing for thing in found if id(thing) not in self._numbers]

    def _first_parent_among(self, batch: list[object], thing: object) -> object | None:
        def have_it(parents: list[object]) -> bool:
            return any(map(is_, self._children_of(parents), repeat(thing)))

        while len(batch) > 1:
            half = batch[:len(batch) // 2]
            batch = half if have_it(half) else batch[len(half):]
        return batch[0] if have_it(batch) else None

    def _children_of(self, batch: list[object]) -> list[object]:
        children: list[object] = gc.get_referents(*batch)
        if self.hidden:
            children += [child for steps in filter(None, map(self.hidden.get, map(id, batch))) for _, child in steps]
        return children

    def _learn(self, class_ids: set[int]) -> None:
        for key in filterfalse(self._matters.__contains__, class_ids):
            # An extension may have instances of a class that it never passed to PyType_Ready, as numba-dpex has. That
            # class has no class of its own, and nearly anything that is done with it crashes.
            if not ctypes.c_void_p.from_address(key + object.__basicsize__ - ctypes.sizeof(ctypes.c_void_p)).value:
                self._matters[key] = False
                continue
            cls = self._classes[key] = ctypes.cast(key, ctypes.py_object).value
            if role := _owners.role_of(cls):
                self.roles[key] = role
            self._matters[key] = role is not None or _static.of_class(cls, "__flags__") & _HAS_GC != 0

    def _visit(self, things: list[object], source: list[object]) -> list[list[object]]:
        """Records the new ones, and returns them in batches."""
        class_ids = list(_class_ids(things))
        present = set(class_ids)
        self._learn(present)
        all_matter = all(map(self._matters.__getitem__, present))
        kept = things if all_matter else list(compress(things, map(self._matters.__getitem__, class_ids)))
        numbers = range(self._ends[-1], self._ends[-1] + len(kept))
        self._ends.append(numbers.stop)
        self._sources.append(source)
        new = list(compress(kept, map(eq, map(self._numbers.setdefault, map(id, kept), numbers), numbers)))

        dicts = list(compress(new, map(is_, map(type, new), repeat(dict)))) if id(dict) in present else []
        self.interfaces += compress(dicts, map(dict.__contains__, dicts, repeat("syclobj")))  # type: ignore[arg-type]
        has_roles = any(map(self.roles.__contains__, present))
        for thing in compress(new, map(self.roles.__contains__, _class_ids(new))) if has_roles else ():
            role = self.roles[id(type(thing))]
            if role.addresses:
                self.owners.append(thing)
            if role.hidden:
                with suppress(Exception):  # a library may refuse for an odd object, which then hides nothing
                    self.hidden[id(thing)] = role.hidden(thing)
        return [new[start:start + _BATCH] for start in range(0, len(new), _BATCH)]
