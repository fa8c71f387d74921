"""Leaks and their look-alikes, from public bug reports. The verdicts are model-labelled."""

import pytest
from harness import LIBRARY, PROGRAMS, PYTHON, SCENARIOS, is_at, new_loader

pytestmark = pytest.mark.usefixtures("each_loader")


@pytest.mark.parametrize("scenario", [
    "clean", "log_of_failed_build destroyed", "stale_log_variable", "destroyed_through_stored_pointer",
    "freed_through_dlsym", "counter_based_event zexCounterBasedEventCreate2", "ipc_handle_never_put",
    "reservation_ends_its_mappings",
])
def test_clean(lab, scenario):
    assert lab.preloaded(SCENARIOS, *scenario.split()).is_clean()


def test_global_of_a_shared_library_releases_during_exit(lab):
    outcome = lab.preloaded(PROGRAMS / "with_global")
    assert outcome.is_clean()
    assert outcome.report["processes"][0]["calls"]["zeCommandQueueDestroy"] == 1


def test_counter_based_event_by_export(lab):
    assert lab.preloaded(SCENARIOS, "counter_based_event", "zeEventCounterBasedCreate", env=new_loader()).is_clean()


@pytest.mark.parametrize("scenario, kind, function, marker", [
    ("leak", "memory", "zeMemAllocDevice", "leak"),
    ("module_dropped_after_failed_link", "module", "zeModuleCreate", "dropped_module"),
    ("log_of_failed_build", "module_build_log", "zeModuleCreate", "failed_build"),
    ("link_log_overwrites_build_log", "module_build_log", "zeModuleCreate", "overwritten_log"),
])
def test_one_leak_at_its_line(lab, scenario, kind, function, marker):
    outcome = lab.preloaded(SCENARIOS, scenario)
    assert (outcome.status, outcome.report["verdict"], outcome.summary) == (0, "findings", [("leak", kind, 1)])
    assert is_at(outcome.the(function=function)["stack"][:1], marker)
    assert outcome.err.count("---> LEAK = 1\n") == 1


def test_second_device_forgotten(lab):
    outcome = lab.preloaded(SCENARIOS, "second_device_forgotten", env={"ZELEAK_SIMULATE_DEVICES": 2})
    assert outcome.the(kind="module", count=1, indirect=False)["devices"] == [1]
    assert outcome.the(kind="kernel", count=1, indirect=True)["names"] == ["on_second"]
    assert "leak of 1 module on device 1" in outcome.err
    assert 'with it: 1 kernel "on_second"' in outcome.err


def test_children_fold_under_their_leaked_parent(lab):
    outcome = lab.preloaded(SCENARIOS, "leak_family")
    assert is_at(outcome.the(indirect=False, kind="context")["stack"], "family")
    assert outcome.err.count("zeleak: leak of") == 1
    assert 'with it: 1 module, 1 kernel "scale", 1 event pool, 3 events' in outcome.err
    assert "zeleak: 1 leak (7 objects), 0 errors" in outcome.err


def test_a_release_that_fails_releases_nothing(lab):
    fail = {"ZESIM_FAIL": "zeCommandQueueDestroy:1"}
    outcome = lab.preloaded(SCENARIOS, "release_fails", env=fail)
    assert is_at(outcome.the(type="leak")["stack"], "still_in_use")
    assert "zeCommandQueueDestroy" not in outcome.report["processes"][0]["calls"]
    assert lab.preloaded(SCENARIOS, "release_fails", "again", env=fail).is_clean()


def test_a_borrowed_context_is_no_leak_but_its_children_are(lab):
    assert lab.run(SCENARIOS, "borrowed_context", env=new_loader()).summary == [("leak", "command_queue", 1)]


@pytest.mark.unsanitized
def test_python_ctypes(lab):
    outcome = lab.preloaded(PYTHON, "-c", """
from ctypes import CDLL, byref, c_uint32, c_void_p, create_string_buffer
ze = CDLL("libze_loader.so.1")
driver, context = c_void_p(), c_void_p()
ze.zeInit(0)
ze.zeDriverGet(byref(c_uint32(1)), byref(driver))
for _ in range(3):
    ze.zeContextCreate(driver, create_string_buffer(24), byref(context))
ze.zeContextDestroy(context)
""")
    assert outcome.summary == [("leak", "context", 2)]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_calls_agree_with_the_driver(lab, seed):
    outcome = lab.preloaded(SCENARIOS, "random_calls", seed * 100, 4, 20_000)
    assert {finding["type"] for finding in outcome.findings} == {"leak"}
    assert sum(finding["count"] for finding in outcome.findings) > 100


def test_the_simulator_copies_memory(lab):
    assert lab.plain(SCENARIOS, "copies_memory", env={"LD_PRELOAD": LIBRARY}).out == "hello\n"
