"""Asks the interpreter who holds each GPU object, and tells the tracer."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from . import _owners, _roots, _static, _tracer
from ._paths import Path, paths_to
from ._walk import Walk

CAN_WALK = sys.implementation.name == "cpython"

# The tracer's kind, an address, and the path to the owner. The path is empty if nothing leads there.
Claim = tuple[str, int, str]


def _claims_of(walk: Walk, owner: object, path: str) -> Iterator[Claim]:
    role = walk.roles[id(type(owner))]
    with suppress(Exception):  # such as a sparse tensor, which has no pointer
        yield from ((role.kind, address, path) for address in (role.addresses(owner) if role.addresses else []))


def _is_iterator(cls: type) -> bool:
    return _static.class_attribute(cls, "__next__") is not None


def claims(walk: Walk, fixtures: Iterable[_roots.Namespace] = ()) -> list[Claim]:
    """The nearest come first. Their addresses hold for as long as the walk is kept."""
    namespaces = [*fixtures, *_roots.namespaces()]
    roots = {id(namespace): Path(prefix, is_namespace=True) for prefix, namespace in reversed(namespaces)}
    walk.add([namespace for _, namespace in namespaces])

    # No interface shows what a frame is in the middle of: the iterator of a loop, or the operands of an expression.
    others = _roots.other_threads()
    if others:
        iterators = walk.unreached(_is_iterator)
        roots.update(dict.fromkeys(map(id, iterators), Path("<a running loop>")))
        walk.add(iterators)
    packages = {_roots.package_of(frame) for innermost in others for frame in _roots.frames_from(innermost)}
    is_computing = not packages.isdisjoint(["dpnp", "dpctl", "torch"])

    paths = paths_to(walk, roots, walk.owners + walk.interfaces)
    found = [claim for owner in walk.owners for claim in _claims_of(walk, owner, paths[id(owner)].text)]
    for interface in walk.interfaces:
        path, _, rest = paths[id(interface)].text.rpartition("." + _owners.INTERFACE)
        if paths[id(interface)].is_final:
            path, rest = paths[id(interface)].text, ""
        if path and not rest:
            found += [("memory", address, path) for address in _owners.addresses_in_interface(interface)]
    if not is_computing:
        lost = walk.unreached(lambda cls: id(cls) in walk.roles and walk.roles[id(cls)].addresses is not None)
        walk.add(lost)
        found += [claim for owner in lost for claim in _claims_of(walk, owner, "")]
    return found


def tell_tracer(fixtures: Iterable[_roots.Namespace] = ()) -> None:
    if not CAN_WALK:
        return
    walk = Walk()
    was_collecting = gc.isenabled()
    gc.disable()  # a collection would run the program's finalizers
    try:
        found = claims(walk, fixtures)
    finally:
        if was_collecting:
            gc.enable()
    no_separators = str.maketrans("\0\t\n", "   ")
    lines = [f"{kind}\t{address}\t{path.translate(no_separators)}" for kind, address, path in found if address > 0]
    _tracer.call("set_holders", "\n".join(lines).encode(errors="backslashreplace"))
