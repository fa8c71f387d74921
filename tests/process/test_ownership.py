"""Rules of ownership that rest on what real drivers do and the simulator does not."""

from pathlib import Path

import pytest
from harness import PYTHON

PROGRAM = Path(__file__).with_name("driver_quirks.py")


@pytest.fixture
def play(lab, stand_in):
    return lambda case: lab.run(PYTHON, PROGRAM, stand_in, case, exact=False)


@pytest.mark.parametrize("case, expected", [
    ("later_releases_fail", [("late-destroy", "event", 1), ("leak", "event", 1)]),
    ("failed_free_keeps_the_range", [("interior-free", "memory", 1)] * 2),
    ("capture_with_unjoined_forks", [("leak", "graph", 1)]),
    ("import_inside_an_import", [("leak", "imported_host_pointer", 1)]),
    ("unmap_of_several_mappings", [("leak", "virtual_mapping", 2)]),
    ("one_value_three_times", [("leak", "debug_session", 1), ("leak", "ipc_memory", 2)]),
    ("many_translations", []),
    ("destroyed_twice", [("double-destroy", "event", 1)]),
    ("destroyed_again_after_teardown", []),
    ("destroyed_again_with_no_teardown", [("double-destroy", "event", 1)]),
])
def test_the_findings(play, case, expected):
    outcome = play(case)
    assert (outcome.summary, outcome.status) == (expected, 23 if expected else 0), outcome.err


def test_mapped_system_memory_has_the_size_in_its_descriptor(play):
    assert play("mapped_system_memory").the(kind="memory")["bytes"] == 3 * 65536


def test_a_sub_device_has_its_parents_number(play):
    assert play("sub_device").the(kind="memory")["devices"] == [1]


def test_an_unknown_create_may_have_reused_the_address(play):
    outcome = play("address_taken_by_an_unknown_create")
    assert outcome.is_clean()
    assert "looked up zexWidgetCreate" in outcome.err


def test_a_call_from_a_signal_inside_the_tracer_is_forwarded_and_is_a_gap(play):
    outcome = play("signal_inside_the_tracer")
    assert (outcome.status, outcome.out, outcome.findings) == (24, "made\n", [])
    assert "a signal handler called Level Zero" in outcome.report["gaps"][0]


def test_the_processs_own_gate_knows_of_a_missed_call(lab, stand_in):
    variables = {"ZELEAK_ERROR_EXITCODE": 9}
    outcome = lab.preloaded(PYTHON, PROGRAM, stand_in, "signal_inside_the_tracer", env=variables, exact=False)
    assert (outcome.status, outcome.findings) == (24, [])


def test_a_table_of_npu_graph_functions_with_no_version_is_a_gap(play):
    outcome = play("obtains_the_npu_graph_table")
    assert (outcome.status, "NPU graph extension" in outcome.report["gaps"][0]) == (24, True)
