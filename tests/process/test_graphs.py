"""A captured graph is one object, by whichever functions and values the program reaches it."""

from pathlib import Path

import pytest
from harness import PYTHON, new_loader

PROGRAM = Path(__file__).with_name("graph_captures.py")
CAPTURES = 48

pytestmark = pytest.mark.unsanitized


@pytest.fixture(params=[False, True], ids=["plain", "wrapped"])
def run(request, lab):
    def run_in(mode):
        wrapping = {"ZE_ENABLE_LOADER_INTERCEPT": 1} if request.param else {}
        outcome = lab.run(PYTHON, PROGRAM, mode, env=new_loader() | wrapping)
        assert (int(outcome.out) > 0) == request.param
        return outcome
    return run_in


def test_a_graph_destroyed_under_either_value_is_clean(run):
    assert run("destroy").is_clean()


def test_each_graph_that_is_kept_is_one_leak(run):
    findings = run("keep").findings
    assert {(finding["type"], finding["kind"]) for finding in findings} == {("leak", "graph")}
    assert sum(finding["count"] for finding in findings) == CAPTURES


def test_a_call_on_a_destroyed_list_counts_once(lab):
    findings = lab.run(PYTHON, PROGRAM, "stale", env=new_loader()).findings
    assert sorted((finding["type"], finding["function"], finding["count"]) for finding in findings) == [
        ("use-after-destroy", "zeCommandListBeginGraphCaptureExt", 1),
        ("use-after-destroy", "zeCommandListGetGraphExt", 1)]
