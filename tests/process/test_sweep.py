"""Injected failures, one at a time and as a sweep."""

import os
import pty
import re
import shlex
import signal

import pytest
from harness import LIBRARY, SCENARIOS, ZELEAK, is_at, live_in, wait_until


def reproduce(lab, finding):
    """Runs the command that the finding gives, which also holds the result against the simulator's count."""
    words = shlex.split(finding["injected"]["command"])
    assert words[:2] == ["zeleak", "run"]
    return lab.run(*words[words.index("--") + 1:], flags=words[2:words.index("--")])


def test_a_failed_build_gives_a_real_log_and_no_module(lab, each_loader):
    outcome = lab.preloaded(SCENARIOS, "build_with_log", "fixed", env={"ZELEAK_FAIL": "zeModuleCreate:1"})
    assert (outcome.is_clean(), outcome.out) == (True, "0x70000004 no module\n")
    calls = outcome.report["processes"][0]["calls"]
    assert calls == {"zeContextCreate": 1, "zeContextDestroy": 1, "zeModuleBuildLogDestroy": 1}


def test_only_the_nth_call_fails(lab):
    outcome = lab.run(SCENARIOS, "half_built_collection", "broken", 5, flags=["--fail=zeMemAllocDevice:4"])
    assert outcome.summary == [("leak", "memory", 3)]


def test_a_release_can_fail_too(lab):
    variables = {"LD_PRELOAD": LIBRARY, "ZELEAK_FAIL": "zeCommandQueueDestroy:1"}
    assert lab.preloaded(SCENARIOS, "release_fails", "again", env=variables).is_clean()


def test_a_failure_that_never_came_is_noted(lab):
    assert "nothing was made to fail" in lab.run(SCENARIOS, "clean", flags=["--fail=zeEventCreate:2"]).err


@pytest.mark.parametrize("scenario, kind, created, failed, call", [
    ("build_and_link", "module", "built", "linked", "zeModuleDynamicLink"),
    ("build_with_log", "module_build_log", "built_with_log", "built_with_log", "zeModuleCreate"),
])
def test_finds_the_bug_and_nothing_in_the_fix(lab, scenario, kind, created, failed, call):
    assert lab.run(SCENARIOS, scenario).is_clean()
    outcome = lab.zeleak("sweep", SCENARIOS, scenario)
    assert (outcome.status, outcome.summary) == (23, [("leak", kind, 1)])
    (finding,) = outcome.findings
    assert is_at(finding["stack"], created)
    assert (finding["injected"]["function"], is_at(finding["injected"]["stack"], failed)) == (call, True)
    assert reproduce(lab, finding).summary == outcome.summary
    assert lab.zeleak("sweep", SCENARIOS, scenario, "fixed").is_clean()


def test_a_repeated_site_fails_on_a_later_call_too(lab):
    outcome = lab.zeleak("sweep", "--jobs=2", SCENARIOS, "half_built_collection", "it's broken", 50)
    assert outcome.the(kind="memory")["injected"]["call"] == 2
    assert "made 3 calls fail" in outcome.err
    assert reproduce(lab, outcome.findings[0]).summary == outcome.summary


@pytest.mark.unsanitized
def test_what_the_plain_run_leaks_is_left_out(lab):
    script = f"{SCENARIOS} leak && {SCENARIOS} build_with_log"
    assert lab.zeleak("sweep", "--only=zeModuleCreate", "sh", "-c", script).summary == [("leak", "module_build_log", 1)]


def test_crash_hang_and_giving_up(lab):
    bystander = lab.start("sleep", 100, start_new_session=False)
    outcome = lab.zeleak("sweep", "--timeout=3", "-j", 4, SCENARIOS, "crashes_hangs_and_gives_up")
    assert {(finding["type"], finding["injected"]["function"]) for finding in outcome.findings} == {
        ("crash", "zeCommandQueueCreate"), ("hang", "zeCommandListCreate")}
    assert [failure["function"] for failure in outcome.report["gave_up"]] == ["zeEventPoolCreate"]
    assert (outcome.status, bystander.poll(), list(lab.scratch.iterdir())) == (23, None, [])


def test_giving_up_is_no_finding(lab):
    outcome = lab.zeleak("sweep", "--only", "zeEventPoolCreate", SCENARIOS, "crashes_hangs_and_gives_up")
    assert (outcome.is_clean(), "gave up" in outcome.err) == (True, True)


def test_a_sweep_of_nothing_does_not_pass(lab):
    assert lab.zeleak("sweep", SCENARIOS, "no_level_zero").status == 24
    assert lab.zeleak("sweep", "--only=zeFenceCreate", SCENARIOS, "clean").status == 24
    assert lab.zeleak("sweep", SCENARIOS, "leak_and_end_by", "exit", 3).status == 3
    assert lab.plain(ZELEAK, "sweep", "--only=zeFenceDestroy", SCENARIOS, "clean").status == 125


@pytest.mark.unsanitized
def test_a_sweep_that_reaches_none_of_its_failures_does_not_pass(lab):
    script = f"test -e cache && exec {SCENARIOS} only_init; touch cache; exec {SCENARIOS} build_and_link"
    outcome = lab.zeleak("sweep", "sh", "-c", script)
    assert (outcome.status, "nothing was swept" in outcome.report["gaps"][0]) == (24, True)


@pytest.mark.unsanitized
def test_the_command_to_reproduce_keeps_every_byte(lab):
    words = [b"two\nlines\n", b"caf\xe9", b"it's \\x41\t\xc3\xa9", b"\xe2\x80\xae"]
    outcome = lab.zeleak("sweep", SCENARIOS, "build_and_link", *words)
    command = outcome.findings[0]["injected"]["command"]
    assert f"reproduce: {command}\n" in outcome.err
    lab.plain("bash", "-c", 'zeleak() { printf "%s\\0" "$@" > words; }; ' + command)
    assert (lab.dir / "words").read_bytes().split(b"\0")[-5:-1] == words


@pytest.mark.unsanitized
def test_an_interrupted_sweep_leaves_no_process(lab):
    sweep = lab.start(ZELEAK, "sweep", "sh", "-c", "setsid sleep 100 & echo $! > pid; wait")
    pid = int(wait_until(lambda: (lab.dir / "pid").exists() and (lab.dir / "pid").read_text()))
    sweep.send_signal(signal.SIGTERM)
    assert (sweep.wait(), os.path.exists(f"/proc/{pid}"), list(lab.scratch.iterdir())) == (143, False, [])


def test_progress_only_on_a_terminal(lab):
    reader, terminal = pty.openpty()
    lab.plain(ZELEAK, "sweep", SCENARIOS, "build_and_link", "fixed", stderr=terminal)
    shown = b""
    while b"0 errors" not in shown:
        shown += os.read(reader, 4096)
    assert re.search(rb"\[#+ +\] 2/3 runs", shown)
    assert "runs" not in lab.zeleak("sweep", SCENARIOS, "build_and_link", "fixed").err


def test_real_bugs_in_intels_runtime(lab, sycl, adapter):
    outcome = lab.zeleak("sweep", "--jobs=2", sycl, "careful")
    leaks = [finding for finding in outcome.findings if finding["type"] == "leak"]
    expected = {"v1": {"command_list", "event"}, "v2": {"module", "module_build_log"}}[adapter]
    assert {finding["kind"] for finding in leaks} >= expected
    for finding in {finding["injected"]["command"]: finding for finding in leaks}.values():
        injected = finding["injected"]
        same_run = [each for each in leaks if each["injected"] == injected]
        reported = {kind: sum(each["count"] for each in same_run if each["kind"] == kind)
                    for kind in {each["kind"] for each in same_run}}
        assert live_in(reproduce(lab, finding).report["processes"][0]) == reported
        # The same failure inside the driver, with no tracer in the process.
        untraced = lab.start(sycl, "careful", env={"ZESIM_FAIL": f"{injected['function']}:{injected['call']}"})
        untraced.communicate()
        assert lab.truth(untraced.pid) == reported
