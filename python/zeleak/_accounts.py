"""What a test, or a fixture of a wider scope, has made and freed. Each has several periods, as they take turns."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Iterable

from . import _launch, _leaks, _roots, _tracer

_RUN_DIRECTORY = os.environ.get(_launch.RUN_DIRECTORY)  # a test may change the environment


class Account:
    def __init__(self) -> None:
        self.periods: list[_tracer.Period] = []
        self._start: int | None = None  # of the period that is open
        self._others: list[_tracer.Period] = [(0, _tracer.call("mark"))]  # whose objects it may free
        self._had: _leaks.Totals | None = None  # of those, while frees are counted
        self._freed: _leaks.Totals = Counter()

    def resume(self) -> None:
        self._start = _tracer.call("mark")

    def pause(self) -> None:
        if self._start is not None:
            self.periods.append((self._start, _tracer.call("mark")))
        self._start = None

    def start_counting_frees(self) -> None:
        """Others' objects that go from now on make room for new ones, since replacing state is no leak."""
        self._had = _leaks.totals_in(self._others)

    def take_over(self, fixture: Account) -> None:
        """It was set up in the middle of this one's time."""
        self._others += fixture.periods + fixture._others[1:]
        if self._had is not None:
            self._had += _leaks.totals_in(fixture.periods + fixture._others[1:])

    def stop_counting_frees(self) -> None:
        """Another is about to free its objects."""
        if self._had and _leaks.has_suspects(self.periods):
            _leaks.let_frees_finish()
        self._freed, self._had = self.freed(), None

    def freed(self) -> _leaks.Totals:
        return self._freed + (self._had - _leaks.totals_in(self._others) if self._had else Counter())

    def leaks(self, fixtures: Iterable[_roots.Namespace]) -> str:
        """Empty if there are none."""
        leftovers = _leaks.left_by(self.periods, self.freed, fixtures)
        freed = self.freed() if leftovers.sites else Counter()
        _leaks.clear_suspects(self.periods, leftovers)
        if leftovers.exceed(freed, with_known=True) and _RUN_DIRECTORY:
            _keep_for_final_report(leftovers)
        return leftovers.message() if leftovers.exceed(freed) else ""


def _keep_for_final_report(leftovers: _leaks.Leftovers) -> None:
    """Under the names that src/protocol.hpp gives. A file gets its name once it is whole."""
    for report in leftovers.reports:
        file, path = tempfile.mkstemp(prefix="leftovers.", dir=_RUN_DIRECTORY)
        with open(file, "w", encoding="utf-8") as text:
            text.write(report)
        os.rename(path, path + ".json")
