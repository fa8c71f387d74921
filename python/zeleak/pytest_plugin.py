"""`pytest --zeleak` fails exactly the tests that leak or cause an error."""

from __future__ import annotations

import os
import sys

import pytest

import zeleak

from . import _launch
from ._pytest_gate import Gate
from ._pytest_reports import HeldReports

# Each is a flag, --zeleak-NAME, and a setting, zeleak_NAME, and becomes that option of `zeleak run`.
_SWITCHES = {
    "simulate": "use the simulated GPU",
    "simulate_kernels": "use the simulated GPU, and execute kernels on the CPU",
    "allow_idle": "let a session with no Level Zero call pass",
}
_FILES = {"suppressions": "a file of suppression rules", "baseline": "a JSON report with the known findings"}


def _flag(name: str) -> str:
    return name.replace("_", "-")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("zeleak", "leaks of Level Zero, SYCL and PyTorch objects")
    group.addoption("--zeleak", action="store_true", help="fail the tests that leave GPU objects live")
    for name, meaning in _SWITCHES.items():
        group.addoption(f"--zeleak-{_flag(name)}", action="store_true", help=meaning)
        parser.addini(f"zeleak_{name}", f"with --zeleak, {meaning}", type="bool", default=False)
    for name, meaning in _FILES.items():
        group.addoption(f"--zeleak-{name}", action="append", metavar="FILE", help=meaning)
        parser.addini(f"zeleak_{name}", f"with --zeleak, {meaning}", type="paths")


def _flags_for_run(config: pytest.Config) -> list[str]:
    given = vars(config.known_args_namespace)
    flags = [f"--{_flag(name)}" for name in _SWITCHES if given[f"zeleak_{name}"] or config.getini(f"zeleak_{name}")]
    for name in _FILES:
        paths = given[f"zeleak_{name}"] or config.getini(f"zeleak_{name}")
        flags += [f"--{name}={str(path).replace('%', '%%')}" for path in paths]
    return flags


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Before any conftest.py can import a library that uses the GPU."""
    if not early_config.known_args_namespace.zeleak or _launch.LAUNCHED in os.environ:
        return
    flags = _flags_for_run(early_config)
    if _launch.is_under_zeleak_run():
        if flags:
            raise pytest.UsageError(f"under `zeleak run`, give that command {' '.join(flags)}, and not pytest")
        return
    if list(early_config.invocation_params.args) != sys.argv[1:]:
        raise pytest.UsageError("--zeleak cannot start pytest.main() again; run the whole program under `zeleak run`")
    command = _launch.find_command()
    if command is None:
        raise pytest.UsageError("--zeleak needs the zeleak command, which is not on PATH")
    if capture := early_config.pluginmanager.getplugin("capturemanager"):
        capture.stop_global_capturing()
    _launch.run_again(command, flags)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "zeleak(allow_leaks=False, max_peak=SIZE): what --zeleak allows this test")
    if not config.getoption("zeleak"):
        return
    if not zeleak.active():
        raise pytest.UsageError(
            "--zeleak is not tracing this process: LD_PRELOAD was lost, or the plugin loaded too late"
        )
    held = HeldReports()
    config.pluginmanager.register(held, "zeleak-reports")
    config.pluginmanager.register(Gate(held), "zeleak-gate")
