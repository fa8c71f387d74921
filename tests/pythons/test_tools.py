"""The plugin beside the newest pytest and its usual plugins; NumPy's arrays; and a real Jupyter kernel."""

import json
import re

import pytest
from harness import SOURCE, TOOLCHAINS, WITH_MODULE, need
from plugin_cases import PluginCases, failed, starter_of_pytest

SUITE = """
import sys, time, types, gpu, pytest

KEPT, tries = [], []

@pytest.fixture(scope="module")
def shared():
    return gpu.Array(8)

@pytest.mark.flaky(reruns=2)
def test_flaky(shared):
    array = gpu.Array(8)
    tries.append(None)
    assert len(tries) == 2

@pytest.mark.flaky(reruns=2)
def test_leaks(shared):
    KEPT.append(gpu.Array(8))

@pytest.mark.timeout(0.5)
def test_hangs():
    array = gpu.Array(8)
    time.sleep(100)

@pytest.mark.timeout(2, method="signal")
def test_is_judged_after_its_time():
    slow = types.SimpleNamespace(clear=lambda: (sys.modules.pop("dpctl.utils"), time.sleep(2)))
    sys.modules["dpctl.utils"] = types.SimpleNamespace(SequentialOrderManager=slow)
    KEPT.append(gpu.Array(8))

def test_subtests(subtests):
    for size in 1, 2:
        with subtests.test(size=size):
            gpu.Array(size)
"""


@pytest.fixture
def python():
    need((TOOLCHAINS / "python-tools").exists(), "the packages that tools/pythons.sh fetches")
    return TOOLCHAINS / "python-tools/bin/python"


@pytest.fixture
def run_pytest(lab, python):
    return starter_of_pytest(lab, python)


class TestPluginCases(PluginCases):
    pass


@pytest.mark.parametrize("words", [[], ["-n2"]])
def test_reruns_timeouts_coverage_and_workers(lab, run_pytest, words):
    lab.write("test_suite.py", SUITE)
    outcome = run_pytest("--zeleak", "--zeleak-simulate", "--cov=test_suite", *words)
    assert failed(outcome) == ["test_hangs", "test_is_judged_after_its_time", "test_leaks"], outcome.out
    assert re.search(r"3 failed, 2 passed.* 1 rerun", outcome.out) and "Timeout (>0.5s)" in outcome.out
    assert outcome.out.count("1 object was left live\n\nzeleak: leak") == 2
    assert re.search(r"test_suite.py +\d+ +0 +100%", outcome.out)


def test_numpys_arrays_of_objects(lab, python):
    script = lab.write("app.py", """
import gpu, numpy
table = numpy.empty((2, 3), dtype=object)
table[1, 2] = gpu.Array(1)
table[0, 0] = table  # gc cannot see this cycle, so Python never frees it
view = table[0]
del table
gpu.lose(gpu.Array(2))
""")
    outcome = lab.run(python, script, env={"PYTHONPATH": WITH_MODULE})
    assert ([each["bytes"] for each in outcome.open], outcome.the(bytes=1)["held_by"]) == ([2], "app.view.base[1][2]")


CELLS = [
    "%load_ext zeleak\nimport gpu, zeleak",
    "def make(size):\n    return gpu.Array(size)",
    "%%zeleak\ngpu.Array(1)\nkept = {'a': gpu.Array(1024)}",
    "make(2048)",
    "print(zeleak.snapshot())",
    "pass\ngpu.lose(gpu.Array(3))",
]


def test_a_notebook(lab, python):
    outcome = lab.run(python, SOURCE / "tests/pythons/notebook.py", *CELLS, env={"PYTHONPATH": WITH_MODULE},
                      flags=["--alloc-fn=^__init__$"])
    printed = json.loads(outcome.out)
    assert printed[2] == ("zeleak: 1 object, 1 KiB\n"
                          "  1 KiB  1 host allocation  Cell In[3]:3 in <module>  held by kept['a']\n")
    assert re.search(r"2 KiB  1 host allocation  Cell In\[2\]:2 in make +held by Out\[4\]\n", printed[4])
    assert [each["bytes"] for each in outcome.open] == [3] and " Cell In[6]:2\n" in outcome.err


def test_cells_are_named_without_the_extension(lab, python):
    outcome = lab.run(python, SOURCE / "tests/pythons/notebook.py", "import gpu", CELLS[-1],
                      env={"PYTHONPATH": WITH_MODULE})
    assert " Cell In[2]:2\n" in outcome.err
