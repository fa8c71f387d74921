"""What a set of Level Zero headers declares: functions, and their places in the dispatch tables."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

API_HEADERS = ["ze_api.h", "zet_api.h", "layers/zel_tracing_api.h", "layers/zel_tracing_register_cb.h"]
TABLE_HEADERS = ["ze_ddi.h", "zet_ddi.h", "zes_ddi.h", "layers/zel_tracing_ddi.h"]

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


class Headers:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        api = self.text_of(API_HEADERS)
        self.minor = int(re.findall(r"ZE_API_VERSION_CURRENT = ZE_MAKE_VERSION\( 1, (\d+) \)", api)[0])
        self.functions = {name: parameters_in(body) for name, body in DECLARATION.findall(api)}
        self.tables = self.text_of(TABLE_HEADERS)
        self.getters = {table: getter for getter, table in GETTER.findall(self.tables)}

    def text_of(self, names: list[str]) -> str:
        return "\n".join((self.directory / name).read_text(encoding="utf-8") for name in names)

    def slots(self) -> dict[str, Slot]:
        slots = {}
        for table, body in re.findall(r"typedef struct _(\w+_dditable_t)\s*\{(.*?)\}", self.tables, re.S):
            for position, (prefix, rest) in enumerate(re.findall(r"(ze\w?)_pfn(\w+)_t\s+pfn", body)):
                if table in self.getters:
                    slots[prefix + rest] = Slot(self.getters[table], position)
        return slots

    def driver_getters(self) -> list[str]:
        """The getters of a driver's tables, in the order in which its handles point to those."""
        bodies = re.findall(r"typedef struct _\w+_dditable_driver_t\s*\{(.*?)\}", self.tables, re.S)
        return [self.getters[table] for table in re.findall(r"(\w+_dditable_t) \*", "".join(bodies))]

    def sizes_of(self, types: set[str]) -> dict[str, int]:
        """In bytes, as the compiler has them; 0 for a pointer."""
        lines = ["#include <cstdio>", "#include <type_traits>", *(f'#include "{name}"' for name in API_HEADERS),
                 "int main() {",
                 *(f'std::printf("%zu ", std::is_pointer<{name}>() ? 0 : sizeof({name}));' for name in types), "}"]
        source = "\n".join(lines)
        with tempfile.TemporaryDirectory() as scratch:
            probe = Path(scratch, "probe")
            subprocess.run(["c++", "-I", self.directory, "-x", "c++", "-", "-o", probe], input=source, text=True,
                           check=True)
            return dict(zip(types, map(int, subprocess.check_output([probe]).split())))


def parameters_in(body: str) -> list[Parameter]:
    matches = (PARAMETER.match(line) for line in body.splitlines())
    return [Parameter(" ".join(re.sub(r"\bconst\b", "", m[1]).split()).replace(" *", "*") + ("*" if m[3] else ""),
                      m[2], m[4] or "")
            for m in matches if m]
