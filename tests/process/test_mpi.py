"""Under a real mpirun, on this machine."""

import os
import signal

import pytest
from harness import LIBRARY, PROGRAMS, SCENARIOS, ZELEAK, is_at, load_report, tool, wait_until

pytestmark = pytest.mark.unsanitized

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


def test_ranks_that_get_their_number_over_a_port(lab):
    lab.plain(*mpirun(), "-pmi-port", ZELEAK, "run", "--json=r.%r.json", RANKS)
    check(lab.zeleak("report", *(f"r.{rank}.json" for rank in range(4))))


def run_as_rank(lab, how, scenario, variables):
    if how == "launched":
        return lab.plain(ZELEAK, "run", "--json=r%r.json", SCENARIOS, scenario, env=variables)
    return lab.plain(SCENARIOS, scenario, env={"LD_PRELOAD": LIBRARY, "ZELEAK_JSON": "r%r.json"} | variables)


@pytest.mark.parametrize("how", ["launched", "preloaded"])
@pytest.mark.parametrize("outer", [{}, {"SLURM_PROCID": 0}, {"PMI_RANK": 0, "TORCHELASTIC_RUN_ID": "none"}])
def test_the_ranks_of_torchrun(lab, how, outer):
    for rank, scenario in enumerate(["leak", "clean"]):
        run_as_rank(lab, how, scenario, outer | {"RANK": rank})
    assert {path.name: load_report(path)["verdict"] for path in lab.dir.glob("r*.json*")} == {
        "r0.json": "findings", "r1.json": "clean"}


@pytest.mark.parametrize("how", ["launched", "preloaded"])
def test_no_report_is_lost_when_the_rank_is_unknown(lab, how):
    os.utime(lab.write("r0.json", "from an earlier job"), (1, 1))
    assert "no variable gives the rank" not in run_as_rank(lab, how, "leak", {}).err
    assert "no variable gives the rank" in run_as_rank(lab, how, "clean", {}).err
    assert load_report(lab.dir / "r0.json")["verdict"] == "clean"
    outcome = lab.zeleak("report", *lab.dir.glob("r0*.json"))
    assert (outcome.status, len(outcome.report["processes"])) == (23, 2)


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
