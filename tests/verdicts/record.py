"""Records tests/data/verdicts/snapshots.jsonl again, after a change to the facts that the tracer records:

    tools/test.sh && tools/clients.sh && PYTHONPATH=tests/process /usr/bin/python3 tests/verdicts/record.py

The expected verdicts stay as they are. Only a case that has none yet gets those of this build.
"""

import json
import re
import tempfile
from pathlib import Path

from frozen import EXPECTED, REPLAY, SNAPSHOTS, digest, read_snapshots, verdicts_of
from harness import PROGRAMS, PYTHON, SCENARIOS, SOURCE, TOOLCHAINS, Lab

OWNERS = ["small forget", "large forget", "events forget 0", "events forget 1", "second_queue forget", "buffer forget",
          "context forget", "bundle forget", "busy_queue forget 0", "busy_queue forget 1", "kept forget 2",
          "kept forget 3", "ignored tidy 1", "ignored forget 2", "steps forget 1", "random forget 1"]
ORDINARY = ["usm", "lend_and_forget", "transfer_and_destroy"]
POOLS = [f"{name} {end}" for name in ["caching_pool", "mapped_pool", "nested_pools"] for end in ["forget", "tidy"]]
SCRIPTS = ["queue", "block", "array", "lost", "daemon"]
KILLED = "import dpnp, os; kept = dpnp.sin(dpnp.ones(100, dtype='f4')); dpnp.asnumpy(kept); os.kill(os.getpid(), 9)"
CLIENTS = SOURCE / "tests/clients"


def cases(scratch):
    """The name, the adapter, the folders with its libraries, and the command."""
    sycl, dpnp, torch = TOOLCHAINS / "sycl-2025", TOOLCHAINS / "dpnp", TOOLCHAINS / "torch"
    for adapter in "v1", "v2":
        for program, runs in ("owners", OWNERS), ("sycl_2025", ORDINARY):
            for words in runs:
                yield f"{adapter} {program} {words}", adapter, [sycl], [PROGRAMS / program, *words.split()]
    for words in POOLS:
        yield words, "v1", [], [SCENARIOS, *words.split()]
    yield "ctypes", "v1", [], [PYTHON, "-B", SOURCE / "tests/programs/python/script.py", "killed"]
    for name in SCRIPTS:
        yield f"dpnp {name}", "v2", [dpnp], [dpnp / "bin/python", CLIENTS / "scripts.py", name]
    yield "dpnp killed", "v1", [dpnp], [dpnp / "bin/python", "-c", KILLED]
    allocator = new_lab(scratch).icpx("libc10_xpu.so", "-fsycl", "-shared", "-fPIC", CLIENTS / "sycl_allocator.cpp",
                                      f"-L{torch}/lib", "-lc10")
    for memory in "usm", "mapped":
        command = [torch / "bin/python", CLIENTS / "tensors.py", allocator, memory, 3]
        yield f"torch {memory}", "v1", [torch, sycl], command


def new_lab(scratch):
    return Lab(Path(tempfile.mkdtemp(dir=scratch)))


def record(scratch):
    """Returns what the command itself has said of each run."""
    lines, said = {}, {}

    def line_of(item):
        text = re.sub(f"{scratch}/\\w+|{re.escape(str(SOURCE))}", "/src", json.dumps(item, separators=",:"))
        return lines.setdefault(text, len(lines))

    def trimmed(function, file, line, module, language):
        """Only the lines of the tests' own programs matter, and only the start of a template's arguments."""
        is_own = file.startswith(str(SOURCE / "tests"))
        while len(function) > 100 and (shorter := re.sub(r"<[^<>]+>|\([^()]{24,}\)", "", function)) != function:
            function = shorter
        return [function, file, line if is_own or not file else 1, module, language]

    for name, adapter, folders, command in cases(scratch):
        lab = new_lab(scratch)
        lab.use_sycl(adapter, *(folder / "lib" for folder in folders))
        lab.run(*command, flags=["--ledger-dir=ledgers"])
        said[name] = digest(lab.zeleak("report", "ledgers").report)
        (ledger,) = (lab.dir / "ledgers").iterdir()
        snapshot = json.loads(lab.plain(REPLAY, "freeze", ledger).out)
        stacks = {ref: line_of([line_of(trimmed(*frame)) for frame in stack])
                  for ref, stack in snapshot["stacks"].items()}
        line_of({"case": name} | snapshot | {"stacks": stacks})
    SNAPSHOTS.write_text("".join(f"{line}\n" for line in lines))
    return said


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        by_command = record(folder)
    replayed = {name: verdicts_of(snapshot) for name, snapshot in read_snapshots().items()}
    for name, verdicts in replayed.items():
        assert verdicts["exit"] == by_command[name], f"{name} has lost something: {verdicts['exit']} {by_command[name]}"
    EXPECTED.write_text(json.dumps(replayed | json.loads(EXPECTED.read_text()), indent=1) + "\n")
