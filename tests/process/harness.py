"""Starts whole processes on the simulated driver, and holds each report against the driver's own count."""

import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD_DIR", SOURCE / "build"))
TOOLCHAINS = Path(os.environ.get("TEST_TOOLCHAINS", SOURCE / ".toolchain"))
DATA = SOURCE / "tests/data"
PROGRAMS = BUILD / "tests/programs"
ZELEAK = BUILD / "bin/zeleak"
LIBRARY = BUILD / "lib/libzeleak.so"
SIMULATOR = BUILD / "lib/zeleak/libzeleak_sim.so"
# As PYTHONPATH: zeleak's module as the wheel installs it, and `gpu`.
WITH_MODULE = f"{SOURCE}/tests/programs/python/site:{SOURCE}/tests/programs/python"
SCENARIOS = PROGRAMS / "scenarios"
OPENER = PROGRAMS / "opener"
PYTHON = sys.executable
TIMEOUT = int(os.environ.get("TEST_TIMEOUT", 200))
SCALE = float(os.environ.get("TEST_SCALE", 1))  # shrinks the largest counts, for the sanitizer builds


def closed(schema):
    """The published schema allows later fields. What this version writes must all be described."""
    if not isinstance(schema, dict):
        return schema
    strict = {key: closed(value) for key, value in schema.items()}
    return strict | {"additionalProperties": False} if "required" in schema else strict


SCHEMA = json.loads((SOURCE / "schema/report.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(closed(SCHEMA))


def need(available, what):
    if not available:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def tool(name):
    path = shutil.which(name)
    need(path, name)
    return path


def spirv_tool(name):
    path = TOOLCHAINS / "spirv-tools/bin" / name
    need(path.exists(), "Khronos's SPIR-V tools, which tools/test.sh fetches with micromamba")
    return path


def new_loader():
    """The variables that put loader 1.33 in place of the system's."""
    libraries = TOOLCHAINS / "sycl-2025/lib"
    need((libraries / "libze_loader.so.1").exists(), "loader 1.33.1, which tools/test.sh fetches with micromamba")
    return {"LD_LIBRARY_PATH": libraries}


def cpu_runtime():
    """The variables with which the simulator finds an OpenCL CPU runtime, and the program loader 1.33."""
    return new_loader() | {"OCL_ICD_VENDORS": TOOLCHAINS / "sycl-2025/etc/OpenCL/vendors"}


def newest_headers():
    headers = TOOLCHAINS / "newest-headers/usr/include/level_zero"
    need(headers.exists(), "the newest Level Zero headers, which tools/test.sh fetches")
    return headers


def wait_until(condition):
    while not (value := condition()):
        time.sleep(0.01)
    return value


def marked(marker):
    """The file and line that carry the comment @marker."""
    places = [
        (path.name, number)
        for path in (SOURCE / "tests/programs").rglob("*.*") if path.suffix in [".c", ".cpp", ".py"]
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if f"@{marker}" in line.split()
    ]
    assert len(places) == 1, places
    return places[0]


def is_at(stack, marker):
    """Whether the innermost frame in the marked file is on the marked line."""
    name, line = marked(marker)
    return [frame["line"] for frame in stack if Path(frame["file"]).name == name][:1] == [line]


def load_report(path):
    report = json.loads(Path(path).read_text())
    VALIDATOR.validate(report)
    return report


def live_in(process):
    """Level Zero's objects, which are those that the driver counts."""
    return +Counter(
        {kind: counts["live"] for kind, counts in process["kinds"].items() if not kind.startswith(("sycl_", "pool_"))}
    )


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    report: dict | None = None

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def direct(self):
        return [finding for finding in self.findings if not finding["indirect"]]

    @property
    def leaks(self):
        """Those that nothing holds or suppresses."""
        return [each for each in self.direct if each["type"] == "leak" and not each["suppressed"]]

    @property
    def open(self):
        return [each for each in self.findings if not each["suppressed"] and not each.get("held")]

    @property
    def summary(self):
        return sorted((finding["type"], finding["kind"], finding["count"]) for finding in self.findings)

    def the(self, **fields):
        (finding,) = [each for each in self.findings if fields.items() <= each.items()]
        return finding

    def is_clean(self):
        assert (self.status, self.report["verdict"], self.report["findings"]) == (0, "clean", []), self.err
        return "LEAK" not in self.err


class Lab:
    """A scratch directory, and an environment with nothing of the caller's that could change a result."""

    def __init__(self, directory):
        self.dir = directory
        self.counts = directory / "counts"
        self.counts.mkdir()
        # Not under the test's long name: programs put sockets here, whose paths have 107 bytes at most.
        self.scratch = Path(tempfile.mkdtemp(dir=directory.parent))
        self.env = {"PATH": os.environ["PATH"], "HOME": directory, "TMPDIR": self.scratch, "LANG": "C.UTF-8",
                    "ZE_ENABLE_ALT_DRIVERS": SIMULATOR, "ZESIM_COUNTS": self.counts / "live"}
        self.env |= {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        self.started = []

    def start(self, *command, env={}, **options):
        variables = {name: str(value) for name, value in (self.env | env).items() if value is not None}
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        self.started.append(subprocess.Popen(words, env=variables, text=True,
                                             **{"cwd": self.dir, "start_new_session": True} | streams | options))
        return self.started[-1]

    def plain(self, *command, input="", **options):
        process = self.start(*command, **options)
        out, err = process.communicate(input)
        return Outcome(process.returncode, out, err)

    def truth(self, pid):
        path = self.counts / f"live.{pid}"
        counts = struct.iter_unpack("24sq", path.read_bytes() if path.exists() else b"")
        return Counter({kind.rstrip(b"\0").decode(): live for kind, live in counts if live})

    def with_report(self, outcome, exact):
        path = self.dir / "report.json"
        assert path.exists(), outcome.err
        outcome.report = load_report(path)
        path.rename(self.dir / "last.json")
        if exact:
            live = Counter()
            for process in outcome.report["processes"]:
                assert live_in(process) == self.truth(process["pid"]), outcome.err
                live += {kind: counts["live"] for kind, counts in process["kinds"].items()}
            for finding in outcome.findings:
                live[finding["kind"]] -= finding["count"] if finding["type"] == "leak" else 0
            assert not any(live.values()), "each live object is in exactly one finding"
        return outcome

    def preloaded(self, *command, env={}, exact=True, **options):
        traced = {"LD_PRELOAD": f"{LIBRARY} {self.env.get('LD_PRELOAD', '')}".strip(), "ZELEAK_JSON": "report.json"}
        return self.with_report(self.plain(*command, env=traced | env, **options), exact)

    def run(self, *command, flags=[], exact=True, **options):
        outcome = self.plain(ZELEAK, "run", "--json=report.json", *flags, "--", *command, **options)
        return self.with_report(outcome, exact)

    def zeleak(self, command, *arguments, **options):
        return self.with_report(self.plain(ZELEAK, command, "--json=report.json", *arguments, **options), False)

    def write(self, name, content):
        path = self.dir / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def example(self, name, *flags):
        built = self.plain("c++", SOURCE / "examples/leak.cpp", *flags, "-o", name, "-lze_loader")
        assert built.status == 0, built.err
        return self.dir / name

    def library(self, name, source, *needs):
        built = self.plain("cc", "-shared", "-fPIC", self.write(f"{name}.c", source), *needs, "-o", f"{name}.so")
        assert built.status == 0, built.err
        return self.dir / f"{name}.so"

    def icpx(self, name, *flags):
        compiler = TOOLCHAINS / "sycl-2025"
        built = self.plain("icpx", "-g", "-O1", "-Wall", "-Wextra", "-Werror", *flags, f"-L{compiler}/lib", "-o", name,
                           env={"PATH": f"{compiler}/bin:{self.env['PATH']}"})
        assert built.status == 0, built.err
        return self.dir / name

    def use_sycl(self, adapter, *folders):
        """PyPI has no Level Zero loader. conda-forge's needs its own C++ library, and nothing else of that folder."""
        loader, conda = self.dir / "loader", TOOLCHAINS / "sycl-2025/lib"
        loader.mkdir()
        for library in [*conda.glob("libze_*.so.1"), conda / "libstdc++.so.6"]:
            (loader / library.name).symlink_to(library)
        self.env |= {
            "LD_LIBRARY_PATH": ":".join(map(str, [loader, *folders])),
            "ONEAPI_DEVICE_SELECTOR": "level_zero:gpu",
            "SYCL_UR_USE_LEVEL_ZERO_V2": int(adapter == "v2"),
        }

    def spirv(self, name, source, *flags, translation=["--spirv-max-version=1.1"]):
        """Compiles OpenCL C."""
        compiler = TOOLCHAINS / "sycl-2025/bin/compiler"
        need(compiler.exists(), "SYCL 2025, which tools/test.sh fetches with micromamba")
        for command in (["clang", "-target", "spir64", "-emit-llvm", "-c", source, *flags, "-o", "module.bc"],
                        ["llvm-spirv", *translation, "module.bc", "-o", f"{name}.spv"]):
            built = self.plain(compiler / command[0], *command[1:])
            assert built.status == 0, built.err
        return self.dir / f"{name}.spv"

    def modules(self):
        """The variables that make the test programs load true SPIR-V."""
        for name, macro in {"code": "WHOLE", "zesim:fail-link": "IMPORTS", "exports": "EXPORTS"}.items():
            self.spirv(name, DATA / "kernels.cl", "-O0", "-D", macro)
        return {"TEST_MODULES": self.dir}

    def two_drivers(self):
        """The variables that put a copy of the simulator beside it."""
        return {"ZE_ENABLE_ALT_DRIVERS": f"{SIMULATOR},{shutil.copy(SIMULATOR, self.dir / 'libsecond.so')}"}

    def keep_report(self, name):
        return (self.dir / "last.json").rename(self.dir / name)


def tell(server, line):
    server.stdin.write(line + "\n")
    server.stdin.flush()
    assert server.stdout.readline() == "ok\n"
