#!/usr/bin/env python3
"""Runs zeleak and its peers in turns, and prints their ratios as a Markdown table. See docs/performance.md."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

Variables = dict[str, str]
Measure = Callable[[], float]

SOURCE = Path(__file__).resolve().parents[2]
CHECKS = {"ZELEAK_CHECK_USES": "1"}
OFF_AND_ON: list[list[str]] = [["--check-kernels=off"], []]
NO_ORDER = {"ZESIM_IGNORE_ORDER": "1"}
VALIDATION = {"ZE_ENABLE_VALIDATION_LAYER": "1"}
INTEL_CHECKER = VALIDATION | {"ZEL_ENABLE_BASIC_LEAK_CHECKER": "1"}


@dataclass(frozen=True)
class Row:
    case: str
    measured: str
    figure: float
    target: float | None
    unit: str

    def __str__(self) -> str:
        target = "" if self.target is None else f"{self.target:g}{'' if self.figure <= self.target else ', **missed**'}"
        return f"| {self.case} | {self.measured} | {self.figure:.3g} {self.unit} | {target} |"


class Bench:
    def __init__(self, build: Path, toolchain: Path, rounds: int, scale: float, scratch: Path) -> None:
        self.here = build / "tools/bench"
        self.command = str(build / "bin/zeleak")
        self.simulator = str(build / "lib/zeleak/libzeleak_sim.so")
        self.traced = {"LD_PRELOAD": str(build / "lib/libzeleak.so")}
        self.libunwind = {"LD_PRELOAD": str(self.here / "libunwind_peer.so")}
        self.base = {"LD_LIBRARY_PATH": str(toolchain / "lib"),
                     "ZE_ENABLE_ALT_DRIVERS": str(self.here / "libfree_driver.so")}
        self.rounds = rounds
        self.scale = scale
        self.scratch = scratch

    def scaled(self, count: int) -> int:
        return max(1, int(count * self.scale))

    def run(self, command: list[str], variables: Variables) -> list[float]:
        done = subprocess.run(command, env=self.base | variables, cwd=self.scratch, capture_output=True, text=True)
        reported = "Check balance" in done.stdout + done.stderr
        traced = command[0] == self.command or "libzeleak" in variables.get("LD_PRELOAD", "")
        expected = traced or "ZEL_ENABLE_BASIC_LEAK_CHECKER" in variables
        if done.returncode != 0 or reported != expected or "incomplete" in done.stderr:
            raise SystemExit(f"{' '.join(command)} did not run as it should with {variables}:\n{done.stderr}")
        return [float(word) for word in done.stdout.splitlines()[0].split()]

    def workload(self, variables: Variables, *words: str | int) -> list[float]:
        return self.run([str(self.here / "workload"), *map(str, words)], variables)

    def nanoseconds(self, variables: Variables, *words: str | int) -> float:
        return self.workload(variables, *words)[0]

    def in_turns(self, *measures: Measure, rounds: int = 0) -> list[float]:
        """The lower quartile of each. What else the machine does only adds time, and taking turns spreads it evenly."""
        samples = [[measure() for measure in measures] for _ in range(rounds or self.rounds)]
        return [sorted(column)[len(column) // 4] for column in zip(*samples)]

    def added(self, case: str, ours: Variables, peer: tuple[str, Variables], target: float, *words: str | int) -> Row:
        name, theirs = peer
        plain, zeleak, other = self.in_turns(
            *(partial(self.nanoseconds, each, *words) for each in ({}, self.traced | ours, theirs))
        )
        return Row(case, f"adds {zeleak - plain:.0f} ns; {name} {other - plain:.0f} ns",
                   (zeleak - plain) / (other - plain), target, f"of {name}")

    def calls(self) -> Iterator[Row]:
        count = self.scaled(2_000_000)
        intel = ("Intel's checker", INTEL_CHECKER)
        for case, callers, target in ("no stacks", "0", 0.35), ("default options", "", 0.65):
            ours = {"ZELEAK_NUM_CALLERS": callers}
            for threads in 1, 2:
                yield self.added(f"{case}, {threads} thread{'s' * (threads - 1)}", ours, intel, target,
                                 "events", count, threads, 1)
        yield self.added("1,024 stacks in turn", {}, ("libunwind", self.libunwind), 0.3, "events", count, 1, 1024)

    def launched(self) -> Iterator[Row]:
        def under_command(*words: str | int) -> float:
            return self.run([self.command, "run", "--", str(self.here / "workload"), *map(str, words)], {})[0]

        for threads in 1, 2:
            words = "events", self.scaled(1_000_000), threads
            plain, ours, other = self.in_turns(partial(self.nanoseconds, {}, *words), partial(under_command, *words),
                                               partial(self.nanoseconds, INTEL_CHECKER, *words))
            yield Row(f"under `zeleak run`, {threads} thread{'s' * (threads - 1)}",
                      f"adds {ours - plain:.0f} ns; Intel's checker {other - plain:.0f} ns",
                      (ours - plain) / (other - plain), 0.85, "of Intel's checker")

    def instructions(self) -> Iterator[Row]:
        def per_pair(variables: Variables, stacks: int, *before: str) -> float:
            """From two runs of different lengths, so that start-up and the first sight of each stack drop out."""
            counts = 2048, 2048 + self.scaled(100_000)
            totals = []
            for count in counts:
                self.run([*before, "/usr/bin/valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=counts",
                          str(self.here / "workload"), "events", str(count), "1", str(stacks)], variables)
                totals.append(int((self.scratch / "counts").read_text().rpartition("totals:")[2]))
            return (totals[1] - totals[0]) / (counts[1] - counts[0])

        plain = {stacks: per_pair({}, stacks) for stacks in (1, 1024)}
        peers = {1: ("Intel's checker", per_pair(INTEL_CHECKER, 1) - plain[1]),
                 1024: ("libunwind", per_pair(self.libunwind, 1024) - plain[1024])}
        traced = self.traced | {"ZELEAK_LEDGER_DIR": "counted"}  # under Valgrind, a ledger grows only in a file
        cases: list[tuple[str, Variables, int, list[str]]] = [
            ("no stacks", traced | {"ZELEAK_NUM_CALLERS": "0"}, 1, []),
            ("default options", traced, 1, []),
            ("under `zeleak run`", {}, 1, [self.command, "run", "--"]),
            ("1,024 stacks in turn", traced, 1024, []),
        ]
        for case, variables, stacks, before in cases:
            ours, (name, theirs) = per_pair(variables, stacks, *before) - plain[stacks], peers[stacks]
            yield Row(
                f"instructions, {case}", f"adds {ours:.0f}; {name} {theirs:.0f}", ours / theirs, None, f"of {name}"
            )

    def real_work(self) -> Iterator[Row]:
        conda = Path(self.base["LD_LIBRARY_PATH"])
        simulated = {"ZE_ENABLE_ALT_DRIVERS": self.simulator, "ZESIM_KERNELS": "1",
                     "ONEAPI_DEVICE_SELECTOR": "level_zero:gpu"}
        launcher = [self.command, "run", "--simulate-kernels", "--check-kernels=off", "--"]

        def microseconds(*before: str) -> float:
            command = [*before, str(self.here / "sycl_application"), str(self.scaled(5000))]
            return self.run(command, simulated | {"ZESIM_OPENCL": str(conda / "intel-ocl-cpu/libintelocl.so")})[0]

        plain, traced = self.in_turns(microseconds, partial(microseconds, *launcher))
        yield Row("a SYCL application's loop, under `zeleak run`", f"{traced:.0f} µs a step; untraced {plain:.0f} µs",
                  traced / plain, None, "of untraced")

        # PyPI has no Level Zero loader. conda-forge's needs its own C++ library, and nothing else of that folder.
        dpnp, loader = conda.parents[1] / "dpnp", self.scratch / "loader"
        loader.mkdir()
        for library in *conda.glob("libze_*.so.1"), conda / "libstdc++.so.6":
            (loader / library.name).symlink_to(library)
        variables = simulated | {
            "LD_LIBRARY_PATH": f"{loader}:{dpnp}/lib",
            "ZESIM_OPENCL": f"{dpnp}/lib/libintelocl.so",
        }
        tests = "dpnp.tests.test_manipulation" + ("" if self.scale >= 1 else "::TestSplit")

        def seconds(*before: str) -> float:
            start = time.perf_counter()
            subprocess.run(
                [*before, dpnp / "bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--pyargs", tests],
                env=variables,
                cwd=self.scratch,
                capture_output=True,
                check=True,
            )
            return time.perf_counter() - start

        plain, traced = self.in_turns(seconds, partial(seconds, *launcher), rounds=min(self.rounds, 3))
        yield Row("dpnp's tests, under `zeleak run`", f"{traced:.1f} s; untraced {plain:.1f} s", traced / plain, 1.1,
                  "of untraced")

    def checks(self) -> Iterator[Row]:
        yield self.added(
            "a checked use", CHECKS, ("the validation layer", VALIDATION), 1.0, "uses", self.scaled(10_000_000)
        )
        live = self.scaled(1_000_000)
        few, many = self.in_turns(
            *(
                partial(self.nanoseconds, self.traced | CHECKS, "copies", self.scaled(2_000_000), each)
                for each in (100, live)
            )
        )
        yield Row(
            f"a checked copy among {live:,} allocations",
            f"{many:.0f} ns; {few:.0f} ns among 100",
            many / few,
            2,
            "times",
        )
        counts = self.scaled(1_000_000), self.scaled(10_000_000)
        short, long = (self.workload(self.traced | CHECKS, "copies", count, 100)[1] / 1024 for count in counts)
        yield Row(
            f"memory over {counts[1]:,} copies with no wait",
            f"{long:.1f} MiB; {short:.1f} MiB over a tenth",
            long / short,
            1.05,
            "times",
        )

    def lists(self) -> Iterator[Row]:
        plain_few, few, plain_many, many = self.in_turns(*(
            partial(self.nanoseconds, each, "executes", self.scaled(50_000), commands)
            for commands in (10, 10_000) for each in ({}, self.traced | CHECKS)))
        yield Row("executing a list of 10,000 copies again", f"adds {many - plain_many:.0f} ns; "
                  f"a list of 10 {few - plain_few:.0f} ns", (many - plain_many) / (few - plain_few), 2, "times")
        plain_one, one, plain_two, two = self.in_turns(*(
            partial(self.nanoseconds, each, "own-lists", self.scaled(1_000_000), threads)
            for threads in (1, 2) for each in ({}, self.traced | CHECKS)))
        yield Row("a checked copy on each of 2 threads' own lists", f"adds {two - plain_two:.0f} ns; "
                  f"on 1 thread {one - plain_one:.0f} ns", (two - plain_two) / (one - plain_one), None, "times")

    def peaks(self) -> Iterator[Row]:
        cases = {
            "an allocation and free": ("", 2_000_000, 1),
            "the same, each a new peak among 10,000 sites": ("rising-", 200_000, 10_000),
        }
        for case, (prefix, count, stacks) in cases.items():
            for threads in 1, 2:
                no_memory, memory, no_empty, empty = self.in_turns(*(
                    partial(self.nanoseconds, each, prefix + mode, self.scaled(count), threads, stacks)
                    for mode in ("allocations", "empty") for each in ({}, self.traced)))
                yield Row(f"{case}, {threads} thread{'s' * (threads - 1)}",
                          f"adds {memory - no_memory:.0f} ns; with no bytes {empty - no_empty:.0f} ns",
                          (memory - no_memory) / (empty - no_empty), 1.2, "of that")

    def sycl(self) -> Iterator[Row]:
        def nanoseconds(variables: Variables, *words: str) -> float:
            return self.run([str(self.here / "sycl_loop"), *words], variables)[0]

        for v2 in 0, 1:
            plain = {"ZE_ENABLE_ALT_DRIVERS": self.simulator, "ONEAPI_DEVICE_SELECTOR": "level_zero:gpu",
                     "SYCL_UR_USE_LEVEL_ZERO_V2": str(v2)}
            way_in = {"UR_ENABLE_LAYERS": "UR_LAYER_TRACING", "XPTI_TRACE_ENABLE": "1",
                      "XPTI_FRAMEWORK_DISPATCHER": str(self.here / "libempty_dispatcher.so")}
            lowest = self.traced | {"ZELEAK_LAYERS": "level-zero"}
            variants: list[Variables] = [{}, way_in, self.traced, lowest]
            untraced, opened, traced, level_zero = self.in_turns(
                *(partial(nanoseconds, plain | each) for each in variants),
                rounds=3 * self.rounds)
            case = f"100,000 SYCL submits, v{v2 + 1} adapter"
            yield Row(case, f"{traced:.0f} ns each; untraced {untraced:.0f} ns", traced / untraced, 1.3, "of untraced")
            yield Row("the same", f"{opened:.0f} ns with an empty dispatcher", traced / opened, 1.15, "of that")
            yield Row("the same, `--layers=level-zero`", f"{level_zero:.0f} ns each", level_zero / untraced, 1.05,
                      "of untraced")
            unchecked, checked = self.in_turns(
                *(
                    partial(nanoseconds, plain | self.traced | each, "copies")
                    for each in ({"ZELEAK_CHECK_USES": "0"}, CHECKS)
                ),
                rounds=3 * self.rounds,
            )
            yield Row(
                "the same with copies, and `check-uses`",
                f"{checked:.0f} ns each; {unchecked:.0f} ns without",
                checked / unchecked,
                1.15,
                "of that",
            )

    def simulated(self, program: str, words: list[str], flags: list[str], variables: Variables) -> list[float]:
        vendors = Path(self.base["LD_LIBRARY_PATH"]).parent / "etc/OpenCL/vendors"
        runtime = {"ONEAPI_DEVICE_SELECTOR": "level_zero:gpu", "OCL_ICD_VENDORS": str(vendors)}
        command = [self.command, "run", "--simulate-kernels", *flags, "--", str(self.here / program), *words]
        return self.run(command, runtime | variables)

    def waits(self) -> Iterator[Row]:
        def measure(mode: str, launches: int, items: int, flags: list[str], variables: Variables) -> list[float]:
            return self.simulated("sycl_queues", [mode, str(self.scaled(launches)), str(items)], flags, variables)

        def milliseconds(mode: str, launches: int, items: int, flags: list[str], variables: Variables) -> float:
            return measure(mode, launches, items, flags, variables)[0]

        for mode, memory in ("one", "device"), ("shared", "shared"):
            for launches, items in (1000, 1 << 20), (20_000, 256):
                without, with_waits = self.in_turns(
                    *(partial(milliseconds, mode, launches, items, [], each) for each in (NO_ORDER, {})), rounds=3)
                yield Row(f"one queue, {launches:,} launches of {items:,} work-items, {memory} memory",
                          f"{with_waits:.0f} ms; {without:.0f} ms with no check of waits", with_waits / without, 1.2,
                          "times")
        unchecked, checked = (milliseconds("two", 200, 1 << 20, flags, {}) for flags in OFF_AND_ON)
        yield Row("two queues of overlapping kernels", f"{checked:.0f} ms; unchecked {unchecked:.0f} ms",
                  checked / unchecked, 30, "times")
        short, long = (measure("one", launches, 64, [], {})[1] / 1024 for launches in (100_000, 1_000_000))
        yield Row(f"memory over {self.scaled(1_000_000):,} launches with no wait",
                  f"{long:.0f} MiB; {short:.0f} MiB over a tenth", long / short, 1.05, "times")

    def kernels(self) -> Iterator[Row]:
        def measure(program: str, name: str, scale: float, *flags: str) -> list[float]:
            """The milliseconds of a launch, and the program's peak MiB."""
            return self.simulated(program, [name, str(scale * self.scale)], list(flags), {})

        def milliseconds(program: str, name: str, *flags: str) -> float:
            return measure(program, name, 1, *flags)[0]

        ratios = []
        for name in "triad", "stencil", "matrix", "reduction":
            plain, checked = self.in_turns(
                *(partial(milliseconds, "sycl_kernels", name, *each) for each in OFF_AND_ON),
                rounds=min(self.rounds, 5),
            )
            yield Row(
                f"a checked kernel: {name}", f"{checked:.1f} ms; unchecked {plain:.1f} ms", checked / plain, 8, "times"
            )
            ratios.append(checked / plain)
            peer = milliseconds("sycl_kernels_asan", name, *OFF_AND_ON[0])
            yield Row("the same", f"Intel's device AddressSanitizer {peer:.0f} ms", checked / peer, 0.1, "of that")
        yield Row("the four checked kernels", "their geometric mean", statistics.geometric_mean(ratios), 3, "times")
        plain, checked = (measure("sycl_kernels", "triad", 16, *each)[1] for each in OFF_AND_ON)
        yield Row(
            "memory with checked kernels",
            f"{checked:.0f} MiB; unchecked {plain:.0f} MiB",
            checked / plain,
            1.1,
            "times",
        )

    def pools(self) -> Iterator[Row]:
        no_blocks, blocks, no_events, events = self.in_turns(
            *(
                partial(self.nanoseconds, each, mode, self.scaled(2_000_000))
                for mode in ("blocks", "events")
                for each in ({}, self.traced)
            )
        )
        yield Row("a pool's block", f"adds {blocks - no_blocks:.0f} ns; an event {events - no_events:.0f} ns",
                  (blocks - no_blocks) / (events - no_events), 1.0, "of an event")

    def python(self) -> Iterator[Row]:
        def nanoseconds(mode: str, variables: Variables) -> float:
            script = str(SOURCE / "tools/bench/python_loop.py")
            return self.run(["/usr/bin/python3", script, mode, str(self.scaled(50_000))], variables)[0]

        plain, traced, peer = self.in_turns(
            partial(nanoseconds, "calls", {}),
            partial(nanoseconds, "calls", self.traced),
            partial(nanoseconds, "tracemalloc", {}),
        )
        yield Row(
            "an event through ctypes, 30 frames deep",
            f"adds {traced - plain:.0f} ns; tracemalloc {peer - plain:.0f} ns",
            (traced - plain) / (peer - plain),
            0.5,
            "of tracemalloc",
        )
        plain, traced = self.in_turns(
            *(partial(nanoseconds, "plain", each) for each in ({}, self.traced)), rounds=3 * self.rounds
        )
        yield Row(
            "Python that makes no GPU call",
            f"{traced:.0f} ns; untraced {plain:.0f} ns",
            traced / plain,
            1.01,
            "of untraced",
        )

    def walk(self) -> Iterator[Row]:
        command = ["/usr/bin/python3", "-B", str(SOURCE / "tools/bench/python_walk.py"), str(self.scaled(1_000_000))]
        (seconds,) = self.in_turns(lambda: self.run(command, self.traced | {"PYTHONPATH": str(SOURCE / "python")})[0])
        yield Row("finding the holders among 1,000,000 Python objects", "200 arrays among them", seconds, 1, "s")

    def startup(self) -> Iterator[Row]:
        empty = self.scratch / "libempty.so"
        subprocess.run(["cc", "-shared", "-x", "c", os.devnull, "-o", empty], check=True)

        def microseconds(command: list[str], variables: Variables) -> float:
            start = time.perf_counter()
            os.waitpid(os.posix_spawn(command[0], command, variables), 0)
            return (time.perf_counter() - start) * 1e6

        for name, command in {"true": ["/bin/true"], "bash -c :": ["/bin/bash", "--norc", "-c", ":"],
                              "python3 -c pass": ["/usr/bin/python3", "-c", "pass"]}.items():
            plain, traced, least = self.in_turns(
                *(partial(microseconds, command, each) for each in ({}, self.traced, {"LD_PRELOAD": str(empty)})),
                rounds=self.scaled(40 * self.rounds))
            yield Row(f"start-up of `{name}`", f"{traced:.0f} µs; untraced {plain:.0f}, an empty preload {least:.0f}",
                      traced / plain, 1.2, "of untraced")

    def memory(self) -> Iterator[Row]:
        for count in self.scaled(1_000_000), self.scaled(10_000_000):
            added = self.workload(self.traced, "hold", count)[1] - self.workload({}, "hold", count)[1]
            yield Row(f"memory at {count:,} live objects", f"adds {added / 1024:.0f} MiB at the peak",
                      added * 1024 / count, 64, "bytes each")
        addresses: dict[str, Variables] = {"reused": {}, "ever-new": {"BENCH_NEW_ADDRESSES": "1"}}
        for case, variables in addresses.items():
            counts = self.scaled(10_000_000), self.scaled(100_000_000)
            short, long = (self.workload(self.traced | variables, "events", count)[1] / 1024 for count in counts)
            yield Row(f"memory over {counts[1]:,} pairs, {case} addresses",
                      f"{long:.1f} MiB; {short:.1f} MiB over a tenth", long / short, 1.05, "times")

    def libraries(self) -> Iterator[Row]:
        count = self.scaled(1000)
        for number in range(count):
            shutil.copy(self.here / "libsmall_library.so", self.scratch / f"{number}.so")
        plain, traced = self.in_turns(lambda: self.workload({}, "libraries", count)[0],
                                      lambda: self.workload(self.traced, "libraries", count)[0])
        yield Row(f"loading {count:,} libraries that each make a call",
                  f"{traced * count / 1e6:.0f} ms; untraced {plain * count / 1e6:.0f} ms", traced / plain, 2,
                  "of untraced")

    def report(self, *inputs: Path | str) -> tuple[float, float]:
        """The seconds and the peak MiB of `zeleak report`, by GNU time: a child of Python starts at Python's peak."""
        start = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "-qf%M", self.command, "report", "--error-exitcode=0",
                               f"--output={os.devnull}", *inputs], stderr=subprocess.PIPE, check=True)
        return time.perf_counter() - start, int(done.stderr) / 1024

    def reporting(self) -> Iterator[Row]:
        counts = self.scaled(100_000), self.scaled(1_000_000)
        for count in counts:
            self.workload(self.traced | {"ZELEAK_LEDGER_DIR": str(self.scratch / str(count))}, "leak", count, 1, 1000)
        few, many = self.in_turns(lambda: self.report(self.scratch / str(counts[0]))[0],
                                  lambda: self.report(self.scratch / str(counts[1]))[0])
        yield Row(f"reporting {counts[1]:,} leaks at 1,000 sites", f"{many:.2f} s; {few:.2f} s for a tenth",
                  many / few, 12, "times")

    def scaling(self) -> Iterator[Row]:
        def cost(mode: str, count: int) -> tuple[float, float]:
            start = time.perf_counter()
            words = [str(self.here / "workload"), f"rising-{mode}", str(count), "1", "500"]
            done = subprocess.run(["/usr/bin/time", "-qf%M", self.command, "run", f"--output={os.devnull}", *words],
                                  env=self.base, capture_output=True, check=True)
            return time.perf_counter() - start, int(done.stderr) / 1024

        count = self.scaled(1_000_000)
        for mode in "allocations", "blocks":
            (short, little), (long, much) = (min(cost(mode, each) for _ in range(3)) for each in (count // 10, count))
            yield Row(f"`zeleak run` on {count:,} {mode} at 500 sites",
                      f"{long:.2f} s, {much:.0f} MiB; {short:.2f} s, {little:.0f} MiB for a tenth",
                      max(long / short, much / little), 12, "times")

    def long_runs(self) -> Iterator[Row]:
        def cost(*words: str | int) -> tuple[float, float]:
            """The seconds of the whole `zeleak run`, and the program's peak MiB."""
            start = time.perf_counter()
            command = [self.command, "run", "--log-level=off", "--", str(self.here / "workload"), *map(str, words)]
            peak = self.run(command, {})[1]
            return time.perf_counter() - start, peak / 1024

        count = self.scaled(10_000_000)
        little, much = (cost("labels", each)[1] for each in (count // 10, count))
        yield Row(f"memory over {count:,} labels", f"{much:.1f} MiB; {little:.1f} MiB over a tenth", much / little,
                  1.05, "times")
        count = self.scaled(100_000)
        cases = {f"{count:,} pools": "pools", f"{count:,} retries among {count // 10:,} sites": "retries"}
        for case, mode in cases.items():
            short, long = (min(cost(mode, each, 1, each // 10)[0] for _ in range(3)) for each in (count // 10, count))
            yield Row(f"`zeleak run` on {case}", f"{long:.2f} s; {short:.2f} s for a tenth", long / short, 12, "times")

    def report_with_sites(self, count: int) -> Path:
        """A JSON report of that many findings, each about 24 frames deep, from a function of its own."""
        path = self.scratch / f"{count}_sites.json"
        self.workload(self.traced | {"ZELEAK_JSON": str(path)}, "leak", 1)
        report = json.loads(path.read_text())
        (one,) = report["findings"]
        inner, *outer = one["stack"]
        report["findings"] = [one | {"stack": [inner | {"function": f"cache::site_{i}(int)"}, *outer]}
                              for i in range(count)]
        path.write_text(json.dumps(report))
        return path

    def rules(self) -> Iterator[Row]:
        count = self.scaled(10_000)
        sites, rules = self.report_with_sites(count), self.scratch / "rules"
        self.report(sites, f"--gen-suppressions={rules}")
        misses = self.scratch / "misses"  # which leave as much to print as no rules do
        misses.write_text(rules.read_text().replace("site_", "site_*_old_"))
        cases = {"that each match one": f"--suppressions={rules}", "that match none": f"--suppressions={misses}",
                 "generated": f"--gen-suppressions={os.devnull}"}

        def seconds(*flags: str) -> float:
            return self.report(sites, *flags)[0]

        plain, *others = self.in_turns(seconds, *(partial(seconds, flag) for flag in cases.values()),
                                       rounds=min(self.rounds, 5))
        for case, time_taken in zip(cases, others):
            yield Row(f"{count:,} findings, and as many rules {case}", f"{time_taken:.2f} s; {plain:.2f} s with none",
                      time_taken / plain, 2, "times")

    def formats(self) -> Iterator[Row]:
        count = self.scaled(100_000)
        self.workload(self.traced | {"ZELEAK_LEDGER_DIR": "stacks"}, "spread", count)
        text = self.report(self.scratch / "stacks")[1]
        sizes = {name: self.report(self.scratch / "stacks", f"--{name}={os.devnull}")[1]
                 for name in ("json", "junit", "sarif", "html", "folded", "gen-suppressions")}
        name = max(sizes, key=lambda each: sizes[each])
        yield Row(f"memory of the hungriest format, for {count:,} stacks",
                  f"`--{name}` {sizes[name]:.0f} MiB; the text {text:.0f} MiB", sizes[name], 400, "MiB")

    def merging(self) -> Iterator[Row]:
        self.workload(self.traced | {"ZELEAK_JSON": str(self.scratch / "one.json")}, "leak", 100, 1, 10)
        report = json.loads((self.scratch / "one.json").read_text())
        paths = [self.scratch / f"r.{rank}.json" for rank in range(self.scaled(10_000))]
        for rank, path in enumerate(paths):
            report["processes"][0]["rank"] = rank
            path.write_text(json.dumps(report))
        tenth = paths[:len(paths) // 10]
        little, much = self.report(*tenth)[1], self.report(*paths)[1]
        few, many = self.in_turns(lambda: self.report(*tenth)[0], lambda: self.report(*paths)[0],
                                  rounds=min(self.rounds, 5))
        size = paths[0].stat().st_size
        yield Row(f"merging {len(paths):,} reports of 10 sites", f"{many:.1f} s; {few:.2f} s for a tenth",
                  many / few, 12, "times")
        yield Row("memory for that", f"{much:.0f} MiB; {little:.0f} MiB for a tenth",
                  (much - little) * 2**20 / (0.9 * len(paths) * size), 0.1, "of each further report's size")


def main() -> None:
    measures = (
        Bench.calls,
        Bench.launched,
        Bench.instructions,
        Bench.real_work,
        Bench.peaks,
        Bench.pools,
        Bench.checks,
        Bench.lists,
        Bench.sycl,
        Bench.kernels,
        Bench.waits,
        Bench.python,
        Bench.walk,
        Bench.startup,
        Bench.libraries,
        Bench.memory,
        Bench.reporting,
        Bench.scaling,
        Bench.long_runs,
        Bench.rules,
        Bench.formats,
        Bench.merging,
    )
    groups = {group.__name__: group for group in measures}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=groups, help="run this group; may be repeated")
    parser.add_argument("--build", type=Path, default=SOURCE / "build")
    parser.add_argument("--toolchain", type=Path, default=SOURCE / ".toolchain/sycl-2025", help="has loader 1.33.1")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--scale", type=float, default=1, help="shrinks every count, to try the benchmark out")
    arguments = parser.parse_args()
    if not (arguments.toolchain / "lib/libze_loader.so.1").exists():
        parser.error(f"{arguments.toolchain} has no Level Zero loader; tools/test.sh fetches it")

    print("| Case | Measured | Result | Target, at most |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.build.resolve(), arguments.toolchain.resolve(), arguments.rounds, arguments.scale,
                      Path(scratch))
        for name in arguments.only or groups:
            for row in groups[name](bench):
                print(row, flush=True)


if __name__ == "__main__":
    main()
