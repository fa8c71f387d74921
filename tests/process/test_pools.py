"""A program's own allocator: the three functions of zeleak.h, and --alloc-fn."""

import json

import pytest
from harness import LIBRARY, SCENARIOS, ZELEAK, is_at, marked


def open_findings(outcome):
    return sorted((each["type"], each["kind"], each["count"]) for each in outcome.direct if not each["suppressed"])


def test_the_caller_that_keeps_blocks_is_blamed(lab):
    outcome = lab.run(SCENARIOS, "caching_pool", "forget", flags=["--sarif=r.sarif"])
    (block,) = outcome.direct
    assert (outcome.status, block["layer"], block["pool"], block["count"]) == (23, "pool", "cache", 20)
    assert 'leak of 20 blocks of pool "cache", 20 KiB on device 0\n' in outcome.err
    assert "1 leak (20 objects, 20 KiB)" in outcome.err
    (result,) = json.loads((lab.dir / "r.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == marked("kept_block")[1]


@pytest.mark.parametrize("name", ["caching_pool", "mapped_pool", "nested_pools"])
def test_an_idle_reserve_is_cached(lab, name):
    for outcome in (
        lab.run(SCENARIOS, name, "tidy"),
        lab.preloaded(SCENARIOS, name, "tidy", env={"ZELEAK_ERROR_EXITCODE": 9}),
    ):
        assert (outcome.status, "LEAK" in outcome.err) == (0, False), outcome.err
        assert {(each["suppressed"], each.get("cached")) for each in outcome.findings if each["type"] == "leak"} == {
            (True, True)
        }
    assert lab.run(SCENARIOS, name, "tidy", flags=["--layers=level-zero"]).status == 23


def test_only_the_mapping_with_a_block_is_held(lab):
    outcome = lab.run(SCENARIOS, "mapped_pool", "forget")
    assert open_findings(outcome) == [("leak", "pool_block", 1)]
    assert outcome.the(kind="physical_memory", suppressed=True)["count"] == 1
    assert outcome.report["processes"][0]["pools"] == [
        {"name": "mapped", "blocks": 1, "used": 1024, "cached": (4 << 20) - 1024, "reserved": 4 << 20}]


def test_the_innermost_pool_is_blamed(lab):
    outcome = lab.run(SCENARIOS, "nested_pools", "forget")
    assert [(each["pool"], each["count"]) for each in outcome.direct] == [("arena", 4)]
    assert "1 leak (4 objects, 64 bytes)" in outcome.err


def test_a_bad_call_is_a_warning_and_loses_nothing(lab):
    warnings = (
        [("null-block", "pool_block", 1)] * 3
        + [("overlapping-block", "pool_block", 1)]
        + [("unknown-handle", "pool_block", 1)] * 2
    )
    tidy = lab.run(SCENARIOS, "bad_pool_calls", "tidy")
    assert (tidy.status, open_findings(tidy)) == (0, warnings)
    overlap = tidy.the(type="overlapping-block")
    assert is_at(overlap["stack"], "overlapping") and is_at(overlap["created_stack"], "overlapped")
    assert open_findings(lab.run(SCENARIOS, "bad_pool_calls")) == [("leak", "pool_block", 1)] * 2 + warnings


def test_a_second_free(lab):
    error = lab.run(SCENARIOS, "block_freed_twice").the(type="double-destroy", kind="pool_block")
    assert is_at(error["stack"], "block_freed_again") and is_at(error["destroyed_stack"], "block_freed")


def test_many_threads(lab):
    assert open_findings(lab.run(SCENARIOS, "busy_pool", 16, 2000)) == [("leak", "pool_block", 16)]


def test_a_step_is_not_charged_with_the_reserve(lab):
    assert lab.run(SCENARIOS, "pool_steps").out == "1 1\n0 0\n"


def test_untraced_the_functions_do_nothing(lab):
    outcome = lab.plain(SCENARIOS, "bad_pool_calls")
    assert (outcome.status, outcome.err) == (0, "")


def test_live_views_show_used_against_cached(lab):
    server = lab.start(SCENARIOS, "caching_pool", "pause", env={"LD_PRELOAD": LIBRARY})
    assert server.stdout.readline() == "ok\n"
    line = 'pool "cache": 20 KiB used in 20 blocks, 4 KiB cached'
    assert line in lab.plain(ZELEAK, "watch", "--updates=1", server.pid).out
    assert line in lab.zeleak("report", "--pid", server.pid).err
    assert line in lab.zeleak("report", lab.keep_report("stored.json")).err


def test_blocks_are_known_after_a_kill(lab):
    assert lab.run(SCENARIOS, "caching_pool", "kill").the(type="leak", kind="pool_block")["count"] == 20


def test_ignore_since_covers_only_its_thread_and_its_time(lab):
    outcome = lab.run(SCENARIOS, "ignored_since")
    assert sorted((each["bytes"], each["suppressed"]) for each in outcome.findings) == [
        (1, False),
        (2, False),
        (4, True),
        (8, False),
    ]


@pytest.mark.parametrize("baseline_has_it", [False, True])
def test_alloc_fn_tells_the_callers_apart(lab, baseline_has_it):
    flags = ["--alloc-fn=no_such_function", "--alloc-fn=my_alloc"]
    lab.run(SCENARIOS, "through_an_allocator", "first", flags=flags if baseline_has_it else [])
    baseline = [f"--baseline={lab.keep_report('base.json')}"]
    assert lab.run(SCENARIOS, "through_an_allocator", "second", flags=baseline).status == 0
    assert lab.run(SCENARIOS, "through_an_allocator", "first", flags=baseline + flags).status == 0
    outcome = lab.run(
        SCENARIOS, "through_an_allocator", "second", flags=baseline + flags + ["--gen-suppressions=rules"]
    )
    assert (outcome.status, "second_caller" in (lab.dir / "rules").read_text()) == (23, True)
    again = lab.zeleak("report", lab.keep_report("stored.json"))
    preloaded = lab.preloaded(SCENARIOS, "through_an_allocator", "second", env={"ZELEAK_ALLOC_FN": "other;my_alloc"})
    assert again.the()["fingerprint"] == preloaded.the()["fingerprint"] == outcome.the()["fingerprint"]


def test_arenas_that_are_never_used_again_leak(lab):
    outcome = lab.run(SCENARIOS, "arena_for_each_frame", "forget")
    assert (outcome.status, open_findings(outcome)) == (23, [("leak", "memory", 20)])
    assert is_at(outcome.the(type="leak")["stack"], "arena")
    for twin in "tidy", "classes":
        assert lab.run(SCENARIOS, "arena_for_each_frame", twin).status == 0
