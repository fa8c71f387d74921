"""Missing waits, with --simulate-kernels. The verdicts are model-labelled."""

import json
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
import work_generator
from harness import BUILD, PROGRAMS, SCENARIOS, SOURCE, cpu_runtime, is_at, marked

KERNELS = ["--simulate-kernels", "--log-level=off"]
NAMES = re.findall(r"CASE\((\w+)\),", (SOURCE / "tests/programs/sycl/waits.cpp").read_text())
# The guards of memory, where no kernel executes.
CHECKS = {"ZESIM_CHECK_ACCESSES": 1, "LD_PRELOAD": BUILD / "lib/zeleak/libzeleak_system_calls.so"}

# With the first wait left out: who makes the later access and at which line, and the same for the earlier one.
LINES = {
    "host_reads": ("host", "host_reads", "kernel", "writes"),
    "host_overwrites_input": ("host", "host_overwrites", "kernel", None),
    "thread_reads": ("host", "thread_reads", "fill", None),
    "host_task": ("host", "in_host_task", "kernel", "writes"),
    "saves_result": ("host", "saves_result", "kernel", "writes"),
    "chain": ("kernel", "doubles", "kernel", "writes"),
    "barrier": ("kernel", "doubles", "kernel", "writes"),
    "reused_block": ("fill", "refills", "kernel", None),  # YAKL#117
    "source_dies": ("copy", "uploads", "copy", "uploads"),  # llama.cpp#24676
    "resized_view": ("kernel", "frees_view", "kernel", "copies_view"),  # kokkos#4086
}


@pytest.fixture
def waits(lab, sycl, kernel_cache):
    lab.env |= cpu_runtime()
    return PROGRAMS / "waits"


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("exits")])
def test_the_program_is_clean_and_fails_without_any_one_wait(lab, waits, adapter, name):
    right = lab.run(waits, name, flags=KERNELS)
    assert (right.is_clean(), right.out.split()[0]) == (True, "done"), right.err
    for left_out in range(int(right.out.split()[1])):
        outcome = lab.run(waits, name, left_out, flags=KERNELS)
        if name == "download":  # SYCLomatic#456
            assert (outcome.is_clean(), outcome.out) == (True, "wrong\ndone 1\n")
        elif (adapter, name, left_out) != ("v2", "graph", 0):  # that adapter runs a graph in order
            (finding,) = outcome.findings
            kind = "released-in-flight" if name in ["resized_view", "freed_argument"] else "missing-wait"
            assert (outcome.status, finding["type"], finding["severity"], finding["count"]) == (23, kind, "error", 1)
        if name in LINES and left_out == 0:
            by, line, earlier_by, earlier_line = LINES[name]
            assert (finding["access"]["by"], finding["access"]["earlier"]["by"]) == (by, earlier_by)
            assert is_at(finding["stack"], line)
            assert earlier_line is None or is_at(finding["submitted_stack"], earlier_line)


@pytest.mark.parametrize("adapter", ["v1"])
@pytest.mark.parametrize("name", ["host_reads_a_histogram", "polls_atomic_flag", "chain"])
def test_the_same_without_optimization(lab, waits, name):
    assert lab.run(PROGRAMS / "waits_O0", name, flags=KERNELS).is_clean()
    assert lab.run(PROGRAMS / "waits_O0", name, 0, flags=KERNELS).summary == [("missing-wait", "sycl_usm", 1)]


def test_a_program_may_exit_with_work_pending(lab, waits):
    assert {each["type"] for each in lab.run(waits, "exits_with_work_pending", flags=KERNELS).findings} == {"leak"}


def test_a_note_says_what_the_v2_adapter_hides(lab, waits, adapter):
    assert ("four in-order lists" in lab.run(waits, "barrier", flags=KERNELS).err) == (adapter == "v2")


@pytest.mark.parametrize("adapter", ["v1"])
def test_a_rank_keeps_the_pages_that_its_peers_may_read(lab, waits):
    for name, status in {"host_reads": 23, "system_calls": 0, "polls_plain_flag": 0}.items():
        assert lab.run(waits, name, 0, flags=KERNELS, env={"PMI_RANK": 0}).status == status


@pytest.mark.parametrize("adapter", ["v1"])
@pytest.mark.parametrize("name", ["host_reads_a_sum", "resized_view"])
def test_rules_baselines_and_formats(lab, waits, name):
    def run(*flags):
        return lab.run(waits, name, 0, flags=[*KERNELS, *flags])

    first = run("--gen-suppressions=rules", "--sarif=r.sarif", "--junit=r.xml", "--html=r.html")
    headline = re.search(
        r"zeleak: ((missing-wait: the host reads|released-in-flight: sycl::free frees) a .*)", first.err
    )[1]
    baseline = lab.keep_report("baseline.json")
    stored = lab.zeleak("report", baseline)
    assert (stored.status, headline in stored.err, "submitted at:" in stored.err) == (23, True, True)
    assert (
        run("--suppressions=rules").status == run(f"--baseline={baseline}").status == run("--fail-on=leak").status == 0
    )
    assert run(f"--fail-on={first.findings[0]['type']}").status == 23
    assert lab.run(waits, name, 0, flags=[*KERNELS, "--check-kernels=off"]).is_clean()

    (result,) = json.loads((lab.dir / "r.sarif").read_text())["runs"][0]["results"]
    line = marked("frees_view" if name == "resized_view" else name)[1]
    assert (result["level"], result["locations"][0]["physicalLocation"]["region"]["startLine"]) == ("error", line)
    assert ElementTree.parse(lab.dir / "r.xml").find("testsuite/testcase/failure").get("message") == headline
    assert headline in (lab.dir / "r.html").read_text()


def test_generated_programs_get_the_models_verdict(lab):
    verdicts = Counter()
    for seed in range(80):
        text, verdict = work_generator.script(seed)
        outcome = lab.run(SCENARIOS, "obeys_script", input=text, env=CHECKS, flags=["--log-level=off"])
        found = [(each["type"], each["access"]["by"], each["count"]) for each in outcome.findings]
        assert found == ([("missing-wait", verdict, 1)] if verdict else []), f"seed {seed}:\n{text}{outcome.err}"
        verdicts[verdict] += 1
    assert min(verdicts[each] for each in [None, "host", "fill", "copy"]) >= 3
