"""Python's frames in stacks, and the zeleak module, on the system's interpreter."""

import json
import shutil

import pytest
from harness import DATA, PYTHON, SOURCE, marked
from python_cases import SCRIPT, python_frames, FrameCases

pytestmark = pytest.mark.unsanitized
LEAK = "import gpu; gpu.ze.zeMemAllocHost(*gpu.arguments(1))\n"


@pytest.fixture
def python(lab):
    lab.env |= {"PYTHONPATH": f"{SCRIPT.parent}:{SOURCE}/python", "PYTHONDONTWRITEBYTECODE": 1}
    return PYTHON


class TestFrameCases(FrameCases):
    pass


def test_packages_are_folded_and_the_script_is_blamed(lab, python):
    (lab.dir / "site-packages").mkdir()
    lab.write("site-packages/library.py", f"def make():\n    {LEAK}")
    app = lab.write("app.py", "import library\n\nlibrary.make()  # <b>here</b>\n")
    outcome = lab.run(
        python, app, env={"PYTHONPATH": f"{SCRIPT.parent}:site-packages"}, flags=["--sarif=r.sarif", "--html=r.html"]
    )
    assert [line.split()[1:] for line in outcome.err.splitlines() if line.startswith("    #")] == [
        ["<module>", "app.py:3"]
    ]
    (result,) = json.loads((lab.dir / "r.sarif").read_text())["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("app.py", 3)
    assert "library.make()  # \\u003cb>here" in (lab.dir / "r.html").read_text()
    again = lab.zeleak("report", lab.keep_report("stored.json"))
    assert again.the(kind="memory")["fingerprint"] == outcome.the(kind="memory")["fingerprint"]


def test_a_fingerprint_has_the_module_but_not_its_folder(lab, python):
    (lab.dir / "moved").mkdir()
    first, other, moved = (
        lab.run(python, lab.write(name, LEAK)).the(kind="memory")["fingerprint"]
        for name in ["a.py", "b.py", "moved/a.py"]
    )
    assert first == moved != other


@pytest.mark.parametrize(
    "rule, status",
    [
        ("leak:^inner$ <- outer", 0),
        ("leak:script.py", 0),
        ("leak:outer <- inner", 23),
        ("leak:ffi_call <- _PyEval_EvalFrameDefault", 0),
    ],
)
def test_rules(lab, python, rule, status):
    assert lab.run(python, SCRIPT, "unobserved", flags=[f"--suppressions={lab.write('rules', rule)}"]).status == status


def test_a_generated_rule_is_for_one_file(lab, python):
    lab.run(python, lab.write("a.py", LEAK), flags=["--gen-suppressions=rules"])
    assert [
        lab.run(python, lab.write(name, LEAK), flags=["--suppressions=rules"]).status for name in ["a.py", "b.py"]
    ] == [0, 23]


def test_alloc_fn_takes_a_python_function(lab, python):
    lab.run(python, SCRIPT, "unobserved", flags=["--alloc-fn=^inner$", "--sarif=r.sarif"])
    (result,) = json.loads((lab.dir / "r.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == marked("outer")[1]


def test_files_made_from_native_frames_still_match(lab, python):
    native = lab.run(python, SCRIPT, "unobserved", flags=["--python=off", "--gen-suppressions=rules"])
    assert python_frames(native.the(kind="memory")) == []
    shutil.copy(lab.keep_report("native.json"), lab.dir / "base.json")
    for flag in "--baseline=base.json", "--suppressions=rules", f"--baseline={DATA}/native_frames.json":
        assert lab.run(python, SCRIPT, "unobserved", flags=[flag]).status == 0
    assert lab.zeleak("diff", "native.json", lab.keep_report("python.json")).status == 0
    assert lab.run(python, SCRIPT, "forms", flags=["--baseline=base.json"]).status == 23


def test_the_module(lab, python):
    script = lab.write("app.py", """
import threading, gpu, zeleak
mark = zeleak.mark()
with zeleak.no_leaks():
    cycle = [gpu.Block(1)]
    cycle.append(cycle)
    del cycle
try:
    with zeleak.label("epoch 3"), zeleak.no_leaks():
        with zeleak.label("inner"):
            gpu.ze.zeMemAllocHost(*gpu.arguments(2))
        thread = threading.Thread(target=lambda: gpu.ze.zeMemAllocHost(*gpu.arguments(3)))
        thread.start()
        thread.join()
except AssertionError as error:
    print(type(error).__name__, error)
gpu.ze.zeMemAllocHost(*gpu.arguments(4))
print(zeleak.active(), zeleak.live_since(mark))
""")
    outcome = lab.run(python, script)
    assert outcome.out.startswith("LeakError 2 objects were left live\n") and outcome.out.endswith("True 3\n")
    assert 'during "inner"' in outcome.out and "app.py:11" in outcome.out
    assert {each["bytes"]: each.get("labels") for each in outcome.findings if each["bytes"]} == {
        2: ["inner"],
        3: ["epoch 3"],
        4: None,
    }

    untraced = lab.plain(python, script)
    assert (untraced.status, untraced.out) == (0, "False 0\n")
    assert "app.py:4: RuntimeWarning: zeleak.no_leaks checked nothing" in untraced.err


def test_the_ledger_follows_stacks_and_not_calls(lab, python):
    script = lab.write("app.py", "import gpu, sys\nfor _ in range(int(sys.argv[1])): exec('gpu.Block(1)')")
    for calls in 5000, 25000:
        lab.run(python, script, calls, flags=[f"--ledger-dir={calls}"])
    few, many = (next((lab.dir / name).iterdir()).stat().st_size for name in ["5000", "25000"])
    assert many <= few
