"""The tracer's own limits change no verdict. The verdicts are model-labelled."""

import json
import re
import resource

import pytest

from harness import PYTHON, SCALE, SCENARIOS, SIMULATOR, ZELEAK, is_at


def ledger_bytes(lab, *words):
    folder = lab.dir / "-".join(map(str, words))
    assert lab.run(SCENARIOS, *words, flags=[f"--ledger-dir={folder}"]).is_clean()
    (ledger,) = folder.glob("*.ledger")
    return ledger.stat().st_size


@pytest.mark.unsanitized
@pytest.mark.parametrize("name, count", [("serves_requests", 10_000), ("serves_requests_on_threads", 500)])
def test_labels_take_flat_memory(lab, name, count):
    assert ledger_bytes(lab, name, 10 * count) <= 1.3 * ledger_bytes(lab, name, count)


def test_a_leak_has_its_own_label_among_any_number(lab):
    kept = int(9000 * SCALE)
    leak = lab.run(SCENARIOS, "serves_requests", 2 * kept, kept).the()
    assert (leak["labels"], leak["names"]) == ([f"request {kept}"], ["reply"])


def test_holders_add_up_by_line(lab):
    outcome = lab.run(SCENARIOS, "keeps_requests_until_full", flags=["--simulate", "--simulate-memory=64M"])
    failure = outcome.the(type="out-of-memory")
    assert failure["labels"] == ["request 225"]
    for first, _second in failure["holders"], outcome.report["processes"][0]["peaks"][0]["sites"]:
        assert (first["count"], first["labels"]) == (224, [f"request {number}" for number in range(1, 9)])
        assert is_at(first["stack"], "kept_by_request")
    assert re.search(r'56 MiB .*, during "request 1", "request 2", "request 3", \.\.\.', outcome.err)


def test_one_line_is_one_finding(lab):
    assert lab.run(SCENARIOS, "leaks_from_a_template").summary == [("leak", "memory", 2)]


def test_a_shared_pool_hides_only_the_work_that_signals_its_events(lab):
    twin = lab.run(SCENARIOS, "shares_an_event_pool")
    assert (twin.is_clean(), "signal a shared event" in twin.report["notes"][0]) == (True, True)
    finding = lab.run(SCENARIOS, "shares_an_event_pool", "wrong").the()
    assert (finding["type"], finding["count"], is_at(finding["stack"], "freed_beside_shared")) == (
        "released-in-flight", 1, True)


COPIER = """int zeCommandListAppendMemoryCopy(void*, void*, void*, long, void*, int, void*);
void copy(void* list, void* to, void* from) { zeCommandListAppendMemoryCopy(list, to, from, 64, 0, 0, 0); }"""


@pytest.mark.parametrize("memory", ["host", "device"])
@pytest.mark.parametrize("library, is_reported", [("libown", True), ("libmpi", False), ("libccl", False)])
def test_memory_of_another_context(lab, memory, library, is_reported):
    copier = lab.library(library, COPIER)
    assert lab.run(SCENARIOS, "copies_through_a_library", copier, memory, "own").is_clean()
    outcome = lab.run(SCENARIOS, "copies_through_a_library", copier, memory, "other")
    assert [(each["type"], each["detail"][:10]) for each in outcome.findings] == [
        ("wrong-context", "the source")] * is_reported


@pytest.mark.unsanitized
@pytest.mark.parametrize("environment, is_noted", [("os.environ", False), ("{}", True)])
def test_a_child_with_an_environment_of_its_own(lab, environment, is_noted):
    script = f"""import os, subprocess, time
subprocess.run(["{SCENARIOS}", "clean"], check=True)
child = subprocess.Popen(["{SCENARIOS}", "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         env={environment} | {{"ZE_ENABLE_ALT_DRIVERS": "{SIMULATOR}"}})
other = subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={{}})
child.stdout.readline()
time.sleep(1.5)
child.communicate(), other.communicate()"""
    notes = lab.run(PYTHON, "-c", script).report["notes"]
    assert [note.startswith(f"{SCENARIOS} (pid ") and "not traced" in note for note in notes] == [True] * is_noted


@pytest.mark.unsanitized
def test_a_full_ledger_leaves_the_tracer_whole(lab):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (256 << 10,) * 2)

    outcome = lab.run(SCENARIOS, "blocks_on_threads", 2, 100_000, exact=False, preexec_fn=limit)
    assert (outcome.report["verdict"], outcome.report["gaps"]) == (
        "incomplete", ["the ledger has reached the file-size limit"])
    assert outcome.report["processes"][0]["kinds"]["pool_block"]["created"] == 200_000
    assert {each["type"] for each in outcome.findings} <= {"leak", "growth"}


@pytest.mark.parametrize("flag, cause", [("baseline", "NUL byte"), ("suppressions", "NUL bytes")])
def test_an_endless_file_of_zeros_is_refused_for_what_it_holds(lab, flag, cause):
    outcome = lab.plain(ZELEAK, "run", f"--{flag}=/dev/zero", SCENARIOS, "clean")
    assert (outcome.status, cause in outcome.err) == (125, True)


@pytest.mark.parametrize("letter", ["\x9b", "\x85", "\u202e", "\x1b"])
def test_a_generated_rule_escapes_a_name_and_matches_only_it(lab, letter):
    stored = lab.run(SCENARIOS, "leaks_from_a_template").report

    def report_with(name, *flags):
        stored["findings"][0]["stack"][0]["function"] = name
        return lab.zeleak("report", lab.write("named.json", json.dumps(stored)), *flags)

    report_with(f"a{letter}b", "--gen-suppressions=rules")
    assert (lab.dir / "rules").read_text().replace("\n", "").isprintable()
    assert [report_with(name, "--suppressions=rules").status for name in (f"a{letter}b", "a-b")] == [0, 23]
    assert report_with(f"a{letter}b", "--suppressions", lab.write("raw", f"leak:^a{letter}b$")).status == 0
