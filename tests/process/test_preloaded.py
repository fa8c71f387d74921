"""LD_PRELOAD alone: the report at exit, the gate, the variables and the log."""

import os
import pty
import re
import shutil
import subprocess

import pytest
from harness import DATA, LIBRARY, PROGRAMS, PYTHON, SCENARIOS, SOURCE, load_report, marked


def traced(lab, *scenario, **variables):
    return lab.plain(SCENARIOS, *scenario, env={"LD_PRELOAD": LIBRARY} | variables)


def test_a_clean_run_prints_the_table_alone(lab):
    assert traced(lab, "clean").err == (DATA / "clean_table.txt").read_text()


@pytest.mark.parametrize("scenario, status", [("clean", 0), ("leak", 7), ("leak_and_end_by exit 3", 3),
                                              ("wrong_context", 0), ("interior_free", 7), ("no_level_zero", 0)])
def test_error_exitcode(lab, scenario, status):
    assert traced(lab, *scenario.split(), ZELEAK_ERROR_EXITCODE=7).status == status


# sanitizers#1263
def test_output_then_report_then_status(lab):
    outcome = lab.plain(SCENARIOS, "leak", env={"LD_PRELOAD": LIBRARY, "ZELEAK_ERROR_EXITCODE": 7},
                        stderr=subprocess.STDOUT)
    assert outcome.out.startswith("leakedCheck balance of create/destroy calls\n")
    assert outcome.status == 7


# pti-gpu#64
@pytest.mark.unsanitized
def test_a_process_without_level_zero_is_left_alone(lab):
    variables = {"LD_PRELOAD": LIBRARY, "ZELEAK_ERROR_EXITCODE": 7, "ZELEAK_JSON": "r.json", "ZELEAK_NUM_CALLERS": "x"}
    outcome = lab.plain(PYTHON, "-c", "import ctypes, ssl; print('hi'); exit(3)", env=variables)
    assert (outcome.status, outcome.out, outcome.err) == (3, "hi\n", "")
    assert not (lab.dir / "r.json").exists()


@pytest.mark.parametrize("variables, coloured", [({}, True), ({"NO_COLOR": 1}, False), ({"TERM": "dumb"}, False)])
def test_colour_only_on_a_terminal(lab, variables, coloured):
    reader, terminal = pty.openpty()
    lab.plain(SCENARIOS, "leak", env={"LD_PRELOAD": LIBRARY} | variables, stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"0 errors" not in shown:
        shown += os.read(reader, 4096)
    assert (b"\x1b[" in shown) == coloured
    assert "\x1b" not in traced(lab, "leak").err


@pytest.mark.parametrize("name, value, words", [
    ("NUM_CALLERS", "many", "0 to 256"), ("ERROR_EXITCODE", "256", "0 to 255"), ("CHECK_USES", "maybe", "on/off"),
    ("LOG_LEVEL", "loud", "trace, debug"), ("FAIL", "zeNothing:1", "FUNCTION:N"), ("FAIL_ON", "all", "leak, error"),
    ("SUPPRESSIONS", "missing.supp", "missing.supp"), ("BASELINE", "missing.json", "missing.json"),
    ("JSON", "missing/r.json", "missing"), ("JSON", "r.%z", "%z"), ("LOG_FILE", "missing/log", "missing"),
])
def test_a_bad_value_ends_the_run(lab, name, value, words):
    outcome = traced(lab, "leak", **{f"ZELEAK_{name}": value})
    assert (outcome.status, outcome.out) == (125, "")
    assert name.lower().replace("_", "-") in outcome.err
    assert words in outcome.err


def test_an_unknown_variable_is_spelled_in_lower_case(lab):
    outcome = traced(lab, "clean", ZELEAK_NUM_CALERS=3)
    assert "zeleak_num_calers" in outcome.err
    assert (outcome.status, "LEAK" in outcome.err) == (0, False)


# unified-runtime#2531
def test_the_trace_log_has_real_names_handles_and_results(lab):
    traced(lab, "destroyed_through_stored_pointer", ZELEAK_LOG_LEVEL="TRACE", ZELEAK_LOG_FILE="log")
    calls = re.findall(r"trace: (\w+) (0x\w+) -> ZE_RESULT_SUCCESS", (lab.dir / "log").read_text())
    assert [name for name, _ in calls] == ["zeContextCreate", "zeModuleCreate", "zeKernelCreate", "zeKernelDestroy",
                                           "zeModuleDestroy", "zeContextDestroy"]
    assert calls[2][1] == calls[3][1] != calls[1][1]


def test_file_names_expand(lab):
    variables = {"LD_PRELOAD": LIBRARY, "ZELEAK_JSON": "%e-%r-%h-%q{JOB}-%%-%p.json", "JOB": "j7", "PMIX_RANK": 5}
    process = lab.start(SCENARIOS, "leak", env=variables)
    process.communicate()
    report = load_report(lab.dir / f"scenarios-5-{os.uname().nodename}-j7-%-{process.pid}.json")
    assert report["processes"][0]["rank"] == 5


# gperftools#601
@pytest.mark.parametrize("command, processes", [
    ([SCENARIOS, "children_leak", 3], 4), (["sh", "-c", f"{SCENARIOS} leak; {SCENARIOS} leak; true"], 2),
])
@pytest.mark.unsanitized
def test_processes_of_one_run_overwrite_nothing(lab, command, processes):
    lab.write("r.json", "from an earlier run")
    os.utime(lab.dir / "r.json", (1, 1))
    lab.plain(*command, env={"LD_PRELOAD": LIBRARY, "ZELEAK_JSON": "r.json"})
    pids = {path.name: load_report(path)["processes"][0]["pid"] for path in lab.dir.glob("r.json*")}
    assert len(set(pids.values())) == processes
    assert all(name in ("r.json", f"r.json.{pid}") for name, pid in pids.items())


def test_a_later_run_replaces_the_file(lab):
    for scenario in "leak", "clean":
        traced(lab, scenario, ZELEAK_JSON="r.json")
    assert [load_report(path)["verdict"] for path in lab.dir.glob("r.json*")] == ["clean"]


def test_a_child_that_made_no_call_prints_nothing(lab):
    assert traced(lab, "idle_child").err.count("Check balance") == 1


def test_without_its_command_the_library_still_reports_and_gates(lab):
    (lab.dir / "lib").mkdir()
    alone = shutil.copy(LIBRARY, lab.dir / "lib")
    lab.write("zeleak", "#!/bin/sh\ntouch impostor\n").chmod(0o755)
    outcome = traced(lab, "leak", LD_PRELOAD=alone, ZELEAK_ERROR_EXITCODE=7, PATH=f".:{lab.dir}")
    assert (outcome.status, "---> LEAK = 1" in outcome.err) == (7, True)
    assert f"cannot run {lab.dir}/bin/zeleak" in outcome.err
    offset = re.search(r"scenarios\+(0x\w+)", outcome.err)[1]
    assert "%s:%d" % marked("leak") in lab.plain("addr2line", "-e", SCENARIOS, offset).out
    assert not (lab.dir / "impostor").exists()


@pytest.mark.unsanitized
@pytest.mark.parametrize("flags", [[], ["-n", "1"]], ids=["alone", "xdist"])
def test_the_report_is_not_lost_in_what_pytest_captures(lab, flags):
    source = f"import ctypes\ndef test_it(): ctypes.CDLL('{PROGRAMS}/libplugin.so').leak_in_plugin()"
    outcome = lab.plain(PYTHON, "-m", "pytest", *flags, lab.write("test_it.py", source), env={"LD_PRELOAD": LIBRARY})
    assert (outcome.status, "zeleak: leak of 1 command queue" in outcome.err) == (0, True)


@pytest.mark.unsanitized
def test_the_c_header(lab):
    assert lab.plain(PROGRAMS / "marks").out == "active 0, live 0\nlive 0 of 0\nreported 0\nlive 0\n"
    for outcome in lab.preloaded(PROGRAMS / "marks"), lab.run(PROGRAMS / "marks"):
        assert outcome.out == "active 1, live 0\nlive 2 of 3\nreported 1\nlive 0\n"
        assert 'leak of 1 context "scratch"' in outcome.err
        assert "%s:%d" % marked("since_mark") in outcome.err
        assert outcome.is_clean()


@pytest.mark.unsanitized
def test_exports_and_dependencies(lab):
    rows = "".join(path.read_text() for path in SOURCE.glob("src/api/*.def"))
    users = "".join(
        path.read_text()
        for path in [SOURCE / "include/zeleak/zeleak.h", SOURCE / "src/channel.hpp", *SOURCE.glob("python/zeleak/*.py")]
    )
    names = lab.plain("nm", "-D", "--defined-only", "--format=just-symbols", LIBRARY).out.split()
    assert {name for name in names if not re.match(r"ze[lrst]?[A-Z]", name)} == {
        "dlsym", "dlvsym", "dlclose", "getenv", *re.findall(r"^EXPORT\((_Z\w+)", rows, re.M),
        *re.findall(r"zeleak_preload_\w+", users)}
    assert "zeEventCreate" in names
    assert not [name for name in names if "Intel" in name]
    needed = re.findall(r"NEEDED.*\[(.*)\]", lab.plain("readelf", "-d", LIBRARY).out)
    assert set(needed) - {"ld-linux-x86-64.so.2"} == {"libc.so.6"}
