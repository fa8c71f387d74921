"""Python's lines and the pytest plugin, with the real dpctl and dpnp."""

import re
import shutil

import pytest
from harness import LIBRARY, SOURCE, ZELEAK, tell

# Its tests that do leak, with the kind of object that shows it.
DPCTLS_LEAKS = {
    "test_suai_invalid_suai": "command_list",
    "test_memory_construction_from_other_memory_objects": "memory",
}
SHUFFLE = """
import os, random
def pytest_collection_modifyitems(items):
    random.Random(os.environ["SEED"]).shuffle(items)
"""


@pytest.fixture
def run_pytest(lab, dpnp_python):
    lab.env |= {"PYTHONPATH": SOURCE / "python", "PYTHONDONTWRITEBYTECODE": 1, "PYTEST_PLUGINS": "zeleak.pytest_plugin",
                "PATH": f"{ZELEAK.parent}:{lab.env['PATH']}"}
    return lambda *words, **options: lab.plain(
        dpnp_python, "-m", "pytest", "-p", "no:cacheprovider", "--zeleak", *words, **options
    )


def test_a_kept_array_is_blamed_on_the_scripts_line(lab, dpnp_python):
    script = lab.write(
        "app.py",
        "import dpnp, sys\nkept = []\nfor _ in sys.stdin:\n"
        "    kept.append(dpnp.zeros(1 << 20, dtype='f4'))\n    print('ok', flush=True)\n",
    )
    server = lab.start(dpnp_python, script, env={"LD_PRELOAD": LIBRARY})
    for _ in range(3):
        tell(server, "")
    text = lab.zeleak("report", "--pid", server.pid).err
    assert re.search(r"leak of 3 SYCL allocations, 12 MiB .*\n +\.\.\. .*\n +#\d+ +<module> +app.py:4\n", text), text


@pytest.mark.parametrize("seed", range(10))
def test_the_one_leaking_test_fails_in_any_order(lab, run_pytest, adapter, seed):
    shutil.copy(SOURCE / "tests/clients/dpnp_suite.py", lab.dir / "test_suite.py")
    lab.write("conftest.py", SHUFFLE)
    outcome = run_pytest("--zeleak-simulate", env={"SEED": f"{adapter}{seed}"})
    assert re.findall(r"^FAILED \S+::(\w+)", outcome.out, re.M) == ["test_keeps_an_array"], outcome.out
    assert "1 failed, 7 passed" in outcome.out and "test_suite.py:29" in outcome.out


def test_dpctls_own_usm_tests(run_pytest):
    outcome = run_pytest("--zeleak-simulate-kernels", "--pyargs", "dpctl.tests.test_sycl_usm")
    assert re.findall(r"^FAILED \S*::(\w+)", outcome.out, re.M) == list(DPCTLS_LEAKS), outcome.out
    assert int(re.search(r"(\d+) passed", outcome.out)[1]) >= 40


@pytest.mark.parametrize("test", DPCTLS_LEAKS)
def test_the_driver_confirms_dpctls_leaks(lab, dpnp_python, test):
    """Untraced and with no pools, and so by the simulator's count alone."""
    def left_after(times):
        script = f"from dpctl.tests import test_sycl_usm as tests\nfor _ in range({times}): tests.{test}()"
        process = lab.start(
            dpnp_python,
            "-c",
            script,
            env={"SYCL_UR_USE_LEVEL_ZERO_V2": int(kind != "memory"), "UR_L0_DISABLE_USM_ALLOCATOR": 1},
        )
        assert process.communicate()[1] == ""
        return lab.truth(process.pid)[kind]

    kind = DPCTLS_LEAKS[test]
    assert left_after(11) >= left_after(1) + 10
