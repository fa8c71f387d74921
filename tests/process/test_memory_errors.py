"""Freed pointers, overruns and releases in flight; and how an error is told of when it happens."""

import json
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from harness import PROGRAMS, SCENARIOS, ZELEAK, is_at, marked, tool
from sycl_misuse_cases import MisuseCases

COMMANDS = ["to", "from", "fill", "prefetch", "advise", "rows", "slices", "timestamp"]


@pytest.fixture
def misuse(sycl):
    return PROGRAMS / "misuse"


class TestMisuseCases(MisuseCases):
    pass


@pytest.mark.parametrize("name, kind", [("overrun", "out-of-bounds"), ("freed_memory", "use-after-destroy")])
@pytest.mark.parametrize("command", COMMANDS)
def test_each_command(lab, name, kind, command):
    assert lab.run(SCENARIOS, name, "right", command).is_clean()
    outcome = lab.run(SCENARIOS, name, "wrong", command)
    assert (outcome.status, outcome.summary) == (23, [(kind, "memory", 1)])


def test_the_sizes_and_the_stacks(lab):
    overrun = lab.run(SCENARIOS, "overrun", "wrong", "to").the()
    assert (overrun["detail"], is_at(overrun["stack"], "bad_copy")) == (
        "the destination: 1000 bytes at offset 24 of the 1020 allocated",
        True,
    )
    freed = lab.run(SCENARIOS, "freed_memory", "wrong", "to").the()
    assert is_at(freed["destroyed_stack"], "freed_early") and freed["created_stack"]
    assert lab.run(SCENARIOS, "overrun", "wrong", "to", flags=["--check-uses=off"]).is_clean()


@pytest.mark.parametrize("name, found", [
    ("across_mappings", [("out-of-bounds", "virtual_mapping", 1)]),
    ("memory_of_another_context", [("wrong-context", "memory", 1)]),
    ("dangling_argument", [("dangling-argument", "memory", 1)]),
    ("kernel_in_flight", [("released-in-flight", kind, 1) for kind in ["command_list", "kernel", "module"]]),
    ("reused_address", []),
])
def test_a_fault_and_its_twin(lab, each_loader, name, found):
    assert lab.run(SCENARIOS, name, "right").is_clean()
    assert lab.run(SCENARIOS, name, "wrong").summary == found


def test_what_counts_as_a_wait(lab, each_kind_of_handle):
    for wait in "queue", "fence", "event", "query":
        assert lab.run(SCENARIOS, "released_in_flight", wait).is_clean()
    assert lab.run(SCENARIOS, "released_in_flight", "blocking").summary == [("released-in-flight", "event", 1)]
    assert lab.run(SCENARIOS, "released_in_flight", "early").summary == [("use-after-destroy", "memory", 1)]
    outcome = lab.run(SCENARIOS, "released_in_flight", "wrong")
    assert (outcome.status, outcome.summary) == (
        0,
        [("released-in-flight", "event", 1), ("released-in-flight", "memory", 1)],
    )
    memory = outcome.the(kind="memory")
    assert is_at(memory["stack"], "freed_in_flight") and is_at(memory["submitted_stack"], "executed")


def test_lists_of_two_threads_are_ordered_by_their_event(lab):
    assert lab.run(SCENARIOS, "lists_on_two_threads", "right", 300).is_clean()
    assert lab.run(SCENARIOS, "lists_on_two_threads", "wrong", 300).summary == [("released-in-flight", "memory", 300)]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_program_needs_each_wait(lab, seed):
    for how, faults in ("right", []), ("wrong", [("released-in-flight", "memory", 1)]):
        found = lab.run(SCENARIOS, "random_work", how, seed).summary
        assert ("growth", "event", 300) in found, "it keeps each step's event to the end"
        assert [each for each in found if each[0] != "growth"] == faults


@pytest.mark.parametrize(
    "words, kind",
    [
        ("overrun wrong to", "out-of-bounds"),
        ("dangling_argument wrong", "dangling-argument"),
        ("released_in_flight wrong", "released-in-flight"),
    ],
)
def test_each_type_in_every_gate_and_format(lab, words, kind):
    def run(*flags):
        return lab.run(SCENARIOS, *words.split(), flags=[f"--fail-on={kind}", *flags])

    outcome = run("--gen-suppressions=rules", "--junit=r.xml", "--sarif=r.sarif", "--html=r.html")
    assert (outcome.status, lab.zeleak("report", lab.keep_report("base.json")).findings) == (23, outcome.findings)
    assert {case.get("classname") for case in ElementTree.parse(lab.dir / "r.xml").iter("testcase")} == {
        "zeleak",
        f"zeleak.{kind}",
    }
    assert {each["ruleId"] for each in json.loads((lab.dir / "r.sarif").read_text())["runs"][0]["results"]} == {kind}
    assert kind in (lab.dir / "r.html").read_text()
    for flag in "--suppressions=rules", "--baseline=base.json":
        accepted = run(flag, "--break-on-error")
        assert (accepted.status, kind + " in" in accepted.err) == (0, False)


def test_an_error_is_logged_when_it_happens(lab):
    out = lab.plain(ZELEAK, "run", SCENARIOS, "overrun", "wrong", "to", stderr=subprocess.STDOUT).out
    logged = out[out.index("before\n"):out.index("after\n")]
    assert (
        "] error: out-of-bounds in zeCommandListAppendMemoryCopy" in logged and "%s:%d" % marked("bad_copy") in logged
    )
    assert "] error" not in lab.run(SCENARIOS, "overrun", "wrong", "to", flags=["--log-level=off"]).err


def test_break_on_error_with_no_debugger(lab):
    outcome = lab.run(SCENARIOS, "overrun", "wrong", "to", flags=["--break-on-error"])
    assert (outcome.status, outcome.out, outcome.the(type="out-of-bounds")["count"]) == (
        128 + signal.SIGTRAP,
        "before\n",
        1,
    )
    assert lab.run(SCENARIOS, "released_in_flight", "wrong", flags=["--break-on-error"]).status == 0


@pytest.mark.unsanitized
def test_break_on_error_under_gdb(lab):
    gdb = [tool("gdb"), "-q", "-batch", "-nx", "-ex", "run", "-ex", "backtrace", "-ex", "continue", "--args"]
    outcome = lab.run(*gdb, SCENARIOS, "overrun", "wrong", "to", flags=["--break-on-error"])
    stop = outcome.out[outcome.out.index("SIGTRAP"):outcome.out.index("after\n")]
    assert ("%s:%d" % marked("bad_copy") in stop, "exited normally" in outcome.out, outcome.status) == (True, True, 23)
