"""Where the walk starts: modules' globals and threads' frames."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any

from . import _static

# A dict of variables, and what goes before their names in a path.
Namespace = tuple[str, dict[str, Any]]

_IS_FUNCTION = 1  # CO_OPTIMIZED


def _prefix_of(namespace: dict[str, Any]) -> str:
    """A script is named after its file. A notebook's variables need no prefix."""
    name = namespace.get("__name__")
    if type(name) is str and name not in ("__main__", "__mp_main__"):
        return name + "."
    file = _static.namespace_of(namespace.get("__loader__")).get("path")  # __file__ goes when the script ends
    return os.path.splitext(os.path.basename(file))[0] + "." if type(file) is str else ""


def _variables_of(frame: FrameType) -> dict[str, Any]:
    code = frame.f_code
    variables = frame.f_locals
    copy = dict(variables)
    # Before 3.13, asking for a function's variables leaves a dict of them on the frame, which would keep them alive. It
    # stays if the function or a debugger uses it too. The three references are the frame's, ours and the argument.
    if type(variables) is dict and frame.f_trace is None and sys.getrefcount(variables) <= 3:
        for name in code.co_varnames + code.co_cellvars + code.co_freevars:
            variables.pop(name, None)
    return copy


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def other_threads() -> list[FrameType]:
    """The innermost frame of each."""
    frames = sys._current_frames()
    del frames[threading.get_ident()]  # a frame that refers to itself would keep the whole walk until a collection
    return list(frames.values())


def package_of(frame: FrameType) -> str:
    return _prefix_of(frame.f_globals).partition(".")[0]


def namespaces() -> Iterator[Namespace]:
    """Those of the program itself come first, so that they win among paths of one length."""
    for module in [sys.modules.get("__main__"), *list(sys.modules.values())]:
        if issubclass(type(module), ModuleType):
            namespace = _static.namespace_of(module)
            yield _prefix_of(namespace), namespace
    for innermost in [sys._getframe(1), *other_threads()]:
        for frame in frames_from(innermost):
            prefix = _prefix_of(frame.f_globals)
            yield prefix, frame.f_globals
            if frame.f_code.co_flags & _IS_FUNCTION and package_of(frame) != "zeleak":
                yield f"{prefix}{frame.f_code.co_name}.<locals>.", _variables_of(frame)
