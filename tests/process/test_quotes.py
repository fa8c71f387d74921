"""The text report's source lines and hints, and how much of it goes to stderr."""

import json
import os
import time

import pytest
from harness import PYTHON, SCENARIOS, WITH_MODULE, ZELEAK

pytestmark = pytest.mark.unsanitized

PROGRAM = b"""#include <level_zero/ze_api.h>
int main(void) {
  ze_driver_handle_t driver; ze_context_handle_t context; ze_context_desc_t description = {0}; uint32_t one = 1;
  zeInit(0); zeDriverGet(&one, &driver);
\tzeContextCreate(driver, &description, &context);%s
}
"""
QUOTE = "\n        5 |   zeContextCreate(driver, &description, &context);"


@pytest.fixture
def build(lab):
    def from_source(source):
        built = lab.plain("cc", "-g", lab.write("app.c", source), "-o", "app", "-lze_loader")
        assert built.status == 0, built.err
        return lab.dir / "app"

    return from_source


@pytest.mark.parametrize("source", [PROGRAM % b"", b"\xef\xbb\xbf" + (PROGRAM % b"  ").replace(b"\n", b"\r\n")])
def test_the_line_is_quoted_and_stored(lab, build, source):
    app = build(source)
    for launch in lab.preloaded, lab.run:
        assert QUOTE + "\n    hint: release it with zeContextDestroy, on every path\n" in launch(app).err
    stored = lab.keep_report("stored.json")
    (lab.dir / "app.c").unlink()
    assert QUOTE in lab.zeleak("report", stored).err
    hidden = lab.zeleak("report", "--source=off", stored)
    assert (QUOTE in hidden.err, '"source"' in json.dumps(hidden.report)) == (False, False)


def test_it_can_be_switched_off(lab, build):
    assert '"source"' not in json.dumps(lab.run(build(PROGRAM % b""), flags=["--source=off"]).report)


@pytest.mark.parametrize("change", ["edited", "fifo"])
def test_a_file_that_may_have_changed_is_not_quoted(lab, build, change):
    app, source = build(PROGRAM % b""), lab.dir / "app.c"
    if change == "fifo":
        source.unlink()
        os.mkfifo(source)
    os.utime(source, (0, time.time() + 10 if change == "edited" else 0))
    assert "source" not in lab.run(app).findings[0]["stack"][0]


def test_nor_is_a_script_that_changed_while_it_ran(lab):
    leak = "import gpu, os, sys, time\ngpu.lose(gpu.Block(1))\n"
    script = lab.write("app.py", leak + "sys.argv[1:] and os.utime(__file__, (0, time.time()))")
    flags, env = ["--alloc-fn=^__init__$"], {"PYTHONPATH": WITH_MODULE, "PYTHONDONTWRITEBYTECODE": 1}
    assert ["2 | gpu.lose(" in lab.run(PYTHON, script, *words, flags=flags, env=env).err for words in [[], [1]]] == [
        True, False]


def test_a_stored_report_makes_nothing_be_read(lab, build):
    report = lab.run(build(PROGRAM % b"")).report
    frame = report["findings"][0]["stack"][0]
    del frame["source"]
    frame |= {"file": str(lab.write("secret", "password\n")), "line": 1, "module": str(lab.write("later", ""))}
    outcome = lab.zeleak("report", lab.write("stored.json", json.dumps(report)), "--html=r.html")
    assert "password" not in outcome.err + json.dumps(outcome.report) + (lab.dir / "r.html").read_text()


def test_a_quoted_line_stays_text_and_is_cut(lab, build):
    outcome = lab.run(build(PROGRAM % (b" // \x1b[2J \xff " + "é".encode() * 5000)))
    (line,) = [each for each in outcome.err.splitlines() if each.startswith(QUOTE[1:])]
    assert ("\\x1b[2j \\xff é" in line.lower(), line.endswith("é..."), len(line) < 220) == (True, True, True)


def test_stderr_has_the_worst_findings_and_a_file_has_all(lab):
    report = lab.run(SCENARIOS, "leak").report
    (one,) = report["findings"]
    report["findings"] = [one | {"bytes": 1 + i, "stack": [one["stack"][0] | {"function": f"site_{i}_"}]}
                          for i in range(50)] + [one | {"type": "out-of-memory"}]
    stored = lab.write("many.json", json.dumps(report))
    text = lab.plain(ZELEAK, "report", stored).err
    assert (text.count("zeleak: leak of"), "site_49_" in text, "site_30_" in text) == (19, True, False)
    assert "out-of-memory" in text and "31 more findings not shown; --max-findings=0" in text and "50 leaks" in text
    assert lab.plain(ZELEAK, "report", "--max-findings=0", stored).err.count("zeleak: leak of") == 50
    lab.plain(ZELEAK, "report", "--output=all.txt", stored)
    assert (lab.dir / "all.txt").read_text().count("zeleak: leak of") == 50


def test_what_passes_the_gate_is_not_called_a_leak(lab):
    outcome = lab.run(SCENARIOS, "leak", flags=["--fail-on=error", "--table=off", "--sarif=r.sarif"])
    assert (outcome.status, "leak of 1" in outcome.err + (lab.dir / "r.sarif").read_text()) == (0, False)
    assert "zeleak: still live: 1 " in outcome.err and "0 leaks, 0 errors, 1 live object" in outcome.err
