"""The verdicts of `pytest --zeleak` on state, fixtures and baselines. A test module runs these by deriving a class."""

import re

import pytest
from harness import PYTHON, WITH_MODULE, ZELEAK, load_report

STATE = """
import gpu, pytest

CACHE = {}

@pytest.fixture(scope="module")
def state():
    return {"weights": gpu.Array(64), "unknown": gpu.Block(64)}

def test_replaces(state):
    state["weights"], state["unknown"] = gpu.Array(64), gpu.Block(64)

def test_replaces_with_a_larger_one(state):
    state["weights"] = gpu.Array(128)

def test_loses_one_and_frees_another(state):
    del state["weights"]
    gpu.lose(gpu.Array(1))

def test_fails():
    block = gpu.Array(4096)
    assert block is None

def test_stores_after_a_failure():
    CACHE["first"] = gpu.Array(8)

def test_cleans_up_by_a_fixture(monkeypatch):
    monkeypatch.setitem(CACHE, "patched", gpu.Array(8))

def test_stores_as_the_fixture_ends(state):
    CACHE["last"] = gpu.Array(8)
"""

FIXTURES = """
import gpu, pytest

KEPT = []

class TestLeaky:
    @pytest.fixture(scope="class")
    def model(self):
        KEPT.append(gpu.Array(32))

    def test_first(self, model): pass
    def test_last(self, model): pass

class TestClean:
    @pytest.fixture(scope="class", params=[1, 2])
    def model(self):
        array = gpu.Array(16)
        yield array

    def test_passes(self, model): pass
    def test_fails(self, model): assert not model

class TestXunit:
    @classmethod
    def setup_class(cls):
        cls.array = gpu.Array(8)

    def test_it(self): pass
"""


def starter_of_pytest(lab, python=PYTHON):
    lab.env |= {"PYTHONPATH": WITH_MODULE, "PYTHONDONTWRITEBYTECODE": 1, "PYTEST_PLUGINS": "zeleak.pytest_plugin",
                "PATH": f"{ZELEAK.parent}:{lab.env['PATH']}"}
    return lambda *words, before=[], **options: lab.plain(
        *before, python, "-m", "pytest", "-p", "no:cacheprovider", *words, **options)


def failed(outcome, how="FAILED|ERROR"):
    return sorted(re.findall(rf"^(?:{how}) \S*::(\w+)", outcome.out, re.M))


class PluginCases:
    @pytest.fixture
    def judge(self, lab, run_pytest):
        def with_suite(suite, *words, **options):
            lab.write("test_suite.py", suite)
            return run_pytest("--zeleak", "--zeleak-simulate", *words, **options)

        return with_suite

    def test_replacing_state_is_no_leak_and_adding_to_it_is(self, judge):
        outcome = judge(STATE)
        assert failed(outcome, "FAILED") == [
            "test_fails", "test_loses_one_and_frees_another", "test_replaces_with_a_larger_one",
            "test_stores_after_a_failure", "test_stores_as_the_fixture_ends"], outcome.out
        assert "5 failed, 2 passed in" in outcome.out
        for words in ["held by fixture state['weights']", "held by test_suite.CACHE['first']", "has lost one"]:
            assert words in outcome.out

    def test_a_baseline_knows_what_python_frees_at_exit(self, lab, judge):
        words = "-k", "not test_fails"
        assert judge(STATE, *words, env={"ZELEAK_JSON": "base.json", "ZELEAK_GEN_SUPPRESSIONS": "rules"}).status == 1
        assert "test_suite.CACHE['last']" in [
            each.get("held_by") for each in load_report(lab.dir / "base.json")["findings"]
        ]
        for _ in range(2):  # a run under a baseline writes one that is as good
            outcome = judge(STATE, *words, "--zeleak-baseline=base.json", env={"ZELEAK_JSON": "base.json"})
            assert (outcome.status, "gone since" in outcome.err) == (0, False), outcome.out + outcome.err
        assert judge(STATE, *words, "--zeleak-suppressions=rules").status == 0
        more = STATE + "def test_new(): CACHE[1] = gpu.Array(1 << 20)"
        assert failed(judge(more, *words, "--zeleak-baseline=base.json")) == ["test_new"]

    @pytest.mark.parametrize("words", [[], ["-n1"]])
    def test_a_wider_fixture_that_leaks_is_an_error_at_its_teardown(self, judge, words):
        outcome = judge(FIXTURES, *words)
        assert (failed(outcome, "ERROR"), "2 failed, 5 passed," in outcome.out) == (["test_last"], True), outcome.out
        assert "ERROR at teardown of TestLeaky.test_last" in outcome.out
        assert re.search(
            r"after the fixture model, 1 object was left live(.|\n)*held by test_suite.KEPT\[0\]", outcome.out
        )

    def test_junit_has_each_test_once_with_its_verdict(self, lab, judge):
        judge(STATE, "--junit-xml=results.xml")
        assert 'errors="0" failures="5" skipped="0" tests="7"' in (lab.dir / "results.xml").read_text()
