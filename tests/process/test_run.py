"""zeleak run: every process of a job, however it ends."""

import os
import shutil
import signal
import stat

import pytest
from harness import PROGRAMS, PYTHON, SCENARIOS, ZELEAK, is_at, load_report, wait_until


def test_clean_and_leaking(lab):
    assert lab.run(SCENARIOS, "clean").is_clean()
    assert lab.run(SCENARIOS, "leak").status == 23
    assert lab.run(SCENARIOS, "leak", flags=["--error-exitcode", "5"]).status == 5
    assert lab.run(SCENARIOS, "leak", flags=["--error-exitcode=0"]).status == 0
    assert lab.run(SCENARIOS, "leak", flags=["--fail-on=error"]).report["verdict"] == "clean"


def test_the_flag_wins_over_the_variable(lab):
    variable = {"ZELEAK_ERROR_EXITCODE": 5}
    assert lab.run(SCENARIOS, "leak", env=variable).status == 5
    assert lab.run(SCENARIOS, "leak", env=variable, flags=["--error-exitcode=6"]).status == 6


def test_simulate_replaces_other_drivers(lab):
    flags = ["--simulate", "--simulate-devices=2"]
    outcome = lab.run(SCENARIOS, "second_device_forgotten", flags=flags, env={"ZE_ENABLE_ALT_DRIVERS": "libother.so"})
    assert outcome.the(kind="module")["devices"] == [1]


@pytest.mark.parametrize("how, status, end, words", [
    ("exit 3", 3, {"how": "exit", "status": 3}, "exited with status 3"),
    ("_exit", 23, {"how": "exit", "status": 0}, "1 leak"),
    ("signal 6", 134, {"how": "signal", "signal": 6}, "SIGABRT"),
    ("signal 11", 139, {"how": "signal", "signal": 11}, "SIGSEGV"),
    ("signal 9", 137, {"how": "signal", "signal": 9}, "SIGKILL"),
])
def test_however_it_ends(lab, how, status, end, words):
    outcome = lab.run(SCENARIOS, "leak_and_end_by", *how.split())
    assert is_at(outcome.the(type="leak")["stack"], "before_the_end")
    assert (outcome.status, outcome.report["processes"][0]["end"]) == (status, end)
    assert words in outcome.err


def test_exec_keeps_both_programs(lab):
    outcome = lab.run(SCENARIOS, "leak_and_end_by", "exec", exact=False)
    assert outcome.summary == [("leak", "command_queue", 1), ("leak", "memory", 1)]


@pytest.mark.parametrize("fork", [[], ["raw"]])
def test_children_answer_for_their_own_and_merge(lab, fork):
    outcome = lab.run(SCENARIOS, "children_leak", 3, *fork, exact=not fork)
    assert outcome.summary == [("leak", "command_list", 3)]
    assert len(outcome.findings[0]["processes"]) == 3
    assert is_at(outcome.findings[0]["stack"], "in_child")
    assert outcome.err.count("Check balance") == 1


@pytest.mark.unsanitized
def test_a_shell_wrapper_hides_nothing(lab):
    outcome = lab.run("sh", "-c", f"{SCENARIOS} leak; {SCENARIOS} leak_and_end_by signal 9; {SCENARIOS} leak")
    assert (outcome.status, outcome.summary) == (23, [("leak", "command_queue", 1), ("leak", "memory", 2)])
    assert "ended without running its exit handlers" in outcome.err


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.unsanitized
def test_python_multiprocessing(lab, method):
    script = lab.write("job.py", f"""
import ctypes, multiprocessing
def work():
    ctypes.CDLL("{PROGRAMS}/libplugin.so").leak_in_plugin()
if __name__ == "__main__":
    for _ in range(3):
        worker = multiprocessing.get_context("{method}").Process(target=work)
        worker.start()
        worker.join()
""")
    outcome = lab.run(PYTHON, script)
    assert (outcome.status, outcome.summary) == (23, [("leak", "command_queue", 3)])


@pytest.mark.unsanitized
def test_streams_and_arguments_are_the_programs(lab):
    outcome = lab.run("sh", "-c", 'cat; printf "[%s]" "$@"; echo oops >&2', "sh", "--json=x", "", "a b", "[1,2]",
                      input="in ", flags=["--allow-idle"])
    assert (outcome.status, outcome.out) == (0, "in [--json=x][][a b][[1,2]]")
    assert outcome.err.startswith("oops\n")


@pytest.mark.unsanitized
def test_an_existing_preload_is_kept(lab):
    outcome = lab.run(SCENARIOS, "clean", env={"LD_PRELOAD": PROGRAMS / "libinterposer.so"})
    assert (outcome.is_clean(), outcome.out) == (True, "zeEventCreate\nzeEventDestroy\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_signals_are_forwarded_and_the_scratch_directory_goes(lab, number):
    launcher = lab.start(ZELEAK, "run", SCENARIOS, "leak_and_end_by", "waiting",
                         preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    assert launcher.stdout.readline() == "ready\n"
    (scratch,) = lab.scratch.iterdir()
    assert stat.S_IMODE(scratch.stat().st_mode) == 0o700
    launcher.send_signal(number)
    assert launcher.wait() == 128 + number
    assert "1 object live when it ended" in launcher.stderr.read()
    assert not scratch.exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("command", ["run", "sweep"])
def test_a_signal_ends_a_report_that_takes_long(lab, number, command):
    os.mkfifo(lab.dir / "nobody_reads")
    launcher = lab.start(ZELEAK, command, "--json=nobody_reads", SCENARIOS, "build_and_link", "fixed",
                         preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    wait_until(lambda: "0 errors" in launcher.stderr.readline())
    launcher.send_signal(number)
    assert (launcher.wait(), list(lab.scratch.iterdir())) == (-number, [])


@pytest.mark.unsanitized
def test_a_loader_that_fails_to_load_is_named(lab):
    lab.write("libze_loader.so.1", "not a library")
    script = "import ctypes, contextlib\nwith contextlib.suppress(OSError): ctypes.CDLL('libze_loader.so.1').zeInit(0)"
    outcome = lab.run(PYTHON, "-c", script, env={"LD_LIBRARY_PATH": lab.dir})
    assert (outcome.status, f"{lab.dir}/libze_loader.so.1 is not a library that" in outcome.err) == (24, True)
    assert "loader" not in lab.run(PYTHON, "-c", "").err


@pytest.mark.parametrize("holds, status", [([], 0), (["a list"], 24)])
def test_a_descendant_that_is_still_running(lab, holds, status):
    launcher = lab.start(ZELEAK, "run", SCENARIOS, "leaves_a_daemon", *holds)
    assert launcher.wait() == status
    launcher.stdin.close()
    assert "is still running" in launcher.stderr.read()


def test_a_program_that_cannot_be_run(lab):
    assert lab.plain(ZELEAK, "run", "./missing").status == 127
    assert lab.plain(ZELEAK, "run", lab.write("text", "")).status == 126


@pytest.mark.parametrize("words, cause", [
    (["run"], "needs a command"), (["run", "--num-callers=-1", "touch", "ran"], "0 to 256"),
    (["run", "--no-such", "touch", "ran"], "--no-such"), (["run", "--simulate=maybe", "touch", "ran"], "on/off"),
    (["run", "--json=missing/r.json", "touch", "ran"], "missing"), (["report"], "needs"), (["frobnicate"], "unknown"),
    (["run", "--suppressions=missing", "touch", "ran"], "missing"), (["diff", "one"], "two"), (["watch", "x"], "pid"),
])
def test_a_bad_command_line_starts_nothing(lab, words, cause):
    outcome = lab.plain(ZELEAK, *words)
    assert (outcome.status, cause in outcome.err, (lab.dir / "ran").exists()) == (125, True, False), outcome.err


# llvm-test-suite#419
@pytest.mark.unsanitized
def test_nothing_traced_is_not_clean(lab):
    def cause(*command, **options):
        outcome = lab.run(*command, exact=False, **options)
        assert (outcome.status, outcome.report["verdict"]) == (24, "idle")
        assert lab.run(*command, flags=["--allow-idle"], exact=False, **options).status == 0
        return outcome.err

    assert "no process made a Level Zero call" in cause(SCENARIOS, "no_level_zero")
    assert "dropped LD_PRELOAD" in cause("env", "-u", "LD_PRELOAD", SCENARIOS, "leak")
    assert "found no driver" in cause(SCENARIOS, "only_init", env={"ZE_ENABLE_ALT_DRIVERS": "libmissing.so"})
    lab.plain("cc", "-static", lab.write("static.c", "int main(void) { return 0; }"), "-o", "static")
    assert "statically linked" in cause("./static")
    os.chmod(shutil.copy("/bin/true", lab.dir / "setuid"), 0o4755)
    assert "setuid or setgid" in cause("./setuid")


def test_a_failed_write_is_never_a_pass(lab):
    outcome = lab.plain(ZELEAK, "run", "--json=/dev/full", "--junit=kept.xml", SCENARIOS, "clean")
    assert (outcome.status, "cannot write /dev/full" in outcome.err) == (125, True)
    assert (lab.dir / "kept.xml").exists()


def test_a_write_that_fails_midway_leaves_the_old_file(lab):
    lab.run(SCENARIOS, "leak")
    lab.write("page.html", "old")
    outcome = lab.plain("prlimit", "--fsize=4096", ZELEAK, "report", "last.json", "--html=page.html")
    assert (outcome.status, (lab.dir / "page.html").read_text()) == (125, "old")
    assert not list(lab.dir.glob(".zeleak*"))


def test_ledgers_outlive_the_whole_job(lab):
    launcher = lab.start(ZELEAK, "run", "--ledger-dir=kept", SCENARIOS, "leak_and_end_by", "waiting")
    assert launcher.stdout.readline() == "ready\n"
    assert lab.zeleak("report", "kept").status == 24
    os.killpg(launcher.pid, signal.SIGKILL)
    launcher.communicate()
    wait_until(lambda: lab.zeleak("report", "kept").status == 23)
    assert is_at(load_report(lab.dir / "last.json")["findings"][0]["stack"], "before_the_end")


def test_a_shared_ledger_directory_mixes_no_runs(lab):
    lab.run(SCENARIOS, "leak", flags=["--ledger-dir=kept"])
    assert lab.run(SCENARIOS, "clean", flags=["--ledger-dir=kept"]).is_clean()
