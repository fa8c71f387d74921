"""What kernels, copies and the host touch, with --simulate-kernels. The verdicts are model-labelled."""

import json
import re
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import PROGRAMS, PYTHON, SCENARIOS, SOURCE, ZELEAK, cpu_runtime, is_at, marked, spirv_tool, tool

KERNELS = ["--simulate-kernels"]
# The simulator checks the host and copies also where no kernel executes, which the sanitizers' builds need.
CHECKS = {"ZESIM_CHECK_ACCESSES": 1}

# The type, the problem, the marked line, and who reads or writes how much at which offset of how much.
# `null_pointer` is torch-xpu-ops#4480, `host_reads_device` intel/llvm#15452 and `host_reads_freed` ParRes/Kernels#463.
CASES = {
    "rounded_range": ("out-of-bounds", "out-of-bounds", "scale", "kernel writes 4 4000 4000"),
    "underrun": ("out-of-bounds", "out-of-bounds", "underrun", "kernel reads 1 -1 13"),
    "odd_size": ("out-of-bounds", "out-of-bounds", "odd_size", "kernel writes 1 13 13"),
    "far_index": ("out-of-bounds", "out-of-bounds", "far_index", r"kernel writes 4 \d{6} 4000"),
    "accessor": ("out-of-bounds", "out-of-bounds", "accessor", "kernel writes 4 1000 1000"),
    "atomic": ("out-of-bounds", "out-of-bounds", "atomic", "kernel writes 4 64 64"),
    "memory_copy": ("out-of-bounds", "out-of-bounds", "memory_copy", "kernel writes 401 0 400"),
    "memory_set": ("out-of-bounds", "out-of-bounds", "memory_set", "kernel writes 401 0 400"),
    "wide_vector": ("out-of-bounds", "out-of-bounds", "wide_vector", "kernel reads (16 32|4 44) 40"),
    "sub_group_block": ("out-of-bounds", "out-of-bounds", "sub_group_block", "kernel reads 64 192 240"),
    "group_copy": ("out-of-bounds", "out-of-bounds", "group_copy", "kernel reads 252 0 248"),
    "virtual_memory": ("out-of-bounds", "out-of-bounds", "virtual_memory", "kernel writes 1 131072 131072"),
    "in_graph": ("out-of-bounds", "out-of-bounds", "in_graph", "kernel writes 4 4000 4000"),
    "local_tile": ("out-of-bounds", "out-of-local-bounds", "local_tile", "kernel writes 4 256 256"),
    "local_array": ("out-of-bounds", "out-of-local-bounds", "local_array", "kernel writes 4 128 128"),
    "local_atomic": ("out-of-bounds", "out-of-local-bounds", "local_atomic", "kernel writes 4 64 64"),
    "null_pointer": ("invalid-access", "null-pointer", "read_into", "kernel reads 4 0 0"),
    "local_variable": ("invalid-access", "host-memory", "read_into", "kernel reads 4 0 0"),
    "vector_data": ("invalid-access", "host-memory", "read_into", "kernel writes 4 0 0"),
    "host_memory_in_table": ("invalid-access", "host-memory", "through_table", "kernel writes 4 0 0"),
    "freed_argument": ("use-after-destroy", "freed", "read_into", "kernel reads 4 0 4000"),
    "freed_in_struct": ("use-after-destroy", "freed", "freed_in_struct", "kernel writes 4 3996 4000"),
    "freed_in_table": ("use-after-destroy", "freed", "through_table", "kernel writes 4 12 4000"),
    "host_reads_device": ("invalid-access", "device-memory", "host_reads_device", "host reads 0 20 4000"),
    "thread_writes_device": ("invalid-access", "device-memory", "thread_writes_device", "host writes 0 20 4000"),
    "host_reads_freed": ("use-after-destroy", "freed", "host_reads_freed", "host reads 0 0 400000"),
    "copy_before_start": ("out-of-bounds", "out-of-bounds", "copy_before_start", "copy writes 8 -4 4000"),
    "copy_too_long": ("out-of-bounds", None, "copy_too_long", "copy writes 7600 0 4000"),
    "fill_too_long": ("out-of-bounds", None, "fill_too_long", "fill writes 8008 0 8000"),
}


@pytest.fixture
def accesses(lab, sycl, kernel_cache):
    lab.env |= cpu_runtime()
    return PROGRAMS / "accesses_O2"


def words_for(access):
    return "{by} {0} {size} {offset} {allocated}".format("writes" if access["write"] else "reads", **access)


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_correct_programs_raise_nothing(lab, accesses, level):
    for flags in KERNELS, [*KERNELS, "--check-uninitialized"]:
        outcome = lab.run(PROGRAMS / f"accesses_{level}", "all", "right", flags=flags)
        assert (outcome.is_clean(), outcome.out, "unchecked" in outcome.err) == (True, "1 done\n", False)
        assert re.search(r"0 errors, \d\d kernel launches checked in", outcome.err)


@pytest.mark.parametrize("adapter, level", [("v1", "O2"), ("v2", "O0")])
@pytest.mark.parametrize("name", CASES)
def test_one_mistake_is_one_finding_at_its_line(lab, accesses, level, name):
    outcome = lab.run(PROGRAMS / f"accesses_{level}", name, "wrong", flags=[*KERNELS, "--log-level=off"])
    (finding,) = outcome.findings
    kind, problem, line, access = CASES[name]
    assert (outcome.status, outcome.out, finding["type"]) == (23, "done\n", kind), outcome.err
    assert (finding["access"].get("problem"), is_at(finding["stack"], line)) == (problem, True)
    assert re.fullmatch(access, words_for(finding["access"]))
    if problem == "freed":
        assert is_at(finding["destroyed_stack"], "shared_freed" if name == "host_reads_freed" else "array_freed")
    if problem == "out-of-bounds":
        assert finding["kind"] == {"accessor": "sycl_buffer", "virtual_memory": "virtual_mapping"}.get(name, "sycl_usm")


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_a_finding_has_the_kernels_frames_and_then_the_launch(lab, accesses, level):
    outcome = lab.run(PROGRAMS / f"accesses_{level}", "rounded_range", "wrong", flags=KERNELS)
    finding = outcome.the(count=24, function="sycl::queue::parallel_for")
    own = [(each.get("language"), each["line"]) for each in finding["stack"] if each["file"].endswith("accesses.cpp")]
    assert own[:3] == [
        ("kernel", marked("scale")[1]),
        ("kernel", marked("scale_call")[1]),
        (None, marked("scale_launch")[1]),
    ]
    assert (finding["access"]["work_item"], is_at(finding["created_stack"], "array_made")) == ([1000, 0, 0], True)
    text = outcome.err[outcome.err.index("zeleak: out-of-bounds"):]
    assert re.match(r"zeleak: out-of-bounds in kernel \S+::Scale: 4-byte write just past the end of a 4000-byte SYCL "
                    r"allocation\n +#0 +scale\(float\*, int\) +accesses.cpp:\d+\n +\d+ \| +data.*"
                    r"by work-item \(1000, 0, 0\), and 23 more\n +launched at:\n.*allocated at:\n", text, re.S)
    assert "hint: the range has more work-items than the 1000 such values that fit" in text
    assert lab.zeleak("report", lab.keep_report("stored.json")).err.endswith(text)


@pytest.mark.parametrize("adapter", ["v1"])
def test_every_format_has_it(lab, accesses):
    files = ["--sarif=r.sarif", "--junit=r.xml", "--html=r.html"]
    lab.run(accesses, "rounded_range", "wrong", flags=[*KERNELS, *files])
    (result,) = json.loads((lab.dir / "r.sarif").read_text())["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (Path(place["artifactLocation"]["uri"]).name, place["region"]["startLine"]) == marked("scale")
    (failed,) = ElementTree.parse(lab.dir / "r.xml").findall("testsuite/testcase[failure]")
    assert (int(failed.get("line")), "by work-item" in failed.find("failure").text) == (marked("scale")[1], True)
    assert "by work-item (1000, 0, 0), and 23 more" in (lab.dir / "r.html").read_text()


@pytest.mark.parametrize("adapter", ["v1"])
@pytest.mark.parametrize("name", ["rounded_range", "null_pointer", "host_reads_device"])
def test_rules_baselines_and_fail_on_accept_it(lab, accesses, name):
    def status(*flags, case=name):
        return lab.run(accesses, case, "wrong", flags=[*KERNELS, *flags]).status

    assert status("--gen-suppressions=rules") == 23
    baseline = lab.keep_report("baseline.json")
    assert status("--suppressions=rules", "--break-on-error") == status(f"--baseline={baseline}") == 0
    assert status("--suppressions=rules", f"--baseline={baseline}", case="odd_size") == 23
    assert (status("--fail-on=leak"), status(f"--fail-on={CASES[name][0]}")) == (0, 23)
    assert status("--break-on-error") == 128 + signal.SIGTRAP


@pytest.mark.parametrize("adapter", ["v1"])
def test_a_debugger_stops_at_the_launch(lab, accesses):
    gdb = [tool("gdb"), "-q", "-batch", "-nx", "-ex", "run", "-ex", "backtrace", "-ex", "continue", "--args"]
    out = lab.run(*gdb, accesses, "odd_size", "wrong", flags=[*KERNELS, "--break-on-error"]).out
    assert re.search(r"SIGTRAP.*%s:%d.*exited normally" % marked("odd_size"), out, re.S)


def test_what_nothing_wrote(lab, accesses):  # torch-xpu-ops#5179
    plain = lab.run(accesses, "skipped_tile", "wrong", flags=KERNELS)
    assert (plain.is_clean(), plain.out) == (True, "nan done\n")
    for name, access in {"skipped_tile": "copy reads 32 3968 4000", "adds_to_fresh": "kernel reads 4 12 16"}.items():
        (finding,) = lab.run(accesses, name, "wrong", flags=[*KERNELS, "--check-uninitialized"]).findings
        assert (finding["type"], words_for(finding["access"])) == ("uninitialized-read", access)
        assert is_at(finding["stack"], name)


@pytest.mark.parametrize("adapter", ["v1"])
def test_with_the_checks_off_nothing_is_seen(lab, accesses):
    off = [*KERNELS, "--check-kernels=off"]
    outcome = lab.run(accesses, "rounded_range", "wrong", flags=off)
    assert (outcome.is_clean(), "checked" in outcome.err) == (True, False)
    assert lab.run(accesses, "unused_freed_argument", "right", flags=off).summary == [
        ("dangling-argument", "sycl_usm", 1)
    ]


@pytest.mark.parametrize("flags", [["--check-kernels"], ["--simulate", "--check-uninitialized"],
                                   [*KERNELS, "--check-kernels=off", "--check-uninitialized"]])
@pytest.mark.unsanitized
def test_an_option_that_could_do_nothing_is_refused(lab, flags):
    outcome = lab.plain(ZELEAK, "run", *flags, "--", "true", env=cpu_runtime())
    assert (outcome.status, "needs --simulate-kernels" in outcome.err) == (125, True)


@pytest.mark.unsanitized
def test_a_limit_on_address_space_is_named(lab):
    outcome = lab.run("sh", "-c", f"ulimit -v 100000000; exec {SCENARIOS} clean", flags=KERNELS, env=cpu_runtime())
    assert (outcome.status != 0, "ulimit -v" in outcome.err) == (True, True)


@pytest.mark.parametrize("adapter", ["v1"])
def test_compiled_kernels_are_kept_and_a_damaged_file_is_replaced(lab, accesses):
    def files_after_a_run():
        assert lab.run(accesses, "odd_size", "wrong", flags=KERNELS, env={"XDG_CACHE_HOME": None}).status == 23
        return {path: path.stat().st_ino for path in lab.dir.glob(".cache/zeleak/kernels/*.bin")}

    first = files_after_a_run()
    (path,) = first
    assert files_after_a_run() == first
    whole = path.read_bytes()
    path.write_bytes(whole[:-100] + bytes(100))
    with open(path.parent / "old", "wb") as old:
        old.truncate(2 << 30)
    assert files_after_a_run()[path] != first[path]
    assert not Path(old.name).exists()
    assert lab.run(accesses, "odd_size", "wrong", flags=KERNELS, env={"XDG_CACHE_HOME": "/dev/null"}).status == 23


THROUGH_POINTERS = """
typedef struct { char tag; global char* all[5]; } Nested;
kernel void writes(global char* a, global char* b, global char* c, global char* freed, global char* null,
                   global char* global* table, Nested nested, local char* tile, long one) {
  table[0][get_global_id(0)] = nested.all[2][9];
}
"""


@pytest.mark.unsanitized
def test_a_module_that_cannot_be_rewritten_runs_unchecked(lab):
    """It is given a function that loads a value of 2 MB, and that nothing calls."""
    module = lab.spirv("plain", lab.write("plain.cl", THROUGH_POINTERS), "-cl-std=CL2.0", "-O2")
    text = lab.plain(spirv_tool("spirv-dis"), module).out
    first_function = text.rindex("\n", 0, text.index("= OpFunction "))
    lab.write("odd.txt", text[:first_function] + """
        %huge_size = OpConstant %ulong 2000000
        %huge = OpTypeArray %uchar %huge_size
        %huge_pointer = OpTypePointer CrossWorkgroup %huge
        %unused_type = OpTypeFunction %void %huge_pointer""" + text[first_function:] + """
        %unused = OpFunction %void None %unused_type
        %given = OpFunctionParameter %huge_pointer
        %unused_start = OpLabel
        %loaded = OpLoad %huge %given
        OpReturn
        OpFunctionEnd""")
    assert lab.plain(spirv_tool("spirv-as"), "--target-env", "spv1.1", "odd.txt", "-o", "odd.spv").err == ""
    lab.env |= cpu_runtime()
    checked = lab.run(SCENARIOS, "runs_kernels", module, "writes", "writes", flags=KERNELS)
    outcome = lab.run(SCENARIOS, "runs_kernels", "odd.spv", "writes", "writes", flags=KERNELS)
    assert (checked.is_clean(), outcome.out, outcome.summary) == (
        True,
        checked.out,
        [("dangling-argument", "memory", 2)],
    )
    assert "the kernel writes ran unchecked, since its module could not be rewritten: it loads" in outcome.err
    assert "0 of 2 kernel launches checked" in outcome.err


@pytest.mark.parametrize("handler", ["none", "first", "later"])
def test_the_programs_own_handler_keeps_working(lab, handler):
    outcome = lab.run(SCENARIOS, "touches_device_memory", handler, flags=["--simulate"], env=CHECKS)
    (finding,) = outcome.findings
    assert (outcome.out, words_for(finding["access"])) == ("survived\n", "host writes 0 7 100")
    assert is_at(finding["stack"][:1], "touches_device")
    crash = lab.run(SCENARIOS, "touches_device_memory", handler, "crash", env=CHECKS)
    assert (crash.status, crash.out) == (128 + signal.SIGSEGV, "survived\n" + "passed on\n" * (handler != "none"))


@pytest.mark.unsanitized
def test_so_does_addresssanitizers(lab):
    outcome = lab.run(PROGRAMS / "with_asan", "touches_device_memory", "none", "crash", env=CHECKS)
    assert (outcome.out, "AddressSanitizer: SEGV on unknown address 0x000000000008" in outcome.err) == (
        "survived\n",
        True,
    )
    assert is_at(outcome.the(type="invalid-access")["stack"], "touches_device")


@pytest.mark.unsanitized
def test_and_pythons(lab):
    lab.write("script.py", "import ctypes, faulthandler, gpu\nblock = gpu.Block(8)\nfaulthandler.enable()\n"
                           "address = block.pointer\ndel block\nctypes.string_at(address, 1)\nctypes.string_at(8, 1)\n")
    outcome = lab.run(PYTHON, "-B", "script.py", env=CHECKS | {"PYTHONPATH": SOURCE / "tests/programs/python"})
    lines = [each["line"] for each in outcome.the(type="use-after-destroy")["stack"] if "script.py" in each["file"]]
    assert (outcome.status, lines, 'script.py", line 7' in outcome.err) == (128 + signal.SIGSEGV, [6], True)


@pytest.mark.unsanitized
def test_fresh_memory_has_the_pattern_and_is_not_resident(lab):
    *words, mib = lab.run(SCENARIOS, "looks_at_fresh_memory", env=CHECKS).out.split()
    assert (words, int(mib) < 32) == (["7fff" * 4] * 8, True)


@pytest.mark.unsanitized
def test_the_program_keeps_most_of_its_mappings(lab):
    outcome = lab.run(SCENARIOS, "riddles_memory_with_holes", 70_000, env=CHECKS)
    assert (outcome.is_clean(), int(outcome.out) < 65530 * 2 // 3) == (True, True)


def test_a_copy_from_nowhere_is_left_out(lab):
    assert lab.run(SCENARIOS, "copies_from_nowhere", "right", env=CHECKS).is_clean()
    outcome = lab.run(SCENARIOS, "copies_from_nowhere", "wrong", env=CHECKS)
    finding = outcome.the(type="invalid-access", function="zeCommandListAppendMemoryCopy")
    assert (outcome.status, finding["access"]["problem"], is_at(finding["stack"], "direct_copy")) == (
        23,
        "unmapped",
        True,
    )


@pytest.mark.unsanitized
def test_with_no_tracer_the_simulator_says_so_itself(lab):
    outcome = lab.plain(SCENARIOS, "touches_device_memory", "none", env=CHECKS)
    assert (outcome.status, outcome.err.startswith("zesim: a bad write at 0x")) == (0, True)


def test_googletest_fails_the_test_that_caused_the_error(lab, accesses):
    outcome = lab.run(PROGRAMS / "suite", "--gtest_filter=-*Forgotten", flags=[*KERNELS, "--log-level=off"])
    assert re.findall(r"FAILED  \] (\S+)\n", outcome.out) == [
        "Memory.IsOverrun",
        "Memory.IsReadEarly",
        "Memory.IsOverrunAgain",
    ]
    assert outcome.err.count("zeleak: out-of-bounds in a kernel of write_at") == 4
