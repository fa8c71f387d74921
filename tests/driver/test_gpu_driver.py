"""Intel's own GPU driver, in its no-hardware mode: it makes and frees every object, and executes nothing."""

import re

import pytest
from harness import LIBRARY, PROGRAMS, SCENARIOS, SIMULATOR, SOURCE, TOOLCHAINS, Lab, is_at, need, new_loader

LIBRARIES = TOOLCHAINS / "gpu-driver/usr/lib/x86_64-linux-gnu"
DRIVER = LIBRARIES / "libze_intel_gpu.so.1"
# Any other receiver opens a network socket.
NO_HARDWARE = {"NEOReadDebugKeys": 1, "SetCommandStreamReceiver": 1, "ProductFamilyOverride": "tgllp",
               "AUBDumpCaptureFileName": "/dev/null"}

ALL = [name for path in sorted((SOURCE / "tests/programs").glob("*.cpp"))
       if path.stem in ("error_paths", "hosts", "leaks", "lifetime", "load", "processes", "work")
       for name in re.findall(r"^SCENARIO\((\w+)", path.read_text(), re.M)]

# Every other scenario runs, so that a new one does too.
LEFT_OUT = {
    "needs executed work": """copies_memory copies_through_an_image executes_a_list_twice links_modules
        new_events_and_fences_are_not_signalled work_waits_for_events""",
    "needs what this driver lacks: virtual memory, sysman, a second device, newer functions": """asks_for_free_memory
        borrowed_context counter_based_event maps_a_block_twice reservation_ends_its_mappings second_device_forgotten
        synchronizes_a_destroyed_list translated_handle""",
    "needs the simulator's own ways": """address_reused builds_a_native_binary calls_what_is_lacking
        free_ext_lacking_during_exit leak_named moves_and_forgets names_its_device names_without_end
        passes_handles_that_do_not_exist piles_up_until_memory_ends random_calls release_fails stale_log_variable""",
    "runs until it is stopped": "cache_that_only_grows churns idle_child leaves_a_daemon",
    "has a test of its own": "exits_while_threads_call",
    "the child can hang on a lock of the loader's or the driver's": "forks_while_threads_call",
}
# The error is on record before the driver reads what it has freed.
CRASH_THE_DRIVER = ["destroyed_again_much_later", "log_read_after_destroy", "one_destroyed_twice_one_never",
                    "shows_its_state"]
ARGUMENTS = {"kept_on_purpose": [3], "children_leak": [2], "holds_many": [100], "leak_and_end_by": ["_exit"],
             "destroyed_event_in_wait_list": [0], "reuses_all_descriptors": [2, "file"]}
PRINT_A_MEASUREMENT = ["many_short_threads"]
SCENARIOS_TO_RUN = [name for name in ALL if name not in " ".join(LEFT_OUT.values()).split() + CRASH_THE_DRIVER]


@pytest.fixture(scope="session")
def modules(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("modules")).modules()


@pytest.fixture
def on_driver(lab, modules, company, loader):
    """The variables that put a test program on Intel's driver. The lab's own leave it on the simulator."""
    need(DRIVER.exists(), "Intel's GPU driver, which tools/clients.sh fetches")
    lab.env |= modules | {"ZE_ENABLE_TRACING_LAYER": 1} | (new_loader() if loader == "1.33" else {})
    variables = NO_HARDWARE | {
        "ZE_ENABLE_ALT_DRIVERS": f"{DRIVER},{SIMULATOR}" if company == "beside" else DRIVER,
        "LD_LIBRARY_PATH": f"{lab.env.get('LD_LIBRARY_PATH', LIBRARIES)}:{LIBRARIES}"}
    if (company, loader) == ("beside", "1.33"):
        variables["TEST_SECOND_DRIVER"] = 1  # that loader puts discrete GPUs first
    return variables


def in_each_setting(names):
    """Alone and beside the simulator, on each loader. Loader 1.8 cannot be told of a teardown, and with two drivers it
    hands its own wrappers to a link, which crashes."""
    links = ["build_and_link", "link_log_overwrites_build_log", "log_read_after_destroy",
             "module_dropped_after_failed_link"]
    return pytest.mark.parametrize("name, company, loader", [
        (name, company, loader) for name in names for company in ["alone", "beside"] for loader in ["1.8", "1.33"]
        if loader == "1.33" or not (name == "destroy_after_teardown" or company == "beside" and name in links)])


def test_what_is_left_out_exists():
    assert set(" ".join(LEFT_OUT.values()).split() + CRASH_THE_DRIVER + list(ARGUMENTS)) <= set(ALL)


@in_each_setting(["names_its_device"])
def test_it_is_intels_driver(lab, on_driver, name):
    assert lab.plain(SCENARIOS, name, env=on_driver).out.startswith("Intel(R) Graphics")


@in_each_setting(SCENARIOS_TO_RUN)
def test_the_verdict_is_the_simulators(lab, on_driver, name):
    command = [SCENARIOS, name, *ARGUMENTS.get(name, [])]
    simulated, real = (lab.run(*command, env=variables, exact=False) for variables in ({}, on_driver))
    assert "does not hold" not in simulated.err + real.err
    assert (real.status, real.summary) == (simulated.status, simulated.summary), real.err
    assert real.out == simulated.out or name in PRINT_A_MEASUREMENT
    assert [each["calls"] for each in real.report["processes"]] == [
        each["calls"] for each in simulated.report["processes"]]


@in_each_setting(CRASH_THE_DRIVER)
def test_an_error_is_reported_whatever_the_driver_does_next(lab, on_driver, name):
    simulated, real = (lab.run(SCENARIOS, name, env=variables, exact=False) for variables in ({}, on_driver))
    (error,) = [each for each in simulated.summary if each[0] != "leak"]
    assert error in real.summary


@pytest.mark.parametrize("company, loader", [("alone", "1.33")])
def test_threads_that_are_in_the_driver_at_exit_do_not_crash_the_report(lab, on_driver):
    """A few runs in a hundred may crash before the report begins, as they would untraced."""
    variables = on_driver | {"LD_PRELOAD": LIBRARY, "ZE_ENABLE_TRACING_LAYER": None}
    assert sum(lab.plain(SCENARIOS, "exits_while_threads_call", env=variables).status == 0 for _ in range(20)) >= 15


@pytest.mark.parametrize("version", [2024, 2025])
class TestSycl:
    """On the first adapter. The second cannot start on this driver, and a kernel crashes on it, traced or not."""

    @pytest.fixture
    def run(self, lab, version):
        need(DRIVER.exists(), "Intel's GPU driver, which tools/clients.sh fetches")
        lab.env |= NO_HARDWARE | {"ZE_ENABLE_ALT_DRIVERS": DRIVER, "ONEAPI_DEVICE_SELECTOR": "level_zero:gpu",
                                  "SYCL_UR_USE_LEVEL_ZERO_V2": 0,
                                  "LD_LIBRARY_PATH": f"{TOOLCHAINS}/sycl-{version}/lib:{LIBRARIES}"}
        return lambda name, *flags: lab.run(PROGRAMS / f"sycl_{version}", name, flags=flags, exact=False)

    def test_clean(self, run):
        for name in ["global", "lend"]:
            outcome = run(name)
            assert (outcome.is_clean(), outcome.out) == (True, f"ran {name}\n")

    def test_findings(self, run):
        leak = {"type": "leak", "indirect": False}
        assert is_at(run("forget_large").the(**leak, bytes=64 << 20)["stack"], "forgotten_memory")
        assert is_at(run("forget_small", "--unpool").the(**leak, bytes=256)["stack"], "forgotten_memory")
        assert is_at(run("lend_and_forget").the(**leak)["stack"], "native_queue")
        assert is_at(run("transfer_and_destroy").the(type="double-destroy")["stack"], "owner_destroys")
