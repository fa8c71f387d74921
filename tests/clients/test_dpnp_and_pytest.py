"""Python's lines and the pytest plugin, with the real dpctl and dpnp."""

import re
import shutil
import signal

import pytest
from harness import LIBRARY, SOURCE, TIMEOUT, WITH_MODULE, load_report, tell
from plugin_cases import failed, starter_of_pytest

# Its tests that do leak, with the kind of object that shows it.
DPCTLS_LEAKS = {
    "test_suai_invalid_suai": "command_list",
    "test_memory_construction_from_other_memory_objects": "memory",
}
# These leak too: dpctl never destroys a module that it builds from SPIR-V.
BUILD_MODULES = [
    "test_create_program_from_spirv_l0",
    "test_submit_local_accessor_arg",
    "test_submit_raw_kernel_arg_buffer",
    "test_submit_raw_kernel_arg_pointer",
    "test_submit_work_group_memory",
]
DPNP_TESTS = [f"dpnp.tests.test_{name}" for name in [
    "indexing", "random_state", "linalg::TestDet", "linalg::TestInv", "random::TestDistributionsGumbel",
    "random::TestDistributionsPoisson", "random::TestDistributionsRayleigh", "random::TestDistributionsWeibull"]]
# Each data type has kernels of its own, and compiling them is what takes the time.
DPNP_CHOICE = "not (int8 or int16 or uint or int32 or complex or float64 or float16 or _tri or Diagonal)"
# oneMKL's getrf leaks when it throws for a singular matrix, and dpnp's gumbel leaks an event if its scale is 0.
DPNPS_LEAKS = {"test_det_singular_matrix", "test_det_singular_matrix_3D", "test_inv_singular_matrix",
               "test_extreme_value"}
SHUFFLE = """
import os, random
def pytest_collection_modifyitems(items):
    random.Random(os.environ["SEED"]).shuffle(items)
"""


@pytest.fixture
def run_pytest(lab, dpnp_python):
    start = starter_of_pytest(lab, dpnp_python)
    return lambda *words, **options: start("--zeleak", *words, **options)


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


@pytest.mark.parametrize("seed", range(4))
def test_the_one_leaking_test_fails_in_any_order(lab, run_pytest, adapter, seed):
    shutil.copy(SOURCE / "tests/clients/dpnp_suite.py", lab.dir / "test_suite.py")
    lab.write("conftest.py", SHUFFLE)
    outcome = run_pytest("--zeleak-simulate", env={"SEED": f"{adapter}{seed}"})
    assert re.findall(r"^FAILED \S+::(\w+)", outcome.out, re.M) == ["test_keeps_an_array"], outcome.out
    assert "1 failed, 7 passed" in outcome.out and "test_suite.py:29" in outcome.out
    assert "held by test_suite.KEPT[0]\n" in outcome.out


def passed(outcome):
    return int(re.search(r"(\d+) passed", outcome.out)[1])


@pytest.mark.parametrize("adapter", ["v1"])
def test_dpctls_own_tests(run_pytest):
    outcome = run_pytest("--zeleak-simulate-kernels", "-k", "not cython_api and not test_headers", "--pyargs",
                         "dpctl.tests")
    assert failed(outcome) == sorted([*DPCTLS_LEAKS, *BUILD_MODULES]), outcome.out
    assert passed(outcome) >= 1500


@pytest.mark.parametrize("adapter", ["v1"])
def test_dpnps_own_tests(lab, run_pytest):
    signal.alarm(4 * TIMEOUT)
    outcome = run_pytest("--zeleak-simulate-kernels", "--pyargs", *DPNP_TESTS, "-k", DPNP_CHOICE,
                         env={"ZELEAK_JSON": "report.json"})
    assert (set(failed(outcome)), passed(outcome) >= 500) == (DPNPS_LEAKS, True), outcome.out
    # What each of those left was still live when the process ended.
    assert [each["labels"] for each in load_report(lab.dir / "report.json")["findings"] if "detail" in each] == []


KEEPERS = {
    "sleeping daemon": "threading.Thread(target=lambda: threading.Event().wait(), daemon=True).start()",
    "daemon that made calls": """
def work():
    own = dpnp.ones(3, dtype="f4")
    ready.set()
    threading.Event().wait()
ready = threading.Event()
threading.Thread(target=work, daemon=True).start()
ready.wait()""",
    "frozen": "kept.append(kept); gc.freeze()",
    "array of objects": "table = numpy.empty(2, dtype=object); table[0] = kept; table[1] = table",
}


@pytest.mark.parametrize("keeper", KEEPERS)
def test_at_exit_only_the_lost_array_is_a_leak(lab, dpnp_python, keeper):
    script = f"""
import ctypes, dpctl, dpnp, gc, numpy, sys, threading
queue = dpctl.SyclQueue()
blocks = [dpctl.memory.MemoryUSMDevice(8, queue=queue) for _ in range(2)]
event = queue.memcpy_async(*blocks, 8)
event.wait()
kept = [dpnp.ones(100, dtype="f4"), queue, event, dpctl.SyclContext(queue.sycl_device)]
{KEEPERS[keeper]}
if sys.argv[1:]:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(dpnp.zeros(64, dtype="f4")))
"""
    lab.env["PYTHONPATH"] = WITH_MODULE
    clean = lab.run(dpnp_python, lab.write("app.py", script))
    assert (clean.status, clean.open, clean.report["notes"]) == (0, [], []), clean.err
    holders = {each.get("held_by"): each["kind"] for each in clean.findings}
    assert (holders["app.kept[0]"], holders["app.event"]) == ("sycl_usm", "sycl_event")
    assert [(each["kind"], each["bytes"]) for each in lab.run(dpnp_python, "app.py", 1).open] == [("sycl_usm", 256)]


def test_without_the_module_a_bounded_rule_applies(lab, dpnp_python):
    script = f"""
import dpctl.memory, dpnp, sys, threading
kept = [dpctl.memory.MemoryUSMDevice(8) for _ in range(int(sys.argv[1]))]
{KEEPERS["daemon that made calls"]}"""
    few, many = (lab.run(dpnp_python, "-c", script, count) for count in [2, 50])
    assert (few.status, many.status, "this Python does not have zeleak's module" in few.err) == (0, 23, True)
    assert lab.run(dpnp_python, "-c", "import dpnp; dpnp.ones(3)").report["notes"] == []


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
