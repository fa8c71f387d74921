"""Asks the zeleak tracer about this program's GPU objects. Untraced, every function does nothing."""

import contextlib
import threading
import warnings
from collections import Counter
from collections.abc import Iterator

from . import _ipython, _leaks, _snapshots, _tracer
from ._snapshots import Site, Snapshot

__all__ = ["LeakError", "Site", "Snapshot", "active", "ignore_since", "label", "live_since", "mark", "no_leaks",
           "snapshot"]

load_ipython_extension = _ipython.load
_labels = threading.local()


class LeakError(AssertionError):
    """Objects were left live. The message has their stacks."""


def active() -> bool:
    """Whether this process is traced."""
    return _tracer.LIBRARY is not None


def mark() -> int:
    """A mark for this moment."""
    return _tracer.call("mark")


def live_since(mark: int) -> int:
    """How many of the program's objects were made since the mark, on any thread, and are still live."""
    return _tracer.call("live_since", mark)


def ignore_since(mark: int) -> None:
    """What this thread has made since the mark is kept on purpose."""
    _tracer.call("ignore_since", mark)


@contextlib.contextmanager
def label(text: str) -> Iterator[None]:
    """Findings name this label if their calls were made in the block. Threads with none have the main thread's."""
    outer: bytes = getattr(_labels, "text", b"")
    _labels.text = text.encode(errors="backslashreplace")
    _tracer.call("set_label", _labels.text)
    try:
        yield
    finally:
        _labels.text = outer
        _tracer.call("set_label", outer)


@contextlib.contextmanager
def no_leaks() -> Iterator[None]:
    """Raises LeakError if the block leaves objects live, once deferred frees have finished. A block that raises is not
    judged, since its traceback keeps its variables."""
    if not active():
        warnings.warn(
            "zeleak.no_leaks checked nothing: run this program under `zeleak run`", RuntimeWarning, stacklevel=3
        )
    start = mark()
    yield
    leftovers = _leaks.left_by([(start, mark())])
    if leftovers.exceed(Counter()):
        raise LeakError(leftovers.message())


def snapshot() -> Snapshot:
    """The program's live objects by source line, with what holds them, once deferred frees have finished."""
    if not active():
        warnings.warn("zeleak.snapshot saw nothing: run this program under `zeleak run`", RuntimeWarning, stacklevel=2)
        return Snapshot([])
    return _snapshots.snapshot_since(0, mark())
