"""Peaks, failed allocations and growth. The verdicts of the public bug reports are model-labelled."""

import json
import re
from collections import Counter

import pytest
from harness import DATA, LIBRARY, SCALE, SCENARIOS, ZELEAK, is_at, marked, new_loader

MIB = 1 << 20


def peaks_in(outcome):
    (process,) = outcome.report["processes"]
    assert all(sum(site["bytes"] for site in peak["sites"]) == peak["bytes"] for peak in process["peaks"])
    return {peak["device"]: peak for peak in process["peaks"]}


def sampled(*case):
    """A sanitized command takes too few samples for it."""
    return pytest.param(*case, marks=pytest.mark.unsanitized)


def shares(sites):
    return [("idle" if site.get("idle") else site["kind"], site["bytes"] / MIB) for site in sites]


@pytest.mark.parametrize("how, end", [("run", "exit"), ("run", "kill"), ("preloaded", "exit")])
def test_a_spike_is_the_peak(lab, how, end):
    outcome = getattr(lab, how)(SCENARIOS, "spike", end)
    peak = peaks_in(outcome)[0]
    assert [(site["bytes"], site["count"]) for site in peak["sites"]] == [(2048 * MIB, 1), (68 * MIB, 2)]
    assert is_at(peak["sites"][0]["stack"], "spike")
    shown = re.search(r"zeleak: peak of 2.1 GiB on device 0\n +2 GiB .*%s:%d\n" % marked("spike"), outcome.err)
    assert bool(shown) == (how == "run"), outcome.err


@pytest.mark.parametrize("seed", range(5))
def test_the_peak_is_that_of_a_plain_model(lab, seed):
    outcome = lab.run(SCENARIOS, "random_memory", seed, env={"ZELEAK_SIMULATE_DEVICES": 2})
    live, expected = {device: Counter() for device in (0, 1, None)}, {}
    for line in outcome.out.splitlines():
        site, number, size = map(int, line.split())
        device = number if number < 2 else None
        live[device][site] += size
        expected[device] = max(expected.get(device, Counter()), +live[device], key=Counter.total)

    def number_of(site):
        return int(re.search(r"from_site<(\d)>", str(site["stack"]))[1])

    found = {
        device: {number_of(site): site["bytes"] for site in peak["sites"]} for device, peak in peaks_in(outcome).items()
    }
    assert (found, len(found)) == (expected, 3)


@pytest.mark.parametrize("threads", [2, 64])
def test_on_threads_it_is_the_drivers_but_for_the_calls_in_progress(lab, threads):
    outcome = lab.preloaded(SCENARIOS, "random_memory_on_threads", threads, int(2000 * SCALE),
                            env={"ZELEAK_SIMULATE_DEVICES": 2})
    assert 0 <= int(outcome.out) - peaks_in(outcome)[0]["bytes"] <= 5000 * threads
    assert outcome.is_clean()


@pytest.mark.parametrize("size, status", [("2116MiB", 0), ("2.1 gb", 0), ("2115M", 23), ("2 GiB", 23), (".5g", 23)])
def test_max_peak(lab, size, status):
    outcome = lab.run(SCENARIOS, "spike", "exit", flags=["--max-peak", size, "--fail-on=leak"])
    assert (outcome.status, outcome.summary) == (status, [("peak", "memory", 1)] if status else [])
    assert all(is_at(each["stack"], "spike") and each["bytes"] == 2116 * MIB for each in outcome.findings)
    alone = {"LD_PRELOAD": LIBRARY, "ZELEAK_MAX_PEAK": size, "ZELEAK_ERROR_EXITCODE": 23}
    assert lab.plain(SCENARIOS, "spike", "exit", env=alone).status == status
    stored = lab.keep_report("r.json")
    assert [lab.zeleak("report", stored, *flags).status for flags in ([], ["--max-peak=3G"], ["--max-peak=1G"])] == [
        status,
        0,
        23,
    ]


@pytest.mark.parametrize("size", ["lots", "-1G", "1.5", "2 GiBs", "0", "1,5G"])
def test_a_bad_size(lab, size):
    outcome = lab.plain(ZELEAK, "run", f"--max-peak={size}", SCENARIOS, "clean")
    assert (outcome.status, f'"{size}" for max-peak' in outcome.err) == (125, True)


def test_max_peak_does_not_pass_a_report_without_peaks(lab):
    outcome = lab.zeleak("report", "--max-peak=1G", next(DATA.glob("level_zero_only/*.json")))
    assert (outcome.report["verdict"], "has no peaks" in outcome.err) == ("incomplete", True)


def test_folded_stacks_and_diff(lab):
    lab.run(SCENARIOS, "shape", "sawtooth", 0)
    lab.keep_report("small.json")
    lab.run(SCENARIOS, "spike", "exit", flags=["--folded=peak.txt", "--folded-peak"])
    lab.keep_report("large.json")
    (line,) = (lab.dir / "peak.txt").read_text().splitlines()
    assert (";spike" in line, line.endswith(f";zeMemAllocDevice {2116 * MIB}")) == (True, True)
    rose = lab.zeleak("diff", "small.json", "large.json")
    assert re.search(
        r"peak on device 0 rose by 2.1 GiB, from 40.1 KiB to 2.1 GiB\n +\+2 GiB .*:%d\n" % marked("spike")[1], rose.err
    )
    assert "fell by 2.1 GiB" in lab.zeleak("diff", "large.json", "small.json").err
    assert (rose.status, lab.zeleak("diff", "--max-peak=1G", "small.json", "large.json").status) == (0, 23)


def test_diff_does_not_subtract_one_peak_finding_from_another(lab):
    lab.run(SCENARIOS, "spike", "exit", flags=["--max-peak=1G"])
    lower = json.loads(lab.keep_report("new.json").read_text())
    lower["findings"][0]["bytes"] = 2048 * MIB
    assert (
        lab.zeleak("diff", lab.write("old.json", json.dumps(lower)), "new.json").the(type="peak")["bytes"] == 2116 * MIB
    )


@pytest.mark.parametrize("how", ["gives_up", "shrinks"])
def test_out_of_memory(lab, how):
    outcome = lab.run(SCENARIOS, "runs_short", how, flags=["--simulate", "--simulate-memory=64M"])
    (finding,) = outcome.findings
    assert (outcome.status, finding["type"], finding["bytes"], finding["devices"]) == (
        0,
        "out-of-memory",
        24 * MIB,
        [0],
    )
    assert shares(finding["holders"]) == [("idle", 47), ("pool_block", 1)]
    assert is_at(finding["stack"][1:], "runs_short") and is_at(finding["holders"][1]["stack"], "block_in_use")
    assert "pools held 47 MiB idle, enough to have served it" in outcome.err
    assert lab.zeleak("report", "--fail-on=out-of-memory", lab.keep_report("r.json")).findings == [finding]


def test_a_failure_that_a_retry_made_good_is_a_note(lab):
    outcome = lab.run(SCENARIOS, "runs_short", "retries", flags=["--simulate", "--simulate-memory=64M"])
    assert (outcome.is_clean(), "a retry made it good (1 time)" in outcome.report["notes"][0]) == (True, True)
    assert shares(peaks_in(outcome)[0]["sites"]) == [("idle", 46), ("pool_block", 1), ("pool_block", 1)]


def test_an_injected_failure_is_none(lab):
    assert lab.run(SCENARIOS, "runs_short", "gives_up", flags=["--fail=zeMemAllocDevice:3"]).is_clean()


def test_sycl_runs_out_of_memory_once(lab, owners):
    outcome = lab.run(owners, "shortage", "tidy", flags=["--simulate", "--simulate-memory=100M"])
    (finding,) = outcome.findings
    assert (finding["function"], finding["count"], finding["bytes"], finding["devices"]) == (
        "sycl::malloc_device",
        1,
        64 * MIB,
        [0],
    )
    assert is_at(finding["stack"], "sycl_runs_short") and outcome.report["notes"] == []
    for sites in finding["holders"], peaks_in(outcome)[0]["sites"]:
        assert [
            (site["bytes"], site["function"]) for site in sites if site["kind"] == "sycl_usm" and site["stack"]
        ] == [(64 * MIB, "sycl::malloc_device"), (256, "sycl::malloc_device")]
        assert "idle" in dict(shares(sites))
    assert lab.run(owners, "shortage", "tidy").is_clean()


@pytest.mark.parametrize("how, notes", [("puts", []), ("forgets", ["5 allocations (5 MiB) freed with an IPC handle"])])
def test_memory_that_is_freed_while_exported(lab, how, notes):
    outcome = lab.run(SCENARIOS, "exports_memory", how, env=new_loader())
    assert (outcome.is_clean(), [note.split(" still out")[0] for note in outcome.report["notes"]]) == (True, notes)


# The others are in tests/unit/growth_test.cpp. A pause of 25 ms gives a rise of 3 s, and then 5 s of idling.
@pytest.mark.parametrize("shape, pause, grows", [
    ("requests", 0, True), ("requests", 25, True), sampled("requests_only", 25, True),  # llama.cpp#22585
    ("bursts", 0, True), sampled("bursts_only", 30, True),  # intel/llvm#22986
    ("replaces", 0, True), ("requests_only", 0, False), ("warms_up", 0, False), ("sawtooth", 0, False),
])
def test_growth(lab, shape, pause, grows):
    outcome = lab.run(SCENARIOS, "shape", shape, pause, flags=["--fail-on=growth", "--ledger-dir=kept"])
    assert (outcome.status, [each["type"] for each in outcome.findings]) == ((23, ["growth"]) if grows else (0, []))
    assert all(is_at(each["stack"], "shaped") for each in outcome.findings)
    if pause == 0:
        assert lab.zeleak("report", "kept").findings == outcome.findings
    else:
        (process,) = outcome.report["processes"]
        assert is_at(process["bands"][0]["site"]["stack"], "shaped") and max(process["bands"][0]["bytes"]) >= 100 << 10
