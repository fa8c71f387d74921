"""The rows of data/level_zero_abi.tsv, and a library that stands in for the loader and a driver with all of them."""

import csv
import ctypes
from dataclasses import dataclass
from pathlib import Path


class Blob(ctypes.Structure):
    _fields_ = [("words", ctypes.c_uint64 * 8)]


@dataclass
class Row:
    function: str
    role: str
    kind: str
    route: str
    arguments: str
    handle: str
    size: str
    released_by: str
    slot: str

    @property
    def types(self):
        return self.arguments.split(",")

    @property
    def at(self):
        return int(self.handle[0])

    @property
    def results(self):
        return 2 if self.handle.endswith("[]") else 1


LINES = (Path(__file__).parents[1] / "data/level_zero_abi.tsv").read_text().splitlines()
ROWS = [Row(**fields) for fields in csv.DictReader((line for line in LINES if line[0] != "#"), delimiter="\t")]
ACQUIRES = [row for row in ROWS if row.role == "acquire"]
BY_NAME = {row.function: row for row in reversed(ROWS)}


def definition(row):
    """It keeps its arguments in `seen`, word by word, so that the caller can check how they arrived. It returns
    `result`, and its handles count up from `latest`: the caller may set both."""
    c_type = {"u32": "uint32_t", "struct64": "Blob"}
    parameters = ", ".join(f"{c_type.get(name, 'uint64_t')} a{i}" for i, name in enumerate(row.types))
    body = ["uint64_t* next = seen;"]
    for i, name in enumerate(row.types):
        body.append(f"memcpy(next, &a{i}, 64); next += 8;" if name == "struct64" else f"*next++ = a{i};")
    for each in ACQUIRES:
        if each.function == row.function and not each.handle.endswith("="):
            body += [f"if (a{each.at}) ((uint64_t*)a{each.at})[{i}] = latest += 1 << 20;" for i in range(each.results)]
    linkage = "static " if row.route == "extension" else ""
    return f"{linkage}int {row.function}({parameters}) {{ {' '.join(body)} return result; }}"


def stand_in_source():
    lookups = [f'if (!strcmp(name, "{row.function}")) *found = {row.function};'
               for row in BY_NAME.values() if row.route == "extension"]
    return "\n".join([
        "#include <stdint.h>", "#include <string.h>", "typedef struct { uint64_t words[8]; } Blob;",
        "uint64_t seen[16];", "uint64_t latest = 1ULL << 40;", "int result;", "int zeLoaderInit(void) { return 0; }",
        "int zelSetDriverTeardown(void) { return 0; }",
        "int zeDeviceGet(void* from, uint32_t* n, uint64_t* out) { out[0] = 16; out[1] = 32; return 0; }",
        "int zeDeviceGetSubDevices(uint64_t from, uint32_t* n, uint64_t* out) { *out = from + 8; return 0; }",
        "int zelLoaderTranslateHandle(uint32_t type, uint64_t in, uint64_t* out) { *out = in + 8; return 0; }",
        *map(definition, BY_NAME.values()),
        "int zeDriverGetExtensionFunctionAddress(void* driver, const char* name, void** found) {",
        *lookups, 'if (!strcmp(name, "zexWidgetCreate")) *found = zeLoaderInit;',
        'if (!strcmp(name, "ZE_extension_graph")) *found = seen;', "return 0; }",
    ])
