"""The frames of tests/programs/python/script.py, on any interpreter that zeleak knows."""

import pytest
from harness import LIBRARY, SOURCE, marked

SCRIPT = SOURCE / "tests/programs/python/script.py"


def python_frames(finding):
    return [(each["function"], each["file"], each["line"]) for each in finding["stack"] if "language" in each]


def at(function, marker):
    return function, str(SCRIPT), marked(marker)[1]


class FrameCases:
    """A test module runs these by deriving a class, and gives them its own fixtures."""

    @pytest.mark.parametrize("how", ["run", "preloaded"])
    def test_each_form_of_call(self, lab, python, how):
        outcome = getattr(lab, how)(python, "-B", SCRIPT, "forms")
        frames = {
            each["bytes"] // each["count"]: python_frames(each) for each in outcome.findings if each["kind"] == "memory"
        }
        assert frames[1] == [at("inner", "inner"), at("outer", "outer"), at("forms", "forms"), at("<module>", "module")]
        names = {2: "holding_the_gil", 3: "generator", 4: "coroutine", 5: "__init__", 6: "größe_测试"}
        assert {size: frames[size][0] for size in names} == {size: at(name, size) for size, name in names.items()}
        assert [function for function, _, _ in frames[5]] == ["__init__", "forms", "<module>"]
        assert [function for function, _, _ in frames[7][:3]] == ["inner", "outer", "run"]
        shown = [line.split()[-1] for line in outcome.err.splitlines() if line.startswith("    #")]
        assert {place.split(":")[0] for place in shown} == {"script.py"}
        assert outcome.report["notes"] == []

    def test_frames_are_interleaved_with_native_ones(self, lab, python):
        library = lab.library("callback", "int through_c(void (*call)(void)) { call(); return 1; }")
        stack = lab.run(python, "-B", SCRIPT, "calls_c", library).the(kind="memory")["stack"]
        names = [each["function"] for each in stack if "language" in each or each["function"] == "through_c"]
        assert names == ["inner", "called_back", "through_c", "calls_c", "<module>"]
        for frame, outer in zip(stack, stack[1:]):
            assert "language" not in frame or "language" in outer or outer["function"].startswith("_PyEval_EvalFrame")

    def test_names_stay_right_when_addresses_are_reused(self, lab, python):
        outcome = lab.run(python, "-B", SCRIPT, "reused_code")
        found = {each["bytes"]: python_frames(each)[0] for each in outcome.findings if each["kind"] == "memory"}
        assert found == {
            n + 1: [(f"f{n:03}", "same.py", 2), ("same", f"m{n:03}.py", 2), ("same", "same.py", n % 100 + 2)][n // 100]
            for n in range(300)
        }

    @pytest.mark.parametrize("name, sizes", [("workers", [1, 2]), ("killed", [1]), ("unobserved", [1])])
    def test_workers_and_kills(self, lab, python, name, sizes):
        outcome = lab.run(python, "-B", SCRIPT, name)
        found = {each["bytes"]: python_frames(each)[0] for each in outcome.findings if each["kind"] == "memory"}
        assert (outcome.status, found) == (137 if name == "killed" else 23, dict.fromkeys(sizes, at("inner", "inner")))

    def test_daemon_threads_that_allocate_during_the_exit(self, lab, python):
        for _ in range(5):
            outcome = lab.plain(python, "-B", SCRIPT, "daemons", env={"LD_PRELOAD": LIBRARY, "MALLOC_PERTURB_": 165})
            assert outcome.status == 0, outcome.err
