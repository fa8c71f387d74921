"""The NPU's graph extension, through the real loader, on a stand-in driver that counts its own objects."""

from collections import Counter

import pytest
from harness import PROGRAMS, SCENARIOS, is_at

GRAPH = "ZE_extension_graph"


@pytest.fixture
def npu(lab):
    lab.env["ZE_ENABLE_ALT_DRIVERS"] = PROGRAMS / "libnpu_driver.so"
    return lambda *arguments, **options: lab.run(SCENARIOS, *arguments, exact=False, **options)


@pytest.mark.parametrize("way", [GRAPH, f"{GRAPH}_1_0", f"driver:{GRAPH}"])
@pytest.mark.parametrize("wraps", [0, 1])
def test_every_create_and_destroy(lab, each_loader, npu, way, wraps):
    lab.env["ZE_ENABLE_LOADER_INTERCEPT"] = wraps
    tidy = npu("npu_everything", way)
    assert (tidy.is_clean(), tidy.out, tidy.report["notes"]) == (True, "0\n", [])

    leaky = npu("npu_everything", way, "keep")
    leaked = Counter()
    for finding in leaky.findings:
        leaked[finding["type"], finding["kind"]] += finding["count"]
    assert (leaky.status, int(leaky.out)) == (23, leaked.total())
    assert leaked == {("leak", "npu_graph"): 4, ("leak", "npu_graph_log"): 2, ("leak", "npu_network_query"): 2,
                      ("leak", "npu_profiling_pool"): 1, ("leak", "npu_profiling_query"): 2}
    assert leaky.the(kind="npu_profiling_query")["indirect"]
    assert "2 NPU profiling queries" in leaky.err
    assert "npuGraphCreate3 (logs) = 2" in leaky.err


@pytest.mark.parametrize("minor, slots", [(0, 9), (1, 11), (2, 12), (3, 15), (4, 16), (5, 19), (6, 20), (7, 21),
                                          (8, 23), (10, 23), (11, 25), (12, 29), (14, 29), (15, 30), (16, 31)])
def test_no_table_is_read_past_its_end(npu, minor, slots):
    outcome = npu("npu_forgets_a_graph", GRAPH, env={"NPU_VERSION": minor, "NPU_SLOTS": slots})
    assert (outcome.status, outcome.out, outcome.summary) == (23, "1\n", [("leak", "npu_graph", 1)])
    assert is_at(outcome.findings[0]["stack"][1:], "npu_create")


@pytest.mark.parametrize("way", [GRAPH, f"driver:{GRAPH}"])
def test_a_later_version_is_a_gap_and_works_as_before(npu, way):
    outcome = npu("npu_everything", way, env={"NPU_VERSION": 19, "NPU_SLOTS": 40})
    assert (outcome.status, outcome.out, outcome.findings) == (24, "0\n", [])
    assert "its version 1.19 is not known" in outcome.report["gaps"][0]


def test_lifetime_errors(npu):
    assert npu("npu_uses_a_destroyed_graph", GRAPH).summary == [("double-destroy", "npu_graph", 1),
                                                                ("use-after-destroy", "npu_graph", 1)]


def test_a_build_that_is_made_to_fail_leaves_nothing_in_the_driver(npu):
    outcome = npu("npu_builds_carefully", GRAPH, flags=["--fail=npuGraphCreate3:1"])
    assert (outcome.is_clean(), outcome.out) == (True, "0\n")
    assert "npuGraphDestroy" not in outcome.report["processes"][0]["calls"]
