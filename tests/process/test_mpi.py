"""Under a real mpirun, on this machine."""

import os
import signal

from harness import PROGRAMS, ZELEAK, is_at, tool, wait_until

RANKS = PROGRAMS / "ranks"


def check(outcome):
    assert (outcome.status, outcome.summary) == (23, [("leak", "command_list", 2), ("leak", "command_queue", 4)])
    assert outcome.the(kind="command_queue")["ranks"] == [0, 1, 2, 3]
    assert outcome.the(kind="command_list")["ranks"] == [1, 3]
    assert is_at(outcome.the(kind="command_list")["stack"], "odd_ranks")
    assert "on ranks 0-3" in outcome.err
    assert "on ranks 1, 3" in outcome.err


def mpirun():
    return [tool("mpirun.mpich"), "-launcher", "fork", "-hosts", "localhost", "-n", 4]


def test_a_launcher_for_each_rank(lab):
    lab.plain(*mpirun(), ZELEAK, "run", "--json=r.%r.json", RANKS)
    check(lab.zeleak("report", *(f"r.{rank}.json" for rank in range(4))))


def test_ranks_that_share_a_name_overwrite_nothing(lab):
    lab.plain(*mpirun(), ZELEAK, "run", "--json=r.json", RANKS)
    check(lab.zeleak("report", *lab.dir.glob("r.json*")))


def test_one_launcher_around_mpirun(lab):
    check(lab.run(*mpirun(), RANKS))


def test_the_whole_job_is_killed(lab):
    launcher = lab.start(ZELEAK, "run", "--ledger-dir=kept", *mpirun(), RANKS, "wait")
    pids = [int(launcher.stdout.readline()) for _ in range(4)]
    os.killpg(launcher.pid, signal.SIGKILL)
    for pid in pids:
        try:
            os.kill(pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
    wait_until(lambda: lab.zeleak("report", "kept").status != 24)
    check(lab.zeleak("report", "kept"))
