"""`pytest --zeleak` fails exactly the tests that leak or cause an error."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

import zeleak

from . import _deferred, _launch, _tracer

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
    config.pluginmanager.register(_Gate(), "zeleak-gate")


def _in_words(size: int) -> str:
    power = min((max(size, 1).bit_length() - 1) // 10, 4)
    return f"{size} bytes" if power == 0 else f"{size / 1024**power:.4g} {'KMGT'[power - 1]}iB"


def _allowed_for(item: pytest.Item) -> dict[str, object]:
    """Arguments that have no name are under the name ""."""
    markers = reversed(list(item.iter_markers("zeleak")))
    return {
        name: value for each in markers for name, value in [*each.kwargs.items(), *(("", one) for one in each.args)]
    }


class _Gate:
    def __init__(self) -> None:
        self._periods: list[_tracer.Period] = []
        self._start = 0
        self._pauses = 0
        self._watch = 0  # the mark under which the test's memory is summed, if it has a max_peak

    # A test's time is cut into periods, around that of the fixtures which it shares with others.
    def _pause(self) -> None:
        self._pauses += 1
        if self._pauses == 1:
            self._periods.append((self._start, zeleak.mark()))
            _tracer.call("watch", 0)

    def _resume(self) -> None:
        self._pauses -= 1
        if self._pauses == 0:
            self._start = zeleak.mark()
            _tracer.call("watch", self._watch)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, object, None]:
        if request.scope == "function":
            yield
            return
        request.addfinalizer(self._resume)  # finalizers run in reverse, so the fixture's own come between these two
        self._pause()
        with zeleak.label(f"fixture {fixturedef.argname}"):
            yield
        self._resume()
        request.addfinalizer(self._pause)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """Holds the reports back until the test's fixtures have gone, so that a leak fails the test itself."""
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        self._periods, self._start = [], zeleak.mark()
        self._watch = self._start if "max_peak" in _allowed_for(item) else 0
        _tracer.call("watch", self._watch)
        with zeleak.label(item.nodeid):
            reports = runtestprotocol(item, log=False, nextitem=nextitem)
        _tracer.call("watch", 0)
        self._periods.append((self._start, zeleak.mark()))

        calls = [report for report in reports if report.when == "call"]
        errors = _tracer.errors_in(self._periods)
        if not calls or not all(report.passed for report in reports):
            # Its traceback keeps its variables alive, so leaks cannot be told. An error may be why it failed.
            for report in reports if errors else []:
                report.sections.append(("zeleak", errors))
        elif fault := errors + self._fault_of(item):
            calls[0].outcome, calls[0].longrepr = "failed", f"zeleak: {fault}"
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _excess_over(self, max_peak: object) -> str:
        most = _tracer.call("size_in", str(max_peak).encode(errors="replace"))
        if most == 0 and max_peak != 0:
            return f"bad max_peak {max_peak!r}: it accepts a size such as 512M or '1.5 GiB'"
        peak = _tracer.call("watched_peak", self._watch)
        words = f"the test came to own {_in_words(peak)} at its peak, and max_peak allows {_in_words(most)}\n"
        return words if peak > most else ""

    def _fault_of(self, item: pytest.Item) -> str:
        allowed = _allowed_for(item)
        if allowed.keys() - {"allow_leaks", "max_peak"}:
            return "the marker takes only allow_leaks=BOOL and max_peak=SIZE"
        excess = "" if allowed.get("max_peak") is None else self._excess_over(allowed["max_peak"])
        # The instance of a test's class stays to the end, with all that the test put in it.
        if (instance := getattr(item, "instance", None)) is not None:
            getattr(instance, "__dict__", {}).clear()
        return excess + ("" if allowed.get("allow_leaks") else _deferred.leaks_in(self._periods))
