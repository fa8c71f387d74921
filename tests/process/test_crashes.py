"""A process that a signal ends has no leaks to speak of, only what was live."""

import json
import re
import signal
from xml.etree import ElementTree

import pytest

from harness import SCENARIOS, marked

FORMATS = ["--junit=r.xml", "--sarif=r.sarif", "--html=r.html", "--log-level=off"]


def says_leak(text):
    return re.search(r"(?i)\bleak", "\n".join(line for line in text.splitlines() if "---> " not in line))


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL])
def test_the_signal_comes_first_and_then_the_error(lab, number):
    outcome = lab.run(SCENARIOS, "is_killed", int(number), "error", flags=FORMATS)
    lines = outcome.err.splitlines()
    assert (outcome.status, number.name in lines[0], says_leak(outcome.err)) == (128 + number, True, None)
    assert ("gdb" in lines[1] and "--simulate-kernels" in lines[1]) == (number != signal.SIGKILL)
    assert outcome.err.index("double-destroy") < outcome.err.index("live when it ended: 8 objects")
    assert re.search(r"ended: .*\n +1 MiB .*\n +6 KiB .*\n(.*\n){3} +... and 3 more sites", outcome.err)
    assert "LEAK = 7" in outcome.err
    assert [each.get("live_when_ended", False) for each in outcome.findings] == [False] + [True] * 8
    assert re.search(r"1 MiB .*%s:%d" % marked("largest_at_crash"), outcome.err)


def test_no_format_for_people_calls_it_a_leak(lab):
    outcome = lab.run(SCENARIOS, "is_killed", 11, flags=FORMATS)
    (case,) = ElementTree.parse(lab.dir / "r.xml").iter("testcase")
    assert re.match(r".*SIGSEGV.*\n.*gdb.*\nlive when it ended", case.find("failure").text)
    (run,) = json.loads((lab.dir / "r.sarif").read_text())["runs"]
    assert {(each["ruleId"], each["level"]) for each in run["results"]} == {("live-when-ended", "note")}
    assert run["tool"]["driver"]["rules"][run["results"][0]["ruleIndex"]]["id"] == "live-when-ended"
    page = json.loads(re.search(r'type="application/json">(.*?)</script>', (lab.dir / "r.html").read_text())[1])
    shown = [page["summary"], page["trouble"], *(each["headline"] for each in page["findings"]),
             *(each["message"]["text"] for each in run["results"]), case.find("failure").text]
    assert ("SIGSEGV" in page["trouble"], says_leak(" ".join(shown))) == (True, None)
    again = lab.zeleak("report", lab.keep_report("r.json"))
    assert (again.findings, says_leak(again.err)) == (outcome.findings, None)


def test_a_report_from_before_the_field_is_read_the_same(lab):
    stored = lab.run(SCENARIOS, "is_killed", 11).report
    for finding in stored["findings"]:
        del finding["live_when_ended"]
    assert says_leak(lab.zeleak("report", lab.write("old.json", json.dumps(stored))).err) is None


@pytest.mark.unsanitized
def test_a_child_of_a_shell(lab):
    outcome = lab.run("sh", "-c", f"{SCENARIOS} is_killed 11; exit $?")
    assert (outcome.status, says_leak(outcome.err), "gdb" in outcome.err) == (139, None, True)


@pytest.mark.unsanitized
def test_the_same_lines_still_leak_in_a_process_that_exits(lab):
    outcome = lab.run("sh", "-c", f"{SCENARIOS} is_killed 0; {SCENARIOS} is_killed 11; exit $?")
    assert sorted(each.get("live_when_ended", False) for each in outcome.findings if each["bytes"] == 1 << 20) == [
        False, True]
    assert "7 leaks" in outcome.err and "8 objects live when it ended" in outcome.err
