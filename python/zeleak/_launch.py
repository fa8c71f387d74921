"""Starts pytest again, under `zeleak run`."""

from __future__ import annotations

import importlib.metadata
import os
import shutil
import sys
from typing import NoReturn

# Tells a pytest, and its workers, that the plugin has started it.
LAUNCHED = "_ZELEAK_PYTEST"
RUN_DIRECTORY = "ZELEAK_INTERNAL_RUN_DIR"


def is_under_zeleak_run() -> bool:
    return RUN_DIRECTORY in os.environ


def find_command() -> str | None:
    """The one that was installed with this package, whose environment need not be active; or else the one on PATH."""
    files = [file for package in importlib.metadata.distributions(name="zeleak") for file in package.files or []]
    paths = [str(file.locate()) for file in files if file.parts[-2:] == ("bin", "zeleak")]
    return next((path for path in paths if os.path.exists(path)), None) or shutil.which("zeleak")


def run_again(command: str, flags: list[str]) -> NoReturn:
    # Python 3.9 does not keep the interpreter's own arguments.
    script = ["-m", "pytest"] if sys.argv[0].endswith("__main__.py") else sys.argv[:1]
    arguments = getattr(sys, "orig_argv", [sys.executable, *script, *sys.argv[1:]])[1:]
    # Each test is judged by itself, so what is live at the end is listed but fails nothing. The user's variables win.
    defaults = {"ZELEAK_FAIL_ON": "--fail-on=error", "ZELEAK_TABLE": "--table=off"}
    flags = [flag for variable, flag in defaults.items() if variable not in os.environ] + flags
    sys.stdout.flush()
    os.execve(command, [command, "run", *flags, "--", sys.executable, *arguments], {**os.environ, LAUNCHED: "1"})
