"""The files that other tools read, and the files that zeleak is given."""

import json
import struct
import xml.etree.ElementTree as xml

import pytest
from harness import LIBRARY, SCENARIOS, SOURCE, ZELEAK, marked

HOSTILE = b'a"b\'<x>&amp;]]>\\ \x1b[2J\x07\n\xff\xc0 \xe2\x80\xae\xef\xbf\xbf \xc3\xa9'
SHOWN = 'a"b\'<x>&amp;]]>\\ \\x1b[2J\\x07\\x0a\\xff\\xc0 \\xe2\\x80\\xae\\xef\\xbf\\xbf \u00e9'


def junit(lab, *scenario, flags=[]):
    lab.run(SCENARIOS, *scenario, flags=["--junit=r.xml", *flags])
    return xml.parse(lab.dir / "r.xml").find("testsuite")


def test_junit(lab):
    suite = junit(lab, "one_destroyed_twice_one_never", flags=["--suppressions", lab.write("rules", "leak:*")])
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    (failed,) = suite.findall("testcase[failure]")
    assert (failed.get("classname"), int(failed.get("line"))) == ("zeleak.double-destroy", marked("second_destroy")[1])
    assert junit(lab, "clean").get("failures") == "0"
    assert "idle" in junit(lab, "no_level_zero").find("testcase/failure").text


def test_sarif_is_located_at_the_users_frame(lab, sycl):
    lab.plain(ZELEAK, "run", f"--sarif={lab.dir}/r.sarif", sycl, "forget_large", cwd=SOURCE)
    log = json.loads((lab.dir / "r.sarif").read_text())
    (run,) = log["runs"]
    (result,) = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (log["version"], result["ruleId"], result["level"]) == ("2.1.0", "leak", "error")
    assert place["artifactLocation"]["uri"] == "tests/programs/sycl/programs.cpp"
    assert place["region"]["startLine"] == marked("forgotten_memory")[1]
    assert "leak" in [rule["id"] for rule in run["tool"]["driver"]["rules"]]


def test_junit_names_are_unique(lab):
    cases = junit(lab, "random_calls", 1, 2, 500).findall("testcase")
    report = json.loads((lab.dir / "last.json").read_text())
    report["findings"] += [each | {"stack": each["stack"][:1]} for each in report["findings"]]
    lab.plain(ZELEAK, "report", lab.write("r.json", json.dumps(report)), "--junit=r.xml")
    names = [(case.get("classname"), case.get("name")) for case in xml.parse(lab.dir / "r.xml").iter("testcase")]
    assert len(set(names)) == len(names) > len(cases)


def sarif(lab, *scenario, flags=[]):
    lab.run(SCENARIOS, *scenario, flags=["--sarif=r.sarif", *flags])
    (run,) = json.loads((lab.dir / "r.sarif").read_text())["runs"]
    return run


def test_sarif_has_what_github_reads(lab):
    run = sarif(lab, "one_destroyed_twice_one_never", flags=["--suppressions", lab.write("rules", "leak:*")])
    (result,) = run["results"]
    flows = {flow["message"]["text"]: flow["threadFlows"][0]["locations"] for flow in result["codeFlows"]}
    lines = {title: steps[-1]["location"]["physicalLocation"]["region"]["startLine"] for title, steps in flows.items()}
    assert (list(lines), lines["called"]) == (["called", "created", "destroyed"], marked("second_destroy")[1])
    for rule in run["tool"]["driver"]["rules"]:
        assert rule["shortDescription"]["text"] in rule["fullDescription"]["text"] in rule["help"]["text"]
    baseline = lab.keep_report("old.json")
    assert sarif(lab, "one_destroyed_twice_one_never", flags=["--baseline", baseline])["results"] == []


@pytest.mark.parametrize("scenario, flags", [("leak_from_generated_code", []), ("leak", ["--num-callers=0"])])
def test_every_sarif_result_is_in_a_file(lab, scenario, flags):
    (result,) = sarif(lab, scenario, flags=flags)["results"]
    (location,) = result["locations"]
    assert location["physicalLocation"]["artifactLocation"]["uri"].endswith("/scenarios")
    assert "{}" not in json.dumps(result)


@pytest.mark.parametrize("scenario, flags, status", [
    ("leak_and_end_by signal 9", ["--fail-on=error"], 137), ("leak_and_end_by exit 3", [], 3), ("leak", [], 23),
    ("leak", ["--fail-on=error"], 0), ("wrong_context", ["--fail-on=warning"], 23), ("no_level_zero", [], 24),
    ("no_level_zero", ["--allow-idle"], 0),
])
def test_rendering_again_gives_the_same_in_every_format(lab, scenario, flags, status):
    formats = ["output", "junit", "sarif", "html", "folded"]
    first = lab.run(SCENARIOS, *scenario.split(), flags=[*flags, *(f"--{name}=first.{name}" for name in formats)])
    again = lab.zeleak("report", lab.keep_report("r.json"), *(f"--{name}=again.{name}" for name in formats))
    assert (first.status, again.status, again.report) == (status, status, first.report)
    for name in formats:
        assert (lab.dir / f"again.{name}").read_text() == (lab.dir / f"first.{name}").read_text(), name
    assert (xml.parse(lab.dir / "again.junit").getroot().get("failures") == "0") == (status == 0)


def test_an_option_that_is_given_wins_over_the_stored_one(lab):
    lab.run(SCENARIOS, "leak", flags=["--fail-on=error"])
    assert lab.zeleak("report", lab.keep_report("r.json"), "--fail-on=leak").status == 23


@pytest.mark.parametrize("inputs, status", [(["typo.json"], 125), (["last.json", "typo.json"], 125), (["void"], 24)])
def test_a_report_that_is_not_whole_replaces_no_kept_file(lab, inputs, status):
    (lab.dir / "void").mkdir()
    lab.run(SCENARIOS, "leak")
    kept = [lab.write(name, "kept") for name in ("known.json", "known.supp", "r.xml")]
    outputs = "--json=known.json", "--gen-suppressions=known.supp", "--junit=r.xml"
    outcome = lab.plain(ZELEAK, "report", *inputs, *outputs)
    assert (outcome.status, "known.json is left as it was" in outcome.err) == (status, True)
    assert [path.read_text() == "kept" for path in kept] == [True, True, False]


@pytest.mark.parametrize("words", [
    ["report", "kept", "--html=kept"], ["diff", "kept", "kept", "--json=./kept"],
    ["run", "--suppressions=kept", "--json=kept", "true"], ["run", "--junit=kept", "--sarif=kept", "true"],
])
def test_an_output_takes_the_place_of_no_input_and_no_other_output(lab, words):
    kept = lab.write("kept", "# kept")
    outcome = lab.plain(ZELEAK, *words)
    assert (outcome.status, "would overwrite" in outcome.err, kept.read_text()) == (125, True, "# kept")


def test_the_table_can_be_switched_off(lab):
    alone = {"LD_PRELOAD": LIBRARY, "ZELEAK_TABLE": "off"}
    assert lab.plain(SCENARIOS, "clean", env=alone).err == ""
    for outcome in lab.plain(SCENARIOS, "leak", env=alone), lab.run(SCENARIOS, "leak", flags=["--table=off"]):
        assert outcome.err.lstrip().startswith("zeleak: leak of 1 device allocation")


@pytest.mark.unsanitized
def test_folded(lab):
    lab.run(SCENARIOS, "leak", flags=["--folded=objects"])
    lab.run(SCENARIOS, "leak", flags=["--folded=bytes", "--folded-bytes"])
    assert (lab.dir / "objects").read_text().endswith(";main;leak;zeMemAllocDevice 1\n")
    assert (lab.dir / "bytes").read_text().endswith(";main;leak;zeMemAllocDevice 4096\n")


def test_names_stay_text_everywhere(lab):
    outcome = lab.run(SCENARIOS, "leak_named", HOSTILE, flags=["--junit=r.xml", "--sarif=r.sarif"])
    assert outcome.the(kind="kernel")["names"] == [HOSTILE.decode(errors="backslashreplace")]
    assert f'1 kernel "{SHOWN}"' in outcome.err
    assert SHOWN in xml.parse(lab.dir / "r.xml").find(".//failure").text
    assert SHOWN in json.loads((lab.dir / "r.sarif").read_text())["runs"][0]["results"][0]["message"]["text"]
    assert lab.zeleak("report", lab.keep_report("r.json")).err == outcome.err


def test_a_name_cannot_set_off_a_script_that_greps(lab):
    rules = lab.write("LEAK.supp", "leak:*")
    assert "LEAK" not in lab.run(SCENARIOS, "leak_named", "LEAK", flags=["--suppressions", rules]).err


@pytest.mark.unsanitized
def test_a_report_reads_back_as_it_was_written(lab):
    script = f"{SCENARIOS} leak_family; {SCENARIOS} log_read_after_destroy; true"
    first = lab.run("sh", "-c", script, flags=["--log-level=off"])
    again = lab.zeleak("report", lab.keep_report("r.json"))
    assert (again.status, again.err, again.findings) == (23, first.err, first.findings)


def test_an_idle_run_does_not_pass_when_merged(lab):
    lab.run(SCENARIOS, "no_level_zero")
    assert lab.zeleak("report", lab.keep_report("idle.json")).status == 24


def test_json_as_editors_save_it(lab):
    first = lab.run(SCENARIOS, "leak")
    text = "\ufeff" + json.dumps(first.report | {"from the future": [1]}, indent="\t", sort_keys=True)
    text = text.replace('"count": 1,', '"count": 1.0,')
    assert lab.zeleak("report", lab.write("r.json", text.replace("\n", "\r\n"))).findings == first.findings


@pytest.mark.parametrize("damage, cause", [
    (lambda text: text[:len(text) // 2], "truncated"), (lambda text: "", "empty"),
    (lambda text: '{"name": "package"}', "not a zeleak report"), (lambda text: "\x7fELF\x02\x01", "not"),
    (lambda text: text.replace('"schema": 1', '"schema": 2'), "newer"), (lambda text: "[" * 100_000, "nested"),
    (lambda text: '/* " */' + "[" * 100_000, "nested"),
    (lambda text: text.replace('"findings": [', '"findings": [7,'), "list of objects"),
    (lambda text: text.replace('"processes":[0]', '"processes":[7]'), "process"),
    (lambda text: text.replace('"count":1', '"count":-1'), "count"),
])
def test_a_bad_json_file_hides_no_other_and_fails(lab, damage, cause):
    lab.run(SCENARIOS, "leak")
    good = lab.keep_report("good.json")
    outcome = lab.zeleak("report", lab.write("bad.json", damage(good.read_text())), good, "--error-exitcode=0")
    complaint = outcome.err.splitlines()[0]
    assert ("bad.json" in complaint, cause in complaint) == (True, True), complaint
    assert (outcome.status, outcome.report["verdict"], outcome.summary) == (125, "incomplete", [("leak", "memory", 1)])


@pytest.mark.parametrize("damage, cause", [
    (lambda data: data[:20_000], "truncated"), (lambda data: b"some other file", "not a zeleak ledger"),
    (lambda data: data[:8] + struct.pack("I", 2) + data[12:], "another version"), (lambda data: b"", "truncated"),
    (lambda data: data[:8] + struct.pack("I", 5) + data[12:], "another version"),
])
def test_a_bad_ledger_hides_no_other_and_fails(lab, damage, cause):
    lab.run(SCENARIOS, "leak", flags=["--ledger-dir=kept"])
    lab.write("kept/bad.ledger", damage(next((lab.dir / "kept").iterdir()).read_bytes()))
    outcome = lab.zeleak("report", "kept")
    assert f"bad.ledger: {'the ledger is ' if cause == 'truncated' else ''}" in outcome.err
    assert (outcome.status, cause in outcome.err, outcome.summary) == (125, True, [("leak", "memory", 1)])


@pytest.mark.unsanitized
def test_a_huge_file_is_refused_unread(lab):
    with open(lab.dir / "huge", "wb") as file:
        file.truncate(2 << 30)
    for words in ["report", "huge"], ["run", "--suppressions=huge", "true"]:
        outcome = lab.plain("prlimit", f"--as={512 << 20}", ZELEAK, *words)
        assert (outcome.status, "larger than" in outcome.err) == (125, True), outcome.err
