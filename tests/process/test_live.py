"""Programs that never exit, from public bug reports. The verdicts are model-labelled."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from harness import LIBRARY, SCENARIOS, ZELEAK, is_at, live_in, marked, need, tell, tool, wait_until


def test_report_of_a_running_process(lab, server):
    tell(server, "memory 3")
    outcome = lab.zeleak("report", "--pid", server.pid, "--html=now.html", "--junit=now.xml", "--folded=now.txt")
    (process,) = outcome.report["processes"]
    assert (outcome.status, process["end"], live_in(process)) == (0, {"how": "running"}, lab.truth(server.pid))
    assert is_at(outcome.the(type="leak", count=3, bytes=3 << 20)["stack"], "server_memory")
    assert len(list(lab.dir.glob("now.*"))) == 3
    assert "zeleak: leak of 3 device allocations" in outcome.err, "not folded under the context, which is in use"
    tell(server, "events 1")


def test_consistent_under_churn_and_growth(lab):
    program = lab.start(SCENARIOS, "churns", env={"LD_PRELOAD": LIBRARY})
    assert program.stdout.readline() == "ready\n"
    queues = []
    for _ in range(15):
        live = live_in(lab.zeleak("report", "--pid", program.pid).report["processes"][0])
        assert (live["command_list"], live["event_pool"]) == (1000, 1)
        assert live["event"] <= 256 + 1
        queues.append(live["command_queue"])
    assert queues == sorted(queues)
    assert queues[0] < queues[-1]


def test_a_writer_that_is_stopped_anywhere(lab):
    program = lab.start(SCENARIOS, "churns", env={"LD_PRELOAD": LIBRARY})
    assert program.stdout.readline() == "ready\n"
    for _ in range(10):
        program.send_signal(signal.SIGSTOP)
        os.waitpid(program.pid, os.WUNTRACED)
        live, truth = live_in(lab.zeleak("report", "--pid", program.pid).report["processes"][0]), lab.truth(program.pid)
        assert ((truth - live).total(), live - truth) in [(0, {}), (1, {})]
        program.send_signal(signal.SIGCONT)


@pytest.mark.unsanitized
def test_processes_that_cannot_be_read(lab):
    def error(pid):
        outcome = lab.plain(ZELEAK, "report", "--pid", pid)
        assert outcome.status == 125
        return outcome.err

    assert "not preloaded" in error(os.getpid())
    assert "no process" in error(2**22 + 1)
    idle = lab.start("cat", env={"LD_PRELOAD": LIBRARY})
    tell(idle, "ok")
    assert "has made no Level Zero call" in error(idle.pid)


@pytest.mark.unsanitized
def test_a_launchers_pid_leads_to_its_traced_descendants(lab):
    script = f"exec 3<&0; for i in 1 2; do {SCENARIOS} leak_and_end_by waiting <&3 & done; wait"
    launcher = lab.start(ZELEAK, "run", "sh", "-c", script)
    assert [launcher.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
    outcome = lab.zeleak("report", "--pid", launcher.pid)
    assert (outcome.status, outcome.summary, len(outcome.report["processes"])) == (0, [("leak", "command_queue", 2)], 2)
    watch = lab.start(ZELEAK, "watch", "--interval=0.05", launcher.pid)
    assert "2 processes hold 2 objects" in watch.stdout.readline()
    launcher.communicate()
    assert watch.stdout.read().endswith(f"process {launcher.pid} has ended\n")


def test_another_users_process(lab, server):
    need(os.geteuid() == 0, "root, to become another user")
    with tempfile.TemporaryDirectory() as public:
        Path(public).chmod(0o755)
        outcome = lab.plain(shutil.copy(ZELEAK, public), "report", "--pid", server.pid, user=65534, cwd=public)
    assert (outcome.status, "another user's" in outcome.err) == (125, True)


# llama.cpp#15910 and chipStar#101
def test_diff_ranks_by_bytes_and_by_count(lab, server):
    for name, orders in ("old.json", ["memory 2", "events 50"]), ("new.json", ["memory 3", "lists 40"]):
        for order in orders:
            tell(server, order)
        lab.plain(ZELEAK, "report", "--pid", server.pid, "--json", name)
    server.terminate()
    outcome = lab.zeleak("diff", "old.json", "new.json")
    assert (outcome.status, outcome.summary) == (23, [("leak", "command_list", 40), ("leak", "memory", 3)])
    assert is_at(outcome.the(bytes=3 << 20)["stack"], "server_memory")
    lines = outcome.err.splitlines()
    assert "+3 MiB" in lines[lines.index("  by bytes:") + 1]
    assert "+40 command lists" in lines[lines.index("  by count:") + 1]
    assert lab.zeleak("diff", "new.json", "old.json").is_clean()


# intel/llvm#23073
@pytest.mark.unsanitized
def test_growth_of_a_cache_that_is_emptied_at_exit(lab):
    outcome = lab.run(SCENARIOS, "cache_that_only_grows")
    (finding,) = outcome.report["findings"]
    assert (outcome.status, finding["type"], finding["kind"]) == (0, "growth", "event")
    assert is_at(finding["stack"], "growing_cache")
    (process,) = outcome.report["processes"]
    assert process["peak"]["objects"] == max(objects for _, objects, _ in process["timeline"]) > 2000
    assert lab.zeleak("report", "--fail-on=growth", lab.keep_report("r.json")).status == 23


# intel/llvm#20253
@pytest.mark.parametrize("how", ["preloaded", "run"])
def test_the_largest_sites_are_logged_once_when_memory_ends(lab, how):
    outcome = getattr(lab, how)(SCENARIOS, "piles_up_until_memory_ends")
    assert (outcome.status, outcome.err.count("ran out of memory")) == (0, 1)
    assert (outcome.summary, outcome.findings[0]["bytes"]) == ([("out-of-memory", "memory", 3)], 1 << 30)
    assert "16 GiB  16 device allocations" in outcome.err
    assert "%s:%d" % marked("piling_memory") in outcome.err
    assert "17 events" in outcome.err


def test_watch_prints_plain_lines_when_piped(lab, server):
    tell(server, "memory 2")
    watch = lab.start(ZELEAK, "watch", "--interval=0.05", server.pid)
    assert "holds 4 objects, 2 MiB" in watch.stdout.readline()
    tell(server, "lists 30")
    wait_until(lambda: "holds 34 objects" in watch.stdout.readline())
    server.communicate()
    rest = watch.stdout.read()
    assert (watch.wait(), rest.isascii(), "\x1b" in rest) == (0, True, False)
    assert "command list" in rest.split("fastest-growing sites\n")[1].splitlines()[0]
    assert "device 0" in rest
    assert rest.endswith(f"process {server.pid} has ended\n")


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_watch_in_a_terminal(lab, server, key):
    def tmux(*words):
        return lab.plain(tool("tmux"), "-S", "socket", *words).out

    def screen():
        return tmux("capture-pane", "-p")

    tell(server, "memory 2")
    script = f"trap : INT; echo before; stty -g > old; {ZELEAK} watch --interval=0.1 {server.pid}; stty -g > new; cat"
    tmux("new-session", "-d", "-x", 120, "-y", 30, "sh", "-c", script)
    try:
        wait_until(lambda: "Gpu::memory(unsigned long) const at gpu.hpp" in screen())
        assert "before" not in screen()
        tmux("resize-window", "-x", 50, "-y", 12)
        tell(server, "memory 1")
        wait_until(lambda: "3 MiB" in screen() and screen().startswith("zeleak watch"))
        tmux("send-keys", key)
        wait_until(lambda: "before" in screen() and (lab.dir / "new").exists() and (lab.dir / "new").read_text())
        assert (lab.dir / "new").read_text() == (lab.dir / "old").read_text()
    finally:
        tmux("kill-server")
