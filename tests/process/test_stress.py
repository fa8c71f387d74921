"""Many threads, and death at any moment."""

import os
import random
import time

from harness import LIBRARY, SCENARIOS, live_in

# Sanitizer builds are many times slower.
SCALE = float(os.environ.get("TEST_SCALE", 1))


def test_64_threads_with_address_reuse(lab):
    calls = int(40_000 * SCALE)
    outcome = lab.run(SCENARIOS, "random_calls", 7, 64, calls)
    assert {finding["type"] for finding in outcome.findings} == {"leak"}
    assert sum(outcome.report["processes"][0]["calls"].values()) == 64 * calls + 3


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
