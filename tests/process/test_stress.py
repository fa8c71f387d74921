"""Many threads, and death at any moment."""

import random
import time

from harness import LIBRARY, PROGRAMS, PYTHON, SCALE, SCENARIOS, SOURCE, live_in


def test_64_threads_with_address_reuse(lab):
    calls = int(40_000 * SCALE)
    outcome = lab.run(SCENARIOS, "random_calls", 7, 64, calls)
    assert {finding["type"] for finding in outcome.findings} in ({"leak"}, {"leak", "growth"}), "it piles leaks up"
    assert sum(outcome.report["processes"][0]["calls"].values()) == 64 * calls + 3


def test_64_threads_in_one_pool(lab):
    steps = 10 * int(500 * SCALE)
    (process,) = lab.run(SCENARIOS, "blocks_on_threads", 64, steps).report["processes"]
    blocks = process["kinds"]["pool_block"]
    assert (blocks["created"], blocks["live"], process["peaks"][0]["bytes"]) == (
        64 * steps,
        64 * steps // 10,
        64 * steps * 16,
    )
    assert sum(site["bytes"] for site in process["peaks"][0]["sites"]) == 64 * steps * 16


def test_killed_with_every_layer_and_python_frames(lab, sycl):
    moments, kills = random.Random(2), 10
    for _ in range(kills):
        program = lab.start(PYTHON, "-B", SOURCE / "tests/programs/python/all_layers.py", PROGRAMS / "liblaunches.so",
                            env={"LD_PRELOAD": LIBRARY, "ZELEAK_LEDGER_DIR": "kept", "ZELEAK_CHECK_USES": 1})
        assert program.stdout.readline() == "ready\n"
        time.sleep(moments.uniform(0, 0.02))
        program.kill()
        program.communicate()
    outcome = lab.zeleak("report", "kept")
    assert (outcome.report["verdict"], {each["type"] for each in outcome.findings}) == ("findings", {"leak"})
    for kind in "pool_block", "sycl_usm", "memory":
        in_python = [
            each for each in outcome.findings if each["kind"] == kind and "all_layers.py" in str(each["stack"])
        ]
        assert len({process for each in in_python for process in each["processes"]}) == kills
    for process in outcome.report["processes"]:
        assert not live_in(process) - lab.truth(process["pid"])
        assert all(sum(site["bytes"] for site in peak["sites"]) == peak["bytes"] for peak in process["peaks"])


def test_killed_at_random_moments(lab):
    threads, moments = 3, random.Random(1)
    kills = int(1000 * SCALE)
    for _ in range(kills):
        program = lab.start(SCENARIOS, "random_calls", moments.randrange(1000), threads, 10**9, "tell",
                            env={"LD_PRELOAD": LIBRARY, "ZELEAK_LEDGER_DIR": "kept"})
        assert program.stdout.readline() == "ready\n"
        print(file=program.stdin, flush=True)
        time.sleep(moments.uniform(0, 0.004))
        program.kill()
        program.communicate()
    outcome = lab.zeleak("report", "kept")
    assert (outcome.status, len(outcome.report["processes"])) == (23, kills)
    assert {finding["type"] for finding in outcome.findings} == {"leak"}
    for process in outcome.report["processes"]:
        live, truth = live_in(process), lab.truth(process["pid"])
        # A call in flight can only be missing: an object goes on record after the driver, and off it before.
        assert not live - truth
        assert (truth - live).total() <= threads
        assert all(sum(site["bytes"] for site in peak["sites"]) == peak["bytes"] for peak in process["peaks"])
