"""Judges each test, and each fixture of a wider scope, once it has been torn down."""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import Any

import pytest

import zeleak

from . import _leaks, _roots, _tracer
from ._accounts import Account
from ._pytest_reports import HeldReports
from ._sizes import in_words

# pytest makes fixtures of setUpClass, setup_module and the like. They have no place for their state but the class or
# the module, which stay to the end.
_XUNIT_FIXTURES = ("_xunit_", "xunit_", "_unittest_", "unittest_")


def _allowed_for(item: pytest.Item) -> dict[str, object]:
    """Arguments that have no name are under the name ""."""
    markers = reversed(list(item.iter_markers("zeleak")))
    return {
        name: value for each in markers for name, value in [*each.kwargs.items(), *(("", one) for one in each.args)]
    }


def _fail(report: pytest.TestReport, fault: str) -> None:
    if report.passed:
        report.outcome, report.longrepr = "failed", f"zeleak: {fault}"
    else:
        report.sections.append(("zeleak", fault))


class Gate:
    def __init__(self, held: HeldReports) -> None:
        self._held = held
        self._test = Account()
        self._running = [self._test]  # the last is the one whose time it is
        self._watch = 0  # the mark under which the test's memory is summed, if it has a max_peak
        self._fixtures: dict[Account, Any] = {}  # the definitions of those that are set up
        self._ended: list[tuple[str, Account]] = []  # the fixtures that were torn down during this test
        self._excused: set[Account] = set()  # from leaks

    def _enter(self, account: Account) -> None:
        self._running[-1].pause()
        self._running.append(account)
        self._switch()

    def _leave(self) -> None:
        self._running.pop().pause()
        self._switch()

    def _switch(self) -> None:
        self._running[-1].resume()
        _tracer.call("watch", self._watch if self._running[-1] is self._test else 0)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, Any, None]:
        if request.scope == "function":
            yield
            return
        account = Account()

        def begin_teardown() -> None:
            self._running[-1].pause()
            self._running[-1].stop_counting_frees()
            self._enter(account)

        def end_teardown() -> None:
            self._leave()
            self._fixtures.pop(account, None)
            self._ended.append((fixturedef.argname, account))

        request.addfinalizer(end_teardown)  # finalizers run in reverse, so the fixture's own come between these two
        self._enter(account)
        account.start_counting_frees()
        with zeleak.label(f"fixture {fixturedef.argname}"):
            yield
        self._leave()
        account.stop_counting_frees()
        self._running[-1].take_over(account)
        request.addfinalizer(begin_teardown)
        self._fixtures[account] = fixturedef
        if fixturedef.argname.startswith(_XUNIT_FIXTURES):
            self._excused.add(account)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        """Any plugin may keep a failure's traceback, and with it the values of the test's fixtures."""
        if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            self._excused.update(self._fixtures, (account for _, account in self._ended))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, object, None]:
        if self._ended:  # as their parameters changed, or for another try. What they held is not the test's to free.
            _leaks.let_frees_finish()
            self._test.start_counting_frees()
        yield

    # It is the outermost wrapper, so the time that judging takes does not count against a timeout.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._test = Account()
        self._running, self._ended = [self._test], []
        self._test.start_counting_frees()
        self._watch = zeleak.mark() if "max_peak" in _allowed_for(item) else 0
        self._switch()
        self._held.begin(item)
        with zeleak.label(item.nodeid):
            outcome = yield
        self._test.pause()
        _tracer.call("watch", 0)
        try:
            if self._held.reports and not outcome.excinfo:
                self._judge(item, self._held.reports)
        finally:
            self._held.release()

    def _judge(self, item: pytest.Item, reports: list[pytest.TestReport]) -> None:
        # pytest keeps the instance of a test's class to the end, and the latest traceback until the next test.
        getattr(getattr(item, "instance", None), "__dict__", {}).clear()
        for name in "last_exc", "last_type", "last_value", "last_traceback":
            vars(sys).pop(name, None)

        errors = _tracer.errors_in(self._test.periods)
        fault = errors and f"the test {errors}"
        if reports[0].when == "call" and all(report.passed for report in reports):
            fault += self._fault_of(item)
        elif _leaks.has_suspects(self._test.periods):
            _leaks.let_frees_finish()  # or the next test would be credited with freeing them
        if fault:
            _fail(reports[0], fault)

        for name, account in self._ended:
            errors = _tracer.errors_in(account.periods)
            leaks = "" if account in self._excused else account.leaks(self._fixture_values())
            self._excused.discard(account)
            if errors or leaks:
                fault = (errors and f"the fixture {name} {errors}") + (leaks and f"after the fixture {name}, {leaks}")
                _fail(reports[-1], fault)

    def _fixture_values(self) -> list[_roots.Namespace]:
        results = {each.argname: each.cached_result for each in self._fixtures.values()}
        return [("fixture ", {name: result[0] for name, result in results.items() if result})]

    def _excess_over(self, max_peak: object) -> str:
        most = _tracer.call("size_in", str(max_peak).encode(errors="replace"))
        if most == 0 and max_peak != 0:
            return f"bad max_peak {max_peak!r}: it accepts a size such as 512M or '1.5 GiB'"
        peak = _tracer.call("watched_peak", self._watch)
        if peak <= most:
            return ""
        lines = _tracer.describe("peak", self._watch)[1]
        return f"the test came to own {in_words(peak)} at its peak, and max_peak allows {in_words(most)}\n{lines}"

    def _fault_of(self, item: pytest.Item) -> str:
        allowed = _allowed_for(item)
        if allowed.keys() - {"allow_leaks", "max_peak"}:
            return "the marker takes only allow_leaks=BOOL and max_peak=SIZE"
        excess = "" if allowed.get("max_peak") is None else self._excess_over(allowed["max_peak"])
        if allowed.get("allow_leaks"):
            _leaks.let_frees_finish()
            return excess
        return excess + self._test.leaks(self._fixture_values())
