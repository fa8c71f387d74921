"""The SYCL layer: who is blamed, and how rules, baselines and every output treat what a leaked object holds."""

import json
import signal
from collections import Counter
from xml.etree import ElementTree

import pytest
from harness import DATA, LIBRARY, PROGRAMS, TOOLCHAINS, ZELEAK, is_at, marked, tell
from sycl_cases import OwnerCases


def open_kinds(outcome):
    return sorted(each["kind"] for each in outcome.direct if not each["suppressed"] and not each.get("in_baseline"))


class TestOwnerCases(OwnerCases):
    pass


def test_the_text_folds_what_the_leak_holds(lab, owners):
    lines = lab.run(owners, "events", "forget", flags=["--table=off"]).err.strip().splitlines()
    assert lines[0].startswith("zeleak: leak of 100 SYCL events")
    assert lines[2].endswith("%s:%d" % marked("events"))
    assert lines[5] == "    it holds: 1 SYCL context, 1 SYCL program, 1 SYCL kernel"
    assert lines[6].startswith("    in Level Zero: 1 context, 1 module, 1 kernel")
    assert lines[-1].startswith("zeleak: 1 leak (100 objects), 0 errors")


def test_a_slab_is_called_one(lab, owners):
    outcome = lab.run(owners, "kept", "forget", 3)
    assert "of SYCL's pool" in outcome.err
    assert "2 leaks (2 objects, 256 bytes)" in outcome.err
    assert all(each["indirect"] for each in outcome.findings if each["kind"] == "memory")
    assert "slab" not in lab.run(owners, "large", "forget").err


@pytest.mark.parametrize(
    "rule",
    [
        "leak:)::kept_queue",
        "leak(max=1):)::kept_queue",
        "leak(kind=sycl_queue):)::kept_queue",
        "leak:^sycl::queue$ <- )::kept_queue",
        None,
    ],
)
def test_one_rule_covers_a_kept_queue_and_nothing_else(lab, owners, rule):
    def run(*words):
        flags = [f"--suppressions={lab.write('rules', rule)}"] if rule else []
        return lab.run(owners, "kept" if rule else "ignored", *words, flags=flags)

    for words in ("tidy", 0), ("tidy", 1):
        outcome = run(*words)
        assert (outcome.status, "LEAK" in outcome.err, "more than the max" in outcome.err) == (0, False, False)
    for number, kind, line in (0, "sycl_usm", "beside"), (3, "sycl_usm", "beside"), (2, "sycl_queue", "queue_beside"):
        outcome = run("forget", number)
        assert (outcome.status, open_kinds(outcome)) == (23, [kind])
        assert is_at(outcome.the(kind=kind, suppressed=False)["stack"], line)
    assert lab.zeleak("report", lab.keep_report("stored.json")).status == 23


def test_a_baseline_judges_direct_leaks(lab, owners):
    assert open_kinds(lab.run(owners, "kept", "tidy")) == ["sycl_queue"]
    flags = [f"--baseline={lab.keep_report('base.json')}"]
    one_more_kernel = lab.run(owners, "kept", "tidy", 1, flags=flags)
    assert (one_more_kernel.status, "LEAK" in one_more_kernel.err, one_more_kernel.report["gone"]) == (0, False, [])
    for number, kind in (0, "sycl_usm"), (3, "sycl_usm"), (2, "sycl_queue"):
        outcome = lab.run(owners, "kept", "forget", number, flags=flags)
        assert (outcome.status, open_kinds(outcome)) == (23, [kind])


@pytest.mark.parametrize("name", ["events", "kept", "buffer"])
def test_generated_rules_name_direct_leaks(lab, owners, name):
    outcome = lab.run(owners, name, "forget", flags=["--gen-suppressions=rules"])
    assert (lab.dir / "rules").read_text().count("\nleak(kind=sycl_") == len(outcome.direct)
    assert (lab.dir / "rules").read_text().count("\nleak") == len(outcome.direct)
    assert lab.run(owners, name, "forget", flags=["--suppressions=rules"]).status == 0


@pytest.mark.parametrize("option, suffix", [("suppressions", "supp"), ("baseline", "json")])
def test_files_that_know_only_level_zero(lab, owners, adapter, option, suffix):
    def run(file, *words):
        return lab.run(owners, *words, flags=[f"--{option}={DATA}/level_zero_only/{file}_{adapter}.{suffix}"])

    for name in "events", "kept", "buffer", "second_queue":
        outcome = run(name, name, "forget")
        assert (outcome.status, "LEAK" in outcome.err) == (0, False), outcome.err
    assert open_kinds(run("second_queue", "small", "forget")) == ["sycl_usm"], "no Level Zero object shows this one"
    assert open_kinds(run("second_queue", "events", "forget")) == ["sycl_event"]


def test_a_max_counts_within_one_layer(lab, owners):
    plain = lab.run(owners, "events", "forget", flags=["--layers=level-zero"])
    count = sum(each["count"] for each in plain.findings if each["kind"] not in ["event", "kernel"])
    for most, status in (count, 0), (count - 1, 23):
        rules = lab.write("rules", f"leak(max={most}):owners.cpp")
        for layers in "level-zero", "all":
            assert (
                lab.run(owners, "events", "forget", flags=[f"--suppressions={rules}", f"--layers={layers}"]).status
                == status
            )


@pytest.mark.parametrize("name", ["events", "kept", "buffer", "second_queue"])
def test_level_zero_alone_gives_the_released_findings(lab, owners, adapter, name):
    def facts(report):
        """Summed, since that release kept the paths inside the runtime apart."""
        sums = Counter()
        for each in report["findings"]:
            sums += {(each["fingerprint"], each["indirect"], field): each[field] for field in ["count", "bytes"]}
        return sums

    released = json.loads((DATA / f"level_zero_only/{name}_{adapter}.json").read_text())
    alone = lab.run(owners, name, "forget", flags=["--layers=level-zero"])
    assert (alone.report["layers"], facts(alone.report)) == (["level-zero"], facts(released))
    table = alone.err[:alone.err.index("zeleak:")]
    assert lab.run(owners, name, "forget").err.startswith(table)


def test_the_sycl_layer_alone(lab, owners):
    outcome = lab.run(owners, "large", "forget", flags=["--layers=sycl"], exact=False)
    assert outcome.summary == [("leak", "sycl_usm", 1)]


def test_no_output_counts_what_is_held(lab, owners):
    flags = ["--junit=r.xml", "--sarif=r.sarif", "--folded=r.folded", "--folded-bytes"]
    assert len(lab.run(owners, "kept", "forget", flags=flags).findings) > 5
    assert [case.find("failure") is not None for case in ElementTree.parse(lab.dir / "r.xml").iter("testcase")] == [
        False,
        True,
        True,
    ]
    results = json.loads((lab.dir / "r.sarif").read_text())["runs"][0]["results"]
    lines = [each["locations"][0]["physicalLocation"]["region"]["startLine"] for each in results]
    assert lines == [marked("beside")[1], marked("kept_queue")[1]]
    assert (lab.dir / "r.folded").read_text().endswith(f";sycl::malloc_device {64 << 20}\n")
    assert len((lab.dir / "r.folded").read_text().splitlines()) == 1


def test_ranks_merge_by_direct_leak(lab, owners):
    for rank in 0, 1:
        lab.preloaded(owners, "events", "forget", env={"PMI_RANK": rank})
        lab.keep_report(f"{rank}.json")
    (leak,) = lab.zeleak("report", "0.json", "1.json").direct
    assert (leak["kind"], leak["count"], leak["ranks"]) == ("sycl_event", 200, [0, 1])


def test_live_views_and_a_kill(lab, owners):
    server = lab.start(owners, "server", "tidy", env={"LD_PRELOAD": LIBRARY, "ZELEAK_LEDGER_DIR": "ledgers"})
    assert server.stdout.readline() == "ok\n"
    lab.zeleak("report", "--pid", server.pid)
    lab.keep_report("before.json")
    for _ in range(3):
        tell(server, "")
    lab.zeleak("report", "--pid", server.pid)
    grown = lab.zeleak("diff", "before.json", lab.keep_report("after.json"))
    assert (grown.status, grown.summary) == (23, [("leak", "sycl_usm", 3)])
    largest = lab.plain(ZELEAK, "watch", "--updates=1", server.pid).out.split("largest sites")[1]
    assert ("SYCL allocation" in largest, "slab" in largest) == (True, False)
    server.send_signal(signal.SIGKILL)
    server.wait()
    assert is_at(lab.zeleak("report", "ledgers").the(kind="sycl_usm", count=4, indirect=False)["stack"], "served")


def test_growth_is_charged_to_the_sycl_object(lab, owners):
    outcome = lab.run(owners, "growth", "forget", flags=["--fail-on=growth"])
    grown = [each for each in outcome.report["findings"] if not each["indirect"]]
    assert (outcome.status, [(each["type"], each["kind"]) for each in grown]) == (23, [("growth", "sycl_event")])


def test_a_suite_that_shares_a_queue(lab, owners):
    outcome = lab.run(PROGRAMS / "suite")
    assert "[  PASSED  ] 9 tests." in outcome.out
    assert "[  FAILED  ] 1 test, listed below:\n[  FAILED  ] Memory.IsForgotten" in outcome.out


def test_a_users_xpti_tool_keeps_working(lab, owners):
    lab.env |= {"XPTI_TRACE_ENABLE": 1, "XPTI_FRAMEWORK_DISPATCHER": TOOLCHAINS / "sycl-2025/lib/libxptifw.so",
                "XPTI_SUBSCRIBERS": PROGRAMS / "libxpti_tool.so", "UR_ENABLE_LAYERS": "UR_LAYER_TRACING"}
    untraced = lab.plain(owners, "kept", "forget", 1)
    assert untraced.out == "allocations 1, tasks 2\n"
    traced = lab.run(owners, "kept", "forget", 1)
    assert (traced.out, open_kinds(traced)) == (untraced.out, ["sycl_queue", "sycl_usm"])


def test_a_users_own_layer_stays_on(lab, owners):
    lab.env |= {"UR_ENABLE_LAYERS": "UR_LAYER_FULL_VALIDATION", "UR_LOG_VALIDATION": "level:error;output:stdout"}
    outcome = lab.run(owners, "second_queue", "forget")
    assert ("Retained 1 reference(s)" in outcome.out, open_kinds(outcome)) == (True, ["sycl_queue"])


def test_objects_on_another_backend_are_not_ours(lab, owners):
    lab.env |= {"ONEAPI_DEVICE_SELECTOR": "opencl:cpu", "OCL_ICD_VENDORS": TOOLCHAINS / "sycl-2025/etc/OpenCL/vendors"}
    outcome = lab.run(owners, "kept", "forget", flags=["--allow-idle"])
    assert (outcome.status, outcome.out, outcome.findings) == (0, "", [])
