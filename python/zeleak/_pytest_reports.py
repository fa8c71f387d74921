"""Holds a test's reports back until it has been judged. A leak shows only after the teardown, but it is the test that
must fail, and pytest logs the test's report before the teardown begins."""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import pytest


class _HeldBack(Exception):
    """pluggy lets no wrapper skip a hook. So the first implementation raises this, and a wrapper swallows it."""


class HeldReports:
    def __init__(self) -> None:
        self.reports: list[pytest.TestReport] = []
        self._calls: list[Callable[[], object]] = []
        self._item: pytest.Item | None = None  # None while nothing is held

    def begin(self, item: pytest.Item) -> None:
        self._item = item

    def release(self) -> None:
        calls, self._calls, self.reports, self._item = self._calls, [], [], None
        for call in calls:
            call()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        """Another plugin runs the test again. Only its last try is judged."""
        if item := self._item:
            self.release()
            self.begin(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, object, None]:
        """The reports of subtests go their usual way."""
        item, self._item = self._item, None
        yield
        self._item = item

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._item and (self.reports or report.when != "setup" or not report.passed):
            self.reports.append(report)
            self._calls.append(partial(self._item.ihook.pytest_runtest_logreport, report=report))
            raise _HeldBack

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logfinish(self, nodeid: str, location: object) -> None:
        if self._item:
            self._calls.append(partial(self._item.ihook.pytest_runtest_logfinish, nodeid=nodeid, location=location))
            raise _HeldBack

    @pytest.hookimpl(hookwrapper=True, trylast=True, specname="pytest_runtest_logreport")
    def pytest_swallow_report(self) -> Generator[None, Any, None]:
        _swallow((yield))

    @pytest.hookimpl(hookwrapper=True, trylast=True, specname="pytest_runtest_logfinish")
    def pytest_swallow_finish(self) -> Generator[None, Any, None]:
        _swallow((yield))


def _swallow(outcome: Any) -> None:
    if outcome.excinfo and outcome.excinfo[0] is _HeldBack:
        outcome.force_result([])
