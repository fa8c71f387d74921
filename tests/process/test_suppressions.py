"""Rules and baselines: how a team with old leaks adopts the gate."""

import json

import pytest
from harness import BUILD, DATA, LIBRARY, PROGRAMS, SCENARIOS, ZELEAK


def with_rules(lab, rules, *scenario):
    return lab.run(SCENARIOS, *scenario, flags=["--suppressions", lab.write("rules", rules)])


@pytest.mark.parametrize("rule, status", [
    ("leak:shapes::inlined", 0), ("leak:leaks.cpp", 0), ("leak:scenarios$", 0), ("leak:^shapes::Box<*>::fill", 0),
    ("leak(kind=command_queue,max=1):inlined", 0), ("leak:inlined <- fill <- main", 0),
    ("leak:zeCommandQueueCreate <- main", 0), ("leak:^inlined", 23), ("leak(kind=event):inlined", 23),
    ("leak(max=0):inlined", 23), ("leak:fill <- inlined", 23), ("double-destroy:inlined", 23),
])
def test_matching(lab, rule, status):
    assert with_rules(lab, f"leak:by_tail_call\n{rule}\n", "leak_in_every_shape").status == status


def test_a_suppressed_leak_stays_in_the_json_but_not_in_the_table(lab):
    outcome = with_rules(lab, "leak:leaks.cpp\nleak:LEAK_elsewhere\n", "leak")
    assert outcome.the(suppressed=True)["suppressed_by"] == "leak:leaks.cpp"
    assert [rule["suppressed"] for rule in outcome.report["rules"]] == [1, 0]
    assert "suppressed 1 by the rule at" in outcome.err
    assert "unused rule at" in outcome.err
    assert "LEAK" not in outcome.err


def test_errors_have_rules_too(lab):
    assert with_rules(lab, "leak:*\n", "one_destroyed_twice_one_never").status == 23
    assert with_rules(lab, "leak:*\ndouble-destroy:lifetime.cpp\n", "one_destroyed_twice_one_never").status == 0


def test_a_pool_covers_its_children_and_a_context_does_not(lab):
    assert with_rules(lab, "leak(kind=event_pool):*", "leak_pool_with_events").status == 0
    outcome = with_rules(lab, "leak(kind=context):*", "leak_family")
    assert [finding["kind"] for finding in outcome.findings if finding["suppressed"]] == ["context"]
    assert lab.run(SCENARIOS, "ignored").status == 0
    assert lab.run(SCENARIOS, "ignored", "context").the(suppressed=False)["kind"] == "command_queue"


def test_several_files_also_preloaded_alone(lab):
    files = lab.write("one", "leak:inlined"), lab.write("two", "leak:by_tail_call")
    assert lab.run(SCENARIOS, "leak_in_every_shape", flags=[f"--suppressions={path}" for path in files]).status == 0
    for names, status in ("one:two", 0), ("one", 9):
        variables = {"LD_PRELOAD": LIBRARY, "ZELEAK_SUPPRESSIONS": names, "ZELEAK_ERROR_EXITCODE": 9}
        assert lab.plain(SCENARIOS, "leak_in_every_shape", env=variables).status == status


def test_a_file_as_people_save_it(lab):
    rules = "\ufeff# known\r\n\r\n\t LEAK ( Kind = Command-Queue , MAX = 1 ) : inlined  # why\r\n  Leak:by_tail_call"
    assert with_rules(lab, rules, "leak_in_every_shape").status == 0


def test_a_bad_line_names_file_line_and_cause(lab):
    lab.write("rules", "leak:fine\n\nleak(kind=evnt):x\n")
    outcome = lab.plain(ZELEAK, "run", "--suppressions=rules", SCENARIOS, "leak")
    assert (outcome.status, outcome.out) == (125, "")
    assert 'rules:3: unknown kind "evnt"' in outcome.err


@pytest.mark.parametrize("scenario", ["leak_family", "leak_in_every_shape", "one_destroyed_twice_one_never",
                                      "pool_before_its_events", "random_calls 1 2 500"])
def test_generated_rules_silence_the_run_and_all_are_used(lab, scenario):
    lab.run(SCENARIOS, *scenario.split(), flags=["--gen-suppressions=made"])
    outcome = lab.zeleak("report", lab.keep_report("run.json"), "--suppressions=made")
    assert {finding["suppressed"] for finding in outcome.findings} == {True}
    assert all(rule["suppressed"] for rule in outcome.report["rules"])


# xla#48007
@pytest.mark.parametrize("write, read", [("--gen-suppressions", "--suppressions"), ("--json", "--baseline")])
def test_kept_on_purpose(lab, write, read):
    assert lab.plain(ZELEAK, "run", write, "known", SCENARIOS, "kept_on_purpose", 1).status == 23
    assert lab.run(SCENARIOS, "kept_on_purpose", 1, flags=[read, "known"]).status == 0
    assert lab.run(SCENARIOS, "kept_on_purpose", 2, flags=[read, "known"]).status == 23


@pytest.mark.parametrize("leaks, status, words", [
    ("llq", 0, "2 findings already in the baseline"), ("lq", 0, "2 findings already"),
    ("ll", 0, "gone since the baseline: leak of 1 command queue"), ("lllq", 23, "grown from 2 in the baseline to 3"),
    ("llqm", 23, "leak of 1 device allocation"),
])
def test_a_baseline_survives_a_rebuild(lab, leaks, status, words):
    before = lab.run(PROGRAMS / "first_version", "llq")
    outcome = lab.run(PROGRAMS / "later_version", leaks, flags=["--baseline", lab.keep_report("old.json")])
    assert (outcome.status, words in outcome.err) == (status, True), outcome.err
    old, new = (each.the(kind="command_list") for each in (before, outcome))
    assert old["fingerprint"] == new["fingerprint"]
    assert old["stack"][0]["line"] != new["stack"][0]["line"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("flags, status", [([], 23), (["-g"], 0)])
def test_a_baseline_without_debug_info_says_why_it_no_longer_matches(lab, flags, status):
    lab.run(lab.example("app", "-O0", *flags))
    app = lab.example("app", "-O2", "--param=early-inlining-insns=1000", *flags)
    outcome = lab.run(app, flags=["--baseline", lab.keep_report("old.json")])
    assert (outcome.status, f"{app} has no debug info, so a change in inlining" in outcome.err) == (status, not flags)


@pytest.mark.parametrize("write, read", [("--gen-suppressions", "--suppressions"), ("--json", "--baseline")])
def test_the_programs_own_question_follows_the_launchers_options(lab, write, read):
    assert lab.plain(ZELEAK, "run", write, "a:b %%", SCENARIOS, "asks_for_a_verdict").out == "1\n"
    for name in "a:b %%", "/dev/stdin":
        outcome = lab.run(SCENARIOS, "asks_for_a_verdict", flags=[read, name], input=(lab.dir / "a:b %").read_text())
        assert (outcome.status, outcome.out) == (0, "0\n"), outcome.err


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_generated_rules_are_added_to_the_file_that_was_read(lab, end):
    own = f"# reviewed{end}leak:inlined{end}leak:elsewhere".encode()
    rules = lab.write("rules", own)
    flags = ["--suppressions=rules", "--gen-suppressions=./rules"]
    assert lab.run(SCENARIOS, "leak_in_every_shape", flags=flags).status == 23
    both = rules.read_bytes()
    assert (both.startswith(own + end.encode()), b"by_tail_call" in both) == (True, True)
    assert lab.run(SCENARIOS, "leak_in_every_shape", flags=flags).status == 0
    assert rules.read_bytes() == both


def test_a_baselines_fingerprints_are_recomputed(lab):
    report = lab.run(SCENARIOS, "leak").report
    report["findings"][0]["fingerprint"] = "from another version"
    variables = {"ZELEAK_BASELINE": lab.write("old.json", json.dumps(report)), "ZELEAK_ERROR_EXITCODE": 9}
    assert lab.preloaded(SCENARIOS, "leak", env=variables).status == 0


def test_the_stored_fixtures_still_open_whole(lab):
    stored = json.loads((DATA / "schema1.json").read_text())
    outcome = lab.zeleak("report", DATA / "schema1.json")
    assert outcome.findings == [finding | {"layer": "level-zero"} for finding in stored["findings"]]
    assert (outcome.report["processes"], outcome.report["layers"]) == (stored["processes"], ["level-zero"])
    assert lab.zeleak("report", DATA / "schema1.json", "--baseline", DATA / "schema1.json").status == 0
    outcome = lab.zeleak("report", DATA / "schema1.json", "--suppressions", DATA / "rules.supp")
    assert (outcome.status, [rule["suppressed"] for rule in outcome.report["rules"]]) == (0, [0, 1, 1, 2, 1, 1, 1])


@pytest.mark.unsanitized
def test_the_files_of_release_0_1(lab):
    """7a23961 wrote them: the report for three of the examples, and the others for two. Only paths were changed."""
    folder = DATA / "release_0.1"
    stored = json.loads((folder / "report.json").read_text())
    again = lab.zeleak("report", folder / "report.json")
    fields = "type", "kind", "count", "bytes", "fingerprint", "stack"
    old, new = (sorted(json.dumps([each[name] for name in fields]) for each in report["findings"])
                for report in [stored, again.report])
    assert (again.status, len(old), new) == (23, 5, old)

    both = "sh", "-c", f"{BUILD}/examples/leak; {BUILD}/examples/double_destroy"
    flags = [], [f"--baseline={folder}/baseline.json"], [f"--suppressions={folder}/rules.supp"]
    assert [lab.run(*both, flags=each).status for each in flags] == [23, 0, 0]
