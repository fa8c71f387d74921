"""What is live, by source line; and the difference between two such moments."""

from __future__ import annotations

import os
from collections.abc import Iterable

from . import _cells, _leaks
from ._sizes import in_words

_MOST_ROWS = 20


class Site:
    """The objects of one kind that one line has made. In a difference, the count and the bytes may be negative."""

    def __init__(self, live: _leaks.LiveSite | Site) -> None:
        self.kind: str = live.kind
        self.what: str = live.what
        self.function: str = live.function
        self.file: str = live.file
        self.line: int = live.line
        self.count = 0
        self.bytes = 0
        self.holders: list[str] = []  # the shortest first

    @property
    def held_by(self) -> str | None:
        return self.holders[0] if self.holders else None

    def _key(self) -> tuple[str, str, int]:
        return self.what, _cells.FILES.get(self.file, self.file), self.line

    def _cells(self, sign: str) -> list[str]:
        more = f" and {len(self.holders) - 1} more" if len(self.holders) > 1 else ""
        return [
            (sign if self.bytes > 0 else "") + in_words(self.bytes) if self.bytes else "",
            f"{self.count:{sign}} {self.what}{'' if abs(self.count) == 1 or self.what.endswith('y') else 's'}",
            f"{os.path.basename(self.file)}:{self.line} in {self.function}",
            f"held by {self.held_by}{more}" if self.holders else "",
        ]

    def __repr__(self) -> str:
        return f"<Site {_printable(', '.join(filter(None, self._cells(''))))}>"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


class Snapshot:
    """`sites` has the largest first. Subtracting an earlier snapshot gives what has changed."""

    def __init__(self, sites: Iterable[Site], is_difference: bool = False) -> None:
        self.sites = sorted((site for site in sites if site.count or site.bytes),
                            key=lambda site: (-site.bytes, -site.count))
        self.count = sum(site.count for site in self.sites)
        self.bytes = sum(site.bytes for site in self.sites)
        self._sign = "+" if is_difference else ""

    def __sub__(self, earlier: Snapshot) -> Snapshot:
        changes: dict[object, Site] = {}
        for sign, snapshot in (1, self), (-1, earlier):
            for site in snapshot.sites:
                change = changes.setdefault(site._key(), Site(site))
                change.count += sign * site.count
                change.bytes += sign * site.bytes
                # The new holders are the ones to name, if there are any.
                old = set(site.holders)
                change.holders = site.holders if sign > 0 else [
                    path for path in change.holders if path not in old] or change.holders
        return Snapshot(changes.values(), is_difference=True)

    def __repr__(self) -> str:
        rows = [[_printable(cell) for cell in site._cells(self._sign)] for site in self.sites[:_MOST_ROWS]]
        size, what, place = (max((len(row[column]) for row in rows), default=0) for column in range(3))
        lines = [f"  {row[0]:>{size}}  {row[1]:<{what}}  {row[2]:<{place}}  {row[3]}".rstrip() for row in rows]
        if len(self.sites) > _MOST_ROWS:
            lines.append(f"  ... and {len(self.sites) - _MOST_ROWS} more in .sites")
        total = (self._sign if self.bytes >= 0 else "") + in_words(self.bytes)
        return "\n".join([f"zeleak: {self.count:{self._sign}} object{'' if abs(self.count) == 1 else 's'}, {total}",
                          *lines])


def snapshot_since(start: int, end: int) -> Snapshot:
    """Of the objects that were made between the two marks."""
    _leaks.let_frees_finish()
    sites: dict[object, Site] = {}
    for live in _leaks.live_in([(start, end)]).sites:
        site = Site(live)
        site = sites.setdefault(site._key(), site)
        site.count += live.objects
        site.bytes += live.bytes
        site.holders += live.held_by
    for site in sites.values():
        site.holders.sort(key=lambda path: (len(path), path))
    return Snapshot(sites.values())
