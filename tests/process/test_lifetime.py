"""Lifetime errors, from public bug reports. The verdicts are model-labelled."""

import pytest
from harness import SCALE, SCENARIOS, is_at, new_loader

pytestmark = pytest.mark.usefixtures("each_kind_of_handle")


def test_use_after_destroy_has_three_stacks(lab):
    outcome = lab.run(SCENARIOS, "log_read_after_destroy")
    finding = outcome.the(type="use-after-destroy", severity="error", function="zeModuleBuildLogGetString")
    assert outcome.status == 23
    assert is_at(finding["stack"], "log_read")
    assert is_at(finding["created_stack"], "log_made")
    assert is_at(finding["destroyed_stack"], "log_destroyed")


def test_uses_are_checked_only_on_request(lab):
    assert lab.preloaded(SCENARIOS, "log_read_after_destroy").is_clean()
    assert lab.run(SCENARIOS, "log_read_after_destroy", flags=["--check-uses=off"]).is_clean()
    outcome = lab.preloaded(SCENARIOS, "log_read_after_destroy", env={"ZELEAK_CHECK_USES": "Yes"})
    assert outcome.summary == [("use-after-destroy", "module_build_log", 1)]


def test_a_double_destroy_and_a_leak_do_not_cancel(lab):
    outcome = lab.preloaded(SCENARIOS, "one_destroyed_twice_one_never")
    assert outcome.summary == [("double-destroy", "event", 1), ("leak", "event", 1)]
    error, leak = outcome.findings
    assert is_at(error["stack"], "second_destroy")
    assert is_at(error["created_stack"], "first_event")
    assert is_at(error["destroyed_stack"], "first_destroy")
    assert is_at(leak["stack"], "second_event")


def test_pool_before_its_events(lab):
    outcome = lab.run(SCENARIOS, "pool_before_its_events")
    assert (outcome.status, outcome.summary) == (0, [("parent-destroyed-first", "event", 129)])
    assert is_at(outcome.findings[0]["destroyed_stack"], "early_pool")


def test_the_finding_survives_a_crash_in_the_driver(lab):
    outcome = lab.run(SCENARIOS, "list_after_its_context", env={"ZESIM_FAIL": "zeCommandListDestroy:1:crash"},
                      exact=False)
    assert outcome.status == 128 + 11
    assert is_at(outcome.the(type="parent-destroyed-first")["stack"], "late_list")


def test_destroy_after_teardown(lab):
    outcome = lab.run(SCENARIOS, "destroy_after_teardown", env=new_loader(), exact=False)
    assert outcome.status == 0
    assert outcome.summary == [("late-destroy", "command_queue", 1), ("late-destroy", "context", 1)]


@pytest.mark.parametrize("name, kind, status", [
    ("interior-free", "memory", 23), ("wrong-context", "memory", 0), ("wrong-release", "event_pool", 0),
    ("unknown-handle", "memory", 0),
])
def test_each_other_type(lab, name, kind, status):
    scenario = name.replace("-", "_")
    outcome = lab.run(SCENARIOS, scenario)
    assert (outcome.status, outcome.summary) == (status, [(name, kind, 1)])
    assert "LEAK" not in outcome.err
    assert lab.run(SCENARIOS, scenario, flags=[f"--fail-on={name}"]).status == 23


def test_a_million_repeats_in_a_wait_list_are_one_finding(lab):
    repeats = int(1_000_000 * SCALE)
    outcome = lab.run(SCENARIOS, "destroyed_event_in_wait_list", repeats)
    assert outcome.summary == [("use-after-destroy", "event", repeats)]
    assert is_at(outcome.findings[0]["stack"], "wait_list")


def test_a_reused_address_is_no_error(lab):
    assert lab.run(SCENARIOS, "address_reused").is_clean()


def test_the_latest_4096_releases_are_remembered(lab):
    assert lab.run(SCENARIOS, "destroyed_again_much_later", 4095).summary == [("double-destroy", "event", 1)]


def test_many_pools(lab):
    pools = int(60_000 * SCALE)
    assert lab.run(SCENARIOS, "many_pools", pools).summary == [("parent-destroyed-first", "event", pools)]


def test_a_callback_releases_inside_a_release(lab):
    outcome = lab.run(SCENARIOS, "release_inside_a_release", env={"ZE_ENABLE_TRACING_LAYER": 1})
    assert outcome.is_clean()
    assert outcome.report["processes"][0]["calls"]["zeEventDestroy"] == 2
