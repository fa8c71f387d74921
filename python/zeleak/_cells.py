"""The names of a notebook's cells. IPython compiles each as a file with a made-up name."""

from __future__ import annotations

import os
import sys
from typing import Any

from . import _static, _tracer

# For each name that the tracer has been given, the file. A cell that is run again keeps its file and gets a new name.
FILES: dict[str, str] = {}
_told: dict[str, int] = {}


def numbers() -> dict[str, int]:
    """IPython's own table, by file; empty if there is no shell. Its tracebacks name cells from the same."""
    shells: Any = _static.namespace_of(sys.modules.get("IPython.core.interactiveshell")).get("InteractiveShell")
    table: dict[str, int] = shells.instance().compile._filename_map if shells and shells.initialized() else {}
    return table


def tell_tracer() -> None:
    if not _tracer.call("has_started"):
        return
    for file, number in list(numbers().items()):
        if _told.get(file) != number:
            name = f"Cell In[{number}]"
            _told[file], FILES[name] = number, file
            _tracer.call("name_cell", os.fsencode(file), name.encode())
