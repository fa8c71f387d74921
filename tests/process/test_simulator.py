"""What the simulated driver does with a program's work."""

import re

import pytest
from harness import PROGRAMS, SCENARIOS, TOOLCHAINS, ZELEAK, cpu_runtime, is_at

KERNELS = ["--simulate-kernels"]
RESULTS = PROGRAMS / "results"
NEED_NO_KERNEL = ["global_copies", "fill", "free_memory", "images"]


@pytest.mark.parametrize("scenario", ["new_events_and_fences_are_not_signalled", "work_waits_for_events",
                                      "maps_a_block_twice", "copies_through_an_image"])
def test_work_without_kernels(lab, each_kind_of_handle, scenario):
    outcome = lab.run(SCENARIOS, scenario)
    assert outcome.is_clean()
    assert outcome.report["notes"] == []


def test_an_image_whose_layout_is_not_known_is_not_copied(lab):
    outcome = lab.run(SCENARIOS, "copies_through_an_image", "video")
    assert (outcome.is_clean(), "lacks copies of images in video" in outcome.err) == (True, True)


def test_handles_that_do_not_exist_are_refused(lab):
    assert lab.plain(SCENARIOS, "passes_handles_that_do_not_exist").status == 0


def test_a_function_that_is_lacking_is_named_once(lab, each_loader):
    outcome = lab.run(SCENARIOS, "calls_what_is_lacking")
    assert outcome.is_clean()
    (note,) = outcome.report["notes"]
    assert "the simulator lacks zeDeviceReserveCacheExt" in note
    assert lab.plain(SCENARIOS, "calls_what_is_lacking").err == f"zesim: {note}\n"


@pytest.mark.parametrize("flags, size", [([], 16 << 30), (["--simulate-memory=1.5 MiB"], 3 << 19),
                                         (["--simulate-memory", "48g"], 48 << 30), (["--simulate-memory=5000"], 5000)])
def test_each_device_has_its_own_memory(lab, flags, size):
    outcome = lab.run(SCENARIOS, "asks_for_free_memory", 1000, flags=["--simulate", "--simulate-devices=2", *flags])
    assert (outcome.status, outcome.summary) == (0, [("out-of-memory", "memory", 2)])
    assert outcome.out == f"1 {size} {size - 1000}\n2 {size} {size}\n"


@pytest.mark.parametrize("size", ["0", "-1G", "G", "1X", "1.2.3G", "1,5G", "2000T", "1iB", "99999999999999999999"])
def test_a_bad_size(lab, size):
    outcome = lab.plain(ZELEAK, "run", f"--simulate-memory={size}", SCENARIOS, "clean")
    assert (outcome.status, "simulate-memory" in outcome.err, "such as 512M" in outcome.err) == (125, True, True)


@pytest.mark.parametrize("command", ["run", "sweep"])
@pytest.mark.unsanitized
def test_with_no_cpu_runtime_the_program_is_not_started(lab, command):
    outcome = lab.plain(ZELEAK, command, *KERNELS, SCENARIOS, "no_level_zero", env={"OCL_ICD_VENDORS": lab.scratch})
    assert (outcome.status, outcome.out) == (125, "")
    assert "`pip install intel-opencl-rt`" in outcome.err


@pytest.mark.unsanitized
class TestNativeKernels:
    @pytest.fixture(autouse=True)
    def runtime(self, lab):
        lab.env |= cpu_runtime()

    @pytest.mark.parametrize("scenario, numbers", [("executes_a_list_twice", "4 100 25 1"),
                                                   ("links_modules", "3 3 3 1")])
    def test_they_compute_only_on_request(self, lab, scenario, numbers):
        lab.env |= lab.modules()
        for flags, expected in [(KERNELS, numbers), (["--simulate"], "1 1 1 1")]:
            outcome = lab.run(SCENARIOS, scenario, flags=flags)
            assert outcome.is_clean()
            assert (outcome.out, outcome.report["notes"]) == (expected + "\n", [])

    @pytest.mark.parametrize("flags", [KERNELS, []])
    def test_a_kernel_has_the_arguments_of_its_module(self, lab, flags):
        outcome = lab.run(SCENARIOS, "asks_about_a_kernel", flags=flags, env=lab.modules())
        assert (outcome.status, outcome.out) == (0, "0x78000004\n0x78000011\n")

    @pytest.mark.parametrize("flags", [KERNELS, []])
    def test_a_link_that_lacks_a_function_fails(self, lab, flags):
        outcome = lab.run(SCENARIOS, "module_dropped_after_failed_link", flags=flags, env=lab.modules())
        assert (outcome.status, outcome.summary) == (23, [("leak", "module", 1)])
        assert "tripled" in outcome.report["notes"][0]

    def test_a_native_binary_is_an_error_with_a_log(self, lab):
        assert lab.run(SCENARIOS, "builds_a_native_binary").out == "\n"
        outcome = lab.run(SCENARIOS, "builds_a_native_binary", flags=KERNELS)
        assert "It may be a native GPU binary" in outcome.out
        assert "It may be a native GPU binary" in outcome.report["notes"][0]

    def test_an_image_argument_is_an_error(self, lab):
        outcome = lab.run(SCENARIOS, "gives_a_kernel_an_image", flags=KERNELS, env=lab.modules())
        assert outcome.out == "0x78000003\n"
        assert "lacks images and samplers" in outcome.report["notes"][0]


@pytest.mark.usefixtures("sycl")
class TestSyclSuite:
    def test_it_passes_until_a_leak_is_put_in(self, lab):
        outcome = lab.run(RESULTS, flags=KERNELS, env=cpu_runtime())
        assert outcome.is_clean()
        assert (outcome.out.count("passed"), outcome.report["notes"]) == (21, [])

        leaking = lab.run(RESULTS, "leak", flags=KERNELS, env=cpu_runtime())
        assert (leaking.status, leaking.out, leaking.summary) == (
            23,
            outcome.out,
            [("leak", "memory", 1), ("leak", "sycl_usm", 1)],
        )
        assert is_at(leaking.findings[0]["stack"], "leak_in_suite")

    def test_without_kernels_it_fails_and_is_told_why(self, lab):
        outcome = lab.run(RESULTS)
        assert outcome.status == 1
        assert [line.split()[1] for line in outcome.out.splitlines() if "passed" in line] == NEED_NO_KERNEL
        assert outcome.findings == []
        (note,) = outcome.report["notes"]
        assert "did not execute" in note and "--simulate-kernels" in note

    def test_the_device_has_the_sub_groups_of_the_cpu_runtime(self, lab):
        def sizes(selector, kernels):
            variables = cpu_runtime() | {"ONEAPI_DEVICE_SELECTOR": selector, "ZESIM_KERNELS": kernels}
            listing = lab.plain(TOOLCHAINS / "sycl-2025/bin/sycl-ls", "--verbose", env=variables).out
            return re.search(r"sub_group_sizes.*", listing)[0]

        assert sizes("opencl:cpu", 0) == sizes("level_zero:gpu", 1) != sizes("level_zero:gpu", 0)

    def test_a_fill_is_no_skipped_kernel(self, lab):
        outcome = lab.run("sh", "-c", '"$0" fill && exit 3', RESULTS)
        assert (outcome.status, outcome.report["notes"]) == (3, [])
