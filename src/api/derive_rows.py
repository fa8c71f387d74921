"""Derives the catalogue rows that need no judgement from the installed Level Zero headers.

usage: derive_rows.py HEADER_DIR CATALOGUE_DEF KINDS_HPP OUTPUT_DIR

derived.def gets a row for each declared function that takes a tracked handle and has no row of its own, and one for
each table getter that a row names. declared.def lists every declared function, for the compile-time ABI check.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

API_HEADERS = ["ze_api.h", "zet_api.h", "layers/zel_tracing_api.h", "layers/zel_tracing_register_cb.h"]
TABLE_HEADERS = ["ze_ddi.h", "zet_ddi.h", "layers/zel_tracing_ddi.h"]

# Handle types whose name is not that of their kind.
KIND_OF_TYPE = {
    "physical_mem": "physical_memory",
    "tracer_exp": "driver_tracer",
    "tracer": "loader_tracer",
}

DECLARATION = re.compile(r"^ZE_APIEXPORT\s+\w+\s+ZE_APICALL\s+(\w+)\(\s*\n(.*?)^\s*\);", re.S | re.M)
PARAMETER = re.compile(r"^\s*([\w *]+?[ *])(\w+)(\[\w*\])?,?\s*(///<.*)?$")
GETTER = re.compile(r"^(ze\w?Get\w+ProcAddrTable)\([^)]*?(\w+_dditable_t)\s*\*", re.M)


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str
    annotation: str


@dataclass(frozen=True)
class Slot:
    getter: str
    position: int


def declarations(text: str) -> dict[str, list[Parameter]]:
    functions = {}
    for name, body in DECLARATION.findall(text):
        matches = (PARAMETER.match(line) for line in body.splitlines())
        functions[name] = [
            Parameter(m[1].replace("const ", "").replace(" ", "") + ("*" if m[3] else ""), m[2], m[4] or "")
            for m in matches
            if m
        ]
    return functions


def table_slots(text: str) -> dict[str, Slot]:
    getters = {table: getter for getter, table in GETTER.findall(text)}
    slots = {}
    for table, body in re.findall(r"typedef struct _(\w+_dditable_t)\s*\{(.*?)\}", text, re.S):
        for position, (prefix, rest) in enumerate(re.findall(r"(ze\w?)_pfn(\w+)_t\s+pfn", body)):
            if table in getters:
                slots[prefix + rest] = Slot(getters[table], position)
    return slots


def tracked_kind(parameter: Parameter, kinds: set[str]) -> str | None:
    match = re.fullmatch(r"ze\w?_(\w+)_handle_t\*?", parameter.type)
    if not match or match[1].startswith("ipc_"):
        return None
    kind = KIND_OF_TYPE.get(match[1], re.sub(r"_ex[pt]$", "", match[1]))
    return kind if kind in kinds else None


def argument(parameter: Parameter, siblings: list[Parameter], kinds: set[str]) -> str:
    """The width of an untracked argument comes from its C type, so it is left to the compiler."""
    kind = tracked_kind(parameter, kinds)
    if kind and not parameter.type.endswith("*"):
        return f"handle({kind})"
    counted = re.search(r"\[in\].*\[range\(0, ?(\w+)\)\]", parameter.annotation)
    names = [sibling.name for sibling in siblings]
    if kind and counted and counted[1] in names:
        return f"handles({kind}, {names.index(counted[1])})"
    return "ptr" if parameter.type.endswith("*") else f"by_value<{parameter.type}>"


def main() -> None:
    headers, catalogue_def, kinds_hpp, output = (Path(path) for path in sys.argv[1:])
    api = "\n".join((headers / name).read_text() for name in API_HEADERS)
    functions = declarations(api)
    slots = table_slots("\n".join((headers / name).read_text() for name in TABLE_HEADERS))
    minor = re.findall(r"ZE_API_VERSION_CURRENT = ZE_MAKE_VERSION\( 1, (\d+) \)", api)[0]
    catalogue = catalogue_def.read_text()
    written = set(re.findall(r"^(?:EXPORT|EXTENSION)\((\w+),", catalogue, re.M))
    kinds = set(re.findall(r"^  X\((\w+),", kinds_hpp.read_text(), re.M))

    rows = []
    for name, parameters in functions.items():
        arguments = [argument(parameter, parameters, kinds) for parameter in parameters]
        if name in written or not any(text.startswith("handle") for text in arguments):
            continue
        # The headers do not say when a slot was added, only that their own version has it.
        place = f".at({slots[name].getter}, {slots[name].position}, {minor})" if name in slots else ""
        rows.append(f"EXPORT({name}, uses({{{', '.join(arguments)}}}){place})\n")
    getters = sorted(set(re.findall(r"\.at\((\w+),", catalogue + "".join(rows))))
    rows += [f"EXPORT({getter}, fills_table())\n" for getter in getters]

    output.mkdir(parents=True, exist_ok=True)
    (output / "derived.def").write_text("".join(rows))
    (output / "declared.def").write_text("".join(f"DECLARED({name})\n" for name in functions))


if __name__ == "__main__":
    main()
