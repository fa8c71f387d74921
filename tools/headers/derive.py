#!/usr/bin/env python3
"""Brings the files that follow from Level Zero's headers up to date. A build never runs it.

src/api/derived.def has a row for each function that takes a tracked handle and has none in catalogue.def, and one for
each table getter that a row names. src/simulator/driver/slots.def has every slot of every dispatch table.
"""

import argparse
import re
import sys
from pathlib import Path

from level_zero import Headers, Parameter, Slot

SOURCE = Path(__file__).resolve().parents[2]
ROWS = SOURCE / "src/api/derived.def"
SLOTS = SOURCE / "src/simulator/driver/slots.def"

# Handle types whose name is not that of their kind.
KIND_OF_TYPE = {"physical_mem": "physical_memory", "tracer_exp": "driver_tracer", "tracer": "loader_tracer"}
WORD_OF_SIZE = {0: "ptr", 1: "u32", 2: "u32", 4: "u32", 8: "u64", 12: "pair", 16: "pair", 64: "blob"}


def tracked_kind(parameter: Parameter, kinds: set[str]) -> str | None:
    match = re.fullmatch(r"ze\w?_(\w+)_handle_t\*?", parameter.type)
    if not match or match[1].startswith("ipc_"):
        return None
    kind = KIND_OF_TYPE.get(match[1], re.sub(r"_ex[pt]$", "", match[1]))
    return kind if kind in kinds else None


def argument(parameter: Parameter, siblings: list[Parameter], kinds: set[str], words: dict[str, str]) -> str:
    kind = tracked_kind(parameter, kinds)
    if kind and not parameter.type.endswith("*"):
        return f"handle({kind})"
    counted = re.search(r"\[in\].*\[range\(0, ?(\w+)\)\]", parameter.annotation)
    names = [sibling.name for sibling in siblings]
    if kind and counted and counted[1] in names:
        return f"handles({kind}, {names.index(counted[1])})"
    return words[parameter.type]


def first_minors(headers: Headers, slots: dict[str, Slot]) -> dict[str, int]:
    """Headers do not say which version added a slot. slots.def remembers it, and a new slot is as new as they are."""
    known = {(name, Slot(getter, int(position))): int(minor) for name, getter, position, minor
             in re.findall(r"^SLOT\((\w+), (\w+), (\d+), (\d+)\)", SLOTS.read_text(), re.M)}
    return {name: known.get((name, slot), headers.minor) for name, slot in slots.items()}


def rows(headers: Headers, slots: dict[str, Slot], minors: dict[str, int]) -> list[str]:
    catalogue = (SOURCE / "src/api/catalogue.def").read_text()
    written = set(re.findall(r"^(?:EXPORT|EXTENSION)\((\w+),", catalogue, re.M))
    kinds = set(re.findall(r"^  X\((\w+),", (SOURCE / "src/api/kinds.hpp").read_text(), re.M))
    users = {name: parameters for name, parameters in sorted(headers.functions.items()) if name not in written}
    sizes = headers.sizes_of({parameter.type for parameters in users.values() for parameter in parameters})
    words = {name: WORD_OF_SIZE[size] for name, size in sizes.items() if size in WORD_OF_SIZE}

    lines = []
    for name, parameters in users.items():
        arguments = [argument(parameter, parameters, kinds, words) for parameter in parameters]
        if any(text.startswith("handle") for text in arguments):
            place = f".at({slots[name].getter}, {slots[name].position}, {minors[name]})" if name in slots else ""
            lines.append(f"EXPORT({name}, uses({{{', '.join(arguments)}}}){place})")
    getters = sorted(set(re.findall(r"\.at\((\w+),", catalogue + "".join(lines))))
    return lines + [f"EXPORT({getter}, fills_table())" for getter in getters]


def contents(headers: Headers) -> dict[Path, str]:
    slots = headers.slots()
    minors = first_minors(headers, slots)
    origin = f"// Written by tools/headers/derive.py, from the headers of Level Zero specification 1.{headers.minor}."
    lines = {
        ROWS: rows(headers, slots, minors),
        SLOTS: ["// TABLE(getter), in the order of the pointers that a driver keeps to its tables",
                *(f"TABLE({getter})" for getter in headers.driver_getters()),
                "// SLOT(function, table getter, index, minor version of the specification that added it)",
                *(f"SLOT({name}, {slot.getter}, {slot.position}, {minors[name]})" for name, slot in slots.items())],
    }
    return {path: "\n".join([origin, *text, ""]) for path, text in lines.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("headers", type=Path, help="the folder that holds ze_api.h")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is stale")
    arguments = parser.parse_args()
    stale = {path: text for path, text in contents(Headers(arguments.headers)).items() if path.read_text() != text}
    if arguments.check and stale:
        sys.exit(f"stale: {', '.join(str(path.relative_to(SOURCE)) for path in stale)}")
    for path, text in stale.items():
        path.write_text(text)


if __name__ == "__main__":
    main()
