"""Python's frames in stacks, and the zeleak module, on the system's interpreter."""

import json
import shutil

import pytest
from harness import DATA, PYTHON, SOURCE, WITH_MODULE, marked
from holder_cases import HolderCases
from python_cases import SCRIPT, python_frames, FrameCases

pytestmark = pytest.mark.unsanitized
LEAK = "import gpu; gpu.ze.zeMemAllocHost(*gpu.arguments(1))\n"


@pytest.fixture
def python(lab):
    lab.env |= {"PYTHONPATH": f"{SCRIPT.parent}:{SOURCE}/python", "PYTHONDONTWRITEBYTECODE": 1}
    return PYTHON


class TestFrameCases(FrameCases):
    pass


class TestHolderCases(HolderCases):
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
    assert " frames in system libraries and library\n" in outcome.err
    (result,) = json.loads((lab.dir / "r.sarif").read_text())["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("app.py", 3)
    assert "library.make()  # \\u003cb>here" in (lab.dir / "r.html").read_text()
    again = lab.zeleak("report", lab.keep_report("stored.json"))
    assert again.the(kind="memory")["fingerprint"] == outcome.the(kind="memory")["fingerprint"]
    whole = lab.zeleak("report", "--all-frames", "stored.json").err
    assert (whole.count("\n    #"), "frames in" in whole) == (len(outcome.the(kind="memory")["stack"]), False)


def test_a_fold_names_the_libraries_that_it_hides(lab, python):
    (lab.dir / "site-packages/sklearnex").mkdir(parents=True)
    library = lab.library("libonedal_dpc", "int fit(void (*call)(void)) { call(); return 1; }")
    runtime = lab.library("libsycl", """
        int zeMemAllocHost(void*, void*, long, long, void**);
        void *context, *description, *memory;
        int allocate(void) { return 1 + zeMemAllocHost(context, description, 1, 0, &memory); }""", "-lze_loader")
    lab.write("site-packages/sklearnex/__init__.py", f"""
import ctypes, gpu
runtime = ctypes.CDLL("{runtime}")
ctypes.c_void_p.in_dll(runtime, "context").value = gpu.context.value
ctypes.c_void_p.in_dll(runtime, "description").value = ctypes.addressof(gpu.description)
def fit(): ctypes.CDLL("{library}").fit(runtime.allocate)
""")
    outcome = lab.run(python, "-c", "import sklearnex; sklearnex.fit()", flags=["--html=r.html"],
                      env={"PYTHONPATH": f"{SCRIPT.parent}:site-packages"})
    assert " frames in the SYCL runtime, oneDAL and sklearnex\n" in outcome.err
    assert '"oneDAL"' in (lab.dir / "r.html").read_text()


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


def test_a_difference_of_snapshots(lab, python):
    script = lab.write("app.py", """
import gpu, zeleak
def make(size): return gpu.Array(size)
old, gone = make(1024), gpu.Array(8)
before = zeleak.snapshot()
LOG = [make(1024) for _ in range(3)]
cycle = [make(1)]
cycle.append(cycle)
del gone, cycle
growth = zeleak.snapshot() - before
print(growth.count, growth.bytes, [(site.line, site.count) for site in growth.sites])
print(growth)
""")
    assert lab.run(python, script, flags=["--alloc-fn=^__init__$"]).out == """2 3064 [(3, 3), (4, -1)]
zeleak: +2 objects, +2.992 KiB
    +3 KiB  +3 host allocations  app.py:3 in make      held by app.LOG[0] and 2 more
  -8 bytes  -1 host allocation   app.py:4 in <module>
"""
    untraced = lab.plain(python, script)
    assert (untraced.out.startswith("0 0 []\n"), "zeleak.snapshot saw nothing" in untraced.err) == (True, True)


def test_the_walk_passes_an_instance_of_a_class_that_was_never_set_up(lab, python):
    extension = lab.library("extension", """
        static struct { long references; void* type; long rest[64]; } class = {100}, instance = {100, &class};
        void* make(void) { return &instance; }""")
    script = (f"import ctypes, gpu\nmake = ctypes.PyDLL('{extension}').make\nmake.restype = ctypes.py_object\n"
              "kept = [make(), gpu.Array(1)]\nimport zeleak\nprint(zeleak.snapshot().sites[0].held_by)")
    assert lab.run(python, "-c", script).out == "kept[1]\n"


def test_untraced_the_wheel_adds_nothing_to_a_process(lab, python):
    script = "import atexit, sys; print(atexit._ncallbacks(), sorted(sys.modules))"
    with_wheel = lab.plain(python, "-c", script, env={"PYTHONPATH": WITH_MODULE})
    assert (with_wheel.out.startswith("0 "), "zeleak" in with_wheel.out, with_wheel.err) == (True, False, "")


def test_holders_take_no_more_memory_than_their_objects_need(lab, python):
    """Only the paths change. New arrays would add records, whose number depends on the addresses that they get."""
    script = lab.write("app.py", """
import gpu, sys, zeleak._holders
table = {each: gpu.Array(1) for each in range(300)}
for number in range(int(sys.argv[1])):
    table = {f"{number:40} {each}": array for each, array in enumerate(table.values())}
    zeleak._holders.tell_tracer()
""")
    for walks in 30, 90:
        lab.run(python, script, walks, flags=[f"--ledger-dir={walks}"])
    few, many = (next((lab.dir / name).iterdir()).stat().st_size for name in ["30", "90"])
    assert many <= 1.2 * few
