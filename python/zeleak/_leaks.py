"""What a stretch of the program has left live, once the frees that Python and its libraries put off have finished."""

from __future__ import annotations

import gc
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from . import _cells, _holders, _roots, _tracer

# A host task drops its arguments just after it is seen to have ended, on a thread of SYCL's.
_PAUSES = (0.0, 0.05, 0.25)

# By a kind of object, and "count" or "bytes".
Totals = Counter[tuple[str, str]]

# The stacks and kinds of suspects that have turned out not to be the program's.
_cleared: set[tuple[str, str]] = set()


class LiveSite(NamedTuple):
    """As src/report/python_answer.cpp writes it."""

    kind: str
    what: str
    objects: int
    bytes: int
    held_by: list[str]
    lost: bool
    known: bool  # to the baseline
    function: str
    file: str
    line: int


class Leftovers(NamedTuple):
    sites: list[LiveSite]
    text: str
    reports: list[str]  # in JSON

    def exceed(self, freed: Totals, with_known: bool = False) -> bool:
        """Whether a reference was lost, or they are more of some kind than was freed to make room for them."""
        sites = [site for site in self.sites if with_known or not site.known]
        left = _sum((site.kind, site.objects, site.bytes) for site in sites)
        return any(site.lost for site in sites) or bool(left - freed)

    def message(self) -> str:
        count = sum(site.objects for site in self.sites if not site.known)
        return f"{count} object{' was' if count == 1 else 's were'} left live\n{self.text}"


def _sum(amounts: Iterable[tuple[str, int, int]]) -> Totals:
    totals: Totals = Counter()
    for kind, count, size in amounts:
        totals.update({(kind, "count"): count, (kind, "bytes"): size})
    return totals


def _suspects_in(periods: list[_tracer.Period]) -> list[list[str]]:
    """The stack, kind, count and bytes of live objects that may be the program's. It is quick, as it needs no names."""
    return [line.split() for period in periods for line in _tracer.describe("totals", *period)[1].splitlines()]


def totals_in(periods: list[_tracer.Period]) -> Totals:
    suspects = _suspects_in(periods)
    return _sum((kind, int(count), int(size)) for stack, kind, count, size in suspects if (stack, kind) not in _cleared)


def clear_suspects(periods: list[_tracer.Period], leftovers: Leftovers) -> None:
    """Keeps a library's caches out of later totals. A test that happens to free one has made no room for a leak."""
    kinds = {site.kind for site in leftovers.sites}
    for stack, kind, _, _ in _suspects_in(periods):
        (_cleared.discard if kind in kinds else _cleared.add)((stack, kind))


def has_suspects(periods: list[_tracer.Period]) -> bool:
    return any(_tracer.call("suspects", *period) for period in periods)


def let_frees_finish() -> None:
    """It imports nothing, and starts no device that the program has not."""
    gc.collect()
    if order_manager := getattr(sys.modules.get("dpctl.utils"), "SequentialOrderManager", None):
        order_manager.clear()
    xpu = sys.modules.get("torch.xpu")
    if xpu is not None and xpu.is_initialized():
        for device in range(xpu.device_count()):
            xpu.synchronize(device)
    gc.collect()


def live_in(periods: list[_tracer.Period], fixtures: Iterable[_roots.Namespace] = ()) -> Leftovers:
    """What is live now, with its holders."""
    import json  # only here: this module is also loaded at exit, where a script may have a json.py of its own

    periods = [period for period in periods if has_suspects([period])]
    if periods:
        _cells.tell_tracer()
        _holders.tell_tracer(fixtures)
    answers = []
    for period in periods:
        has_failed, text = _tracer.describe("sites", *period)
        if has_failed:
            raise RuntimeError(f"zeleak cannot name the live objects: {text}")
        answers.append(json.loads(text))
    return Leftovers([LiveSite(**site) for answer in answers for site in answer["sites"]],
                     "".join(answer["text"] for answer in answers), [answer["report"] for answer in answers])


def left_by(periods: list[_tracer.Period], freed: Callable[[], Totals] = Counter,
            fixtures: Iterable[_roots.Namespace] = ()) -> Leftovers:
    """Waits a little for frees only while the answer would be a leak."""
    leftovers = Leftovers([], "", [])
    for pause in _PAUSES:
        if not has_suspects(periods):
            return Leftovers([], "", [])
        time.sleep(pause)
        let_frees_finish()
        leftovers = live_in(periods, fixtures)
        if not leftovers.exceed(freed()):
            break
    return leftovers
