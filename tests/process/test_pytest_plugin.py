"""`pytest --zeleak`, started as a user starts it."""

import re

import pytest
from harness import ZELEAK
from plugin_cases import PluginCases, failed, starter_of_pytest

pytestmark = pytest.mark.unsanitized

SUITE = """
import unittest, gpu, pytest

def leak(size):
    gpu.ze.zeMemAllocHost(*gpu.arguments(size))

@pytest.fixture(scope="module", params=[1, 2])
def shared():
    block = gpu.Block(1)
    yield block
    gpu.Block(1)

@pytest.fixture(scope="session")
def late():
    return gpu.Block(1)

@pytest.fixture
def own():
    yield gpu.Block(1)

@pytest.fixture
def leaky():
    leak(2)

def test_clean(shared, own):
    cycle = [gpu.Block(1)]
    cycle.append(cycle)

def test_asks_late(request):
    request.getfixturevalue("late")

def test_leaks(own):
    leak(4096)

def test_leaks_in_its_fixture(leaky):
    pass

def test_fails():
    block = gpu.Block(1)
    assert block is None

@pytest.mark.xfail
def test_is_expected_to_fail():
    block = gpu.Block(1)
    assert block is None

@pytest.mark.zeleak(allow_leaks=True)
def test_is_allowed():
    leak(3)

class TestClass:
    def test_keeps_it_in_self(self):
        self.block = gpu.Block(1)

class Case(unittest.TestCase):
    def test_keeps_it_in_self(self):
        self.block = gpu.Block(1)
"""


@pytest.fixture
def run_pytest(lab):
    lab.env["ZE_ENABLE_ALT_DRIVERS"] = None
    lab.write("test_suite.py", SUITE)
    return starter_of_pytest(lab)


class TestPluginCases(PluginCases):
    pass


@pytest.mark.parametrize("words", [[], ["-n2"], ["-s"]])
def test_exactly_the_tests_that_leak_fail(run_pytest, words):
    outcome = run_pytest("--zeleak", "--zeleak-simulate", *words)
    assert (outcome.status, failed(outcome)) == (1, ["test_fails", "test_leaks", "test_leaks_in_its_fixture"]), (
        outcome.out
    )
    assert "3 failed, 6 passed, 1 xfailed" in outcome.out
    section = outcome.out.split("_ test_leaks _")[1].split("\n____")[0]
    assert '4 KiB, from zeMemAllocHost, during "test_suite.py::test_leaks"' in section and "test_suite.py:33" in section
    assert outcome.out.count("left live\n\nzeleak: leak") == 2


def test_what_belongs_to_no_test_fails_nothing(run_pytest):
    assert run_pytest("--zeleak", "--zeleak-simulate", "-k", "clean or allowed").status == 0


def test_rules_and_baselines_in_the_configuration(lab, run_pytest):
    run_pytest("--zeleak", "--zeleak-simulate", "-k", "test_leaks and not fixture", env={"ZELEAK_JSON": "base.json"})
    lab.write("100%.supp", "leak:^leaky$")
    lab.write("pytest.ini", "[pytest]\naddopts = --zeleak\nzeleak_simulate = true\nzeleak_suppressions = 100%.supp\n")
    (lab.dir / "elsewhere").mkdir()
    assert failed(run_pytest("..", "-k", "test_leaks", cwd=lab.dir / "elsewhere")) == ["test_leaks"]
    assert run_pytest("-k", "test_leaks", "--zeleak-baseline=base.json").status == 0
    missing = run_pytest("--zeleak-baseline=none.json")
    assert (missing.status, "none.json" in missing.err) == (125, True)


def test_a_session_that_traces_nothing_is_idle(lab, run_pytest):
    lab.write("test_suite.py", "def test_nothing(): pass")
    idle = run_pytest("--zeleak")
    assert (idle.status, "idle: nothing was traced" in idle.err) == (24, True)
    assert run_pytest("--zeleak", "--zeleak-allow-idle").status == run_pytest().status == 0


def test_under_zeleak_run_it_starts_nothing(run_pytest):
    outer = [ZELEAK, "run", "--simulate", "--"]
    assert failed(run_pytest("--zeleak", "-k", "test_leaks", before=outer)) == [
        "test_leaks",
        "test_leaks_in_its_fixture",
    ]
    assert "give that command --simulate" in run_pytest("--zeleak", "--zeleak-simulate", before=outer).err


PEAKS = """
import gpu, pytest

@pytest.fixture(scope="module")
def model():
    return gpu.Block(1 << 20)

@pytest.mark.zeleak(max_peak="8 KiB")
def test_within(model):
    for _ in range(5):
        gpu.Block(8192)

@pytest.mark.zeleak(max_peak=8192)
def test_beyond(model):
    gpu.Block(2048)
    first = gpu.Block(4096)
    gpu.Block(8192)
    gpu.Block(1024)

@pytest.mark.zeleak(max_peak="much")
def test_bad_size():
    pass
"""


def test_max_peak_is_about_the_tests_own_memory(lab, run_pytest):
    lab.write("test_suite.py", PEAKS)
    outcome = run_pytest("--zeleak", "--zeleak-simulate")
    assert failed(outcome) == ["test_bad_size", "test_beyond"]
    assert re.search(r"came to own 12 KiB at its peak, and max_peak allows 8 KiB\n"
                     r" +8 KiB  1 host allocation .* test_suite.py:17, .*\n +4 KiB .* test_suite.py:16, .*\n\n",
                     outcome.out), outcome.out
    assert "bad max_peak 'much'" in outcome.out


def test_a_misspelt_marker_is_not_passed_over(lab, run_pytest):
    lab.write("test_suite.py", "import gpu, pytest\n@pytest.mark.zeleak(allow_leak=True)\ndef test_it(): pass")
    assert "the marker takes only" in run_pytest("--zeleak", "--zeleak-simulate").out


def test_a_test_fails_with_the_error_that_it_caused(lab, run_pytest):
    lab.write("test_suite.py", """
import ctypes, gpu

def read_freed():
    address = gpu.Block(8).pointer
    return ctypes.string_at(address, 1)

def test_reads_freed(): read_freed()
def test_is_clean(): gpu.Block(8)
def test_gets_a_wrong_result(): assert read_freed() == b"x"
""")
    outcome = run_pytest("--zeleak", "--zeleak-simulate", env={"ZESIM_CHECK_ACCESSES": 1, "ZELEAK_LOG_LEVEL": "off"})
    assert failed(outcome) == ["test_gets_a_wrong_result", "test_reads_freed"]
    assert outcome.out.count("the test caused 1 error\n\nzeleak: use-after-destroy: the host reads") == 2
