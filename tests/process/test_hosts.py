"""Whatever the host does, it behaves as it does untraced, and the gate is not blind."""

import os
import signal
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, LIBRARY, PROGRAMS, SCALE, SCENARIOS, SIMULATOR, ZELEAK, need, new_loader

GATED = {"LD_PRELOAD": LIBRARY, "ZELEAK_ERROR_EXITCODE": 9}
ONE_QUEUE = "leak of 1 command queue"


@pytest.mark.parametrize("scenario, words", [
    ("shows_its_state", "double-destroy"), ("minds_sigchld ignored", ONE_QUEUE), ("minds_sigchld handled", ONE_QUEUE),
    ("throws_exceptions", ONE_QUEUE), ("closes_stderr", ONE_QUEUE), ("closes_all_descriptors", "20000 events"),
    ("moves_and_forgets", ONE_QUEUE), ("exits_while_a_thread_reads", ONE_QUEUE), ("calls_on_a_small_stack", ONE_QUEUE),
    ("has_no_descriptor_left", "---> LEAK = 1"), ("cancels_threads", "zeEventCreate = 20 "),
    ("calls_from_a_thread_destructor", "zeCommandQueueDestroy = 1 "),
])
@pytest.mark.unsanitized
def test_same_as_untraced(lab, scenario, words):
    untraced = lab.plain(SCENARIOS, *scenario.split())
    assert untraced.status == 0
    alone = lab.plain(SCENARIOS, *scenario.split(), env={"LD_PRELOAD": LIBRARY})
    assert (alone.status, alone.out, words in alone.err) == (0, untraced.out, True), alone.err
    launched = lab.run(SCENARIOS, *scenario.split())
    assert (launched.out, words in launched.err) == (untraced.out, True), launched.err


def test_a_reused_stderr_gets_nothing(lab):
    outcome = lab.plain(SCENARIOS, "closes_stderr", "file", env=GATED)
    assert (outcome.status, ONE_QUEUE in outcome.err, (lab.dir / "file").read_text()) == (9, True, "")


@pytest.mark.parametrize("first, reported", [(3, True), (2, False)])
def test_descriptors_that_are_no_longer_ours_are_left_alone(lab, first, reported):
    variables = GATED | {"ZELEAK_LOG_FILE": "log", "ZELEAK_LOG_LEVEL": "trace"}
    outcome = lab.preloaded(SCENARIOS, "reuses_all_descriptors", first, "file", env=variables)
    assert (outcome.status, (lab.dir / "file").read_text(), "20000 events" in outcome.err) == (9, "", reported)


def test_files_go_where_the_process_started(lab):
    assert lab.preloaded(SCENARIOS, "moves_and_forgets", env=GATED).status == 9


@pytest.mark.parametrize("scenario, status", [("clean", 0), ("kept_on_purpose", 9)])
def test_a_closed_pipe_is_no_sigpipe(lab, scenario, status):
    reader, writer = os.pipe()
    os.close(reader)
    assert lab.plain(SCENARIOS, scenario, env=GATED | {"ZELEAK_LOG_LEVEL": "trace"}, stderr=writer).status == status
    assert lab.plain(ZELEAK, "run", "--error-exitcode=9", SCENARIOS, scenario, stderr=writer).status == status


@pytest.mark.unsanitized
def test_started_with_no_standard_streams(lab):
    assert lab.plain("sh", "-c", f"exec {SCENARIOS} leak <&- >&- 2>&-", env=GATED).status == 9
    assert lab.plain("sh", "-c", f"exec {ZELEAK} run --json=r.json {SCENARIOS} leak <&- >&- 2>&-").status == 23
    assert lab.zeleak("report", "r.json").summary == [("leak", "memory", 1)]


def test_a_daemon_does_not_hold_our_copy_of_stderr(lab):
    parent = lab.start(SCENARIOS, "leaves_a_daemon", env={"LD_PRELOAD": LIBRARY})
    assert "Check balance" in parent.stderr.read()
    parent.stdin.close()


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT])
@pytest.mark.unsanitized  # LeakSanitizer starts a child too
def test_a_thread_that_crashes_during_the_report_changes_nothing(lab, number):
    assert lab.plain(SCENARIOS, "thread_crashes_after_the_end", int(number)).status == 0
    outcome = lab.preloaded(SCENARIOS, "thread_crashes_after_the_end", int(number))
    assert (outcome.status, outcome.summary) == (0, [("leak", "command_queue", 1)])


def test_threads_that_still_call_during_exit(lab):
    # Loader 1.8 frees its tables under such threads, traced or not.
    for _ in range(max(3, int(10 * SCALE))):
        outcome = lab.preloaded(SCENARIOS, "exits_while_threads_call", env=new_loader(), exact=False)
        assert outcome.status == 0
        assert {finding["type"] for finding in outcome.findings} <= {"leak", "late-destroy"}


@pytest.mark.unsanitized
def test_fork_while_threads_call(lab):
    outcome = lab.run(SCENARIOS, "forks_while_threads_call")
    assert (outcome.is_clean(), len(outcome.report["processes"])) == (True, 51)


# memray#863 and renderdoc#683
@pytest.mark.unsanitized
def test_a_program_with_its_own_runtime(lab):
    variables = {"ZE_ENABLE_TRACING_LAYER": 1, "ZELEAK_LOG_LEVEL": "trace"}
    outcome = lab.preloaded(PROGRAMS / "own_runtime", env=variables, exact=False)
    assert outcome.out == lab.plain(PROGRAMS / "own_runtime", env=variables).out == "caught from a callback\n"
    assert (outcome.status, outcome.summary) == (0, [("leak", "loader_tracer", 1)])


# sanitizers#796
@pytest.mark.unsanitized
def test_a_program_built_with_address_sanitizer(lab):
    assert lab.run(PROGRAMS / "with_asan", "clean").is_clean()
    # A child fails if its LeakSanitizer finds anything of ours.
    outcome = lab.run(PROGRAMS / "with_asan", "children_leak", 3)
    assert (outcome.status, outcome.summary) == (23, [("leak", "command_list", 3)]), outcome.err


@pytest.mark.parametrize("size", [0, 20_000, 1 << 20])
@pytest.mark.unsanitized
def test_a_file_size_limit(lab, size):
    command = "prlimit", f"--fsize={size}", SCENARIOS, "holds_many", 50_000
    lab.env["ZESIM_COUNTS"] = None
    for outcome in lab.plain(*command, env=GATED), lab.run(*command, exact=False):
        assert (outcome.status, outcome.out, "incomplete" in outcome.err) == (24, "done\n", True), outcome.err
        assert "unknown-handle" not in outcome.err


@pytest.mark.unsanitized
def test_a_memory_limit(lab):
    lab.env["ZE_ENABLE_ALT_DRIVERS"] = BUILD / "tools/bench/libfree_driver.so"  # which needs no memory itself
    command = SCENARIOS, "holds_many", 300_000, "limited"
    for outcome in lab.plain(*command, env=GATED), lab.run(*command, exact=False):
        assert (outcome.status, outcome.out, "incomplete" in outcome.err) == (24, "limited\ndone\n", True), outcome.err


@pytest.mark.parametrize("mount, cause", [("size=512k", "No space left"), ("ro", "Read-only")])
def test_a_ledger_directory_that_is_full_or_read_only(lab, mount, cause):
    private = ["unshare", "--map-root-user", "--mount"]
    if lab.plain(*private, "mount", "-t", "tmpfs", "none", lab.scratch).status != 0:
        pytest.skip("this machine allows no private mounts")
    script = f'mount -t tmpfs -o {mount} none "$TMPDIR" && LD_PRELOAD="$0" exec {SCENARIOS} holds_many 50000'
    outcome = lab.plain(*private, "sh", "-c", script, LIBRARY, env={"ZELEAK_LEDGER_DIR": lab.scratch,
                                                                    "ZELEAK_ERROR_EXITCODE": 9})
    assert (outcome.status, outcome.out, cause in outcome.err) == (24, "done\n", True), outcome.err


def test_a_ledger_directory_that_cannot_be_made(lab):
    outcome = lab.preloaded(SCENARIOS, "leak", env=GATED | {"ZELEAK_LEDGER_DIR": lab.write("file", "") / "kept"})
    assert (outcome.status, outcome.out, outcome.summary) == (24, "leaked", [("leak", "memory", 1)])


@pytest.mark.unsanitized
def test_a_program_that_empties_the_scratch_directory(lab):
    outcome = lab.run("sh", "-c", f'{SCENARIOS} leak; rm -r "$TMPDIR"/*; {SCENARIOS} clean', exact=False)
    assert (outcome.status, outcome.report["verdict"]) == (24, "incomplete")


@pytest.mark.unsanitized
def test_a_process_that_could_write_no_ledger_is_missed_in_its_directory(lab):
    kept = {"LD_PRELOAD": LIBRARY, "ZELEAK_LEDGER_DIR": "kept", "ZESIM_COUNTS": None}
    lab.plain(SCENARIOS, "clean", env=kept)
    assert lab.zeleak("report", "kept").is_clean()
    lab.plain("prlimit", "--fsize=0", SCENARIOS, "leak", env=kept)
    outcome = lab.zeleak("report", "kept")
    assert (outcome.status, "could not write" in outcome.report["gaps"][0]) == (24, True)


@pytest.mark.unsanitized
@pytest.mark.parametrize("flags, ledgers", [(["--ledger-dir=kept"], "kept/*"), ([], '"$TMPDIR"/*/*.ledger')])
def test_a_ledger_that_is_removed_during_the_run(lab, flags, ledgers):
    outcome = lab.run("sh", "-c", f"{SCENARIOS} leak; rm {ledgers}; {SCENARIOS} clean", flags=flags, exact=False)
    assert (outcome.status, "was removed during the run" in outcome.report["gaps"][0]) == (24, True)


def test_a_ledger_that_is_removed_under_a_process_traced_alone(lab):
    program = lab.start(SCENARIOS, "leak_and_end_by", "waiting", env=GATED | {"ZELEAK_LEDGER_DIR": "kept"})
    assert program.stdout.readline() == "ready\n"
    shutil.rmtree(lab.dir / "kept")
    err = program.communicate("\n")[1]
    assert (program.returncode, ONE_QUEUE in err, "was removed while" in err) == (24, True, True)
    assert lab.zeleak("report", "kept").report["verdict"] == "incomplete"


@pytest.mark.parametrize("fork", [[], ["raw"]])
def test_a_kernel_that_wipes_no_page_on_fork(lab, fork):
    old_kernel = lab.library("old_kernel", """
        #include <sys/mman.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int madvise(void* start, size_t size, int advice) {
          return syscall(SYS_madvise, start, size, advice == MADV_WIPEONFORK ? -1 : advice);
        }""")
    outcome = lab.run(SCENARIOS, "children_leak", 3, *fork, env={"LD_PRELOAD": old_kernel}, exact=not fork)
    assert (outcome.status, outcome.summary) == (23, [("leak", "command_list", 3)]), outcome.err


@pytest.mark.unsanitized
def test_names_take_no_more_memory_than_their_objects_need(lab):
    outcome = lab.preloaded(SCENARIOS, "names_without_end", 200_000)
    assert int(outcome.out) < 1024
    assert outcome.the(kind="module")["names"] == ["kept throughout"]
    assert outcome.the(kind="command_queue")["names"] == ["the name of object number 199999"]


@pytest.mark.unsanitized
def test_a_setuid_program_ignores_the_variables(lab):
    need(os.geteuid() == 0, "root, to make a setuid program")
    source = lab.write("linked.c", "int zeInit(int); int main(void) { zeInit(0); return 0; }")
    with tempfile.TemporaryDirectory() as public:
        Path(public).chmod(0o777)
        program = Path(public, "linked")
        libraries = [shutil.copy(LIBRARY, public), "-lze_loader", f"-Wl,-rpath,{public}"]
        assert lab.plain("cc", source, "-o", program, *libraries).status == 0
        variables = {"ZELEAK_NUM_CALLERS": "bad", "ZE_ENABLE_ALT_DRIVERS": SIMULATOR, "ZESIM_COUNTS": None}
        assert lab.plain(program, env=variables).status == 125
        os.chown(program, 65534, 65534)
        program.chmod(0o4755)
        assert lab.plain(program, env=variables).status == 0
