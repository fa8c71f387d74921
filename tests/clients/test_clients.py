"""Intel's libraries, as their makers ship them, on the simulator. `lab.run` holds each report against its count."""

import re
import signal
from xml.etree import ElementTree

import pytest
from harness import SOURCE, TIMEOUT, TOOLCHAINS, cpu_runtime, need

HERE = SOURCE / "tests/clients"
COMPILER = TOOLCHAINS / "sycl-2025"
LIBRARIES = TOOLCHAINS / "libraries-2025"
KERNELS = ["--simulate-kernels"]
DPNP_TESTS = [f"dpnp.tests.test_{name}" for name in ["indexing", "random_state", "search", "sum"]]
# Each data type has kernels of its own, and compiling them is what takes the time.
DPNP_CHOICE = "not (int8 or int16 or uint or int32 or complex or float64 or float16)"


@pytest.fixture
def build(lab):
    need(LIBRARIES.exists(), "Intel's libraries, which tools/clients.sh fetches")
    lab.env |= cpu_runtime() | {"LD_LIBRARY_PATH": f"{COMPILER}/lib:{LIBRARIES}/lib",
                                "ONEAPI_DEVICE_SELECTOR": "level_zero:gpu"}

    def with_icpx(source, *flags):
        return lab.icpx(
            "client", source, "-isystem", LIBRARIES / "include", f"-L{COMPILER}/lib", f"-L{LIBRARIES}/lib", *flags
        )

    return with_icpx


def lacks_nothing(outcome):
    return [note for note in outcome.report["notes"] if "lacks" in note] == []


def test_onemkl(lab, build, adapter):
    gemm = build(HERE / "sycl_gemm.cpp", "-fsycl", "-l:libmkl_sycl_blas.so.5",
                 *(f"-l:libmkl_{name}.so.2" for name in ["intel_lp64", "sequential", "core"]))
    lab.env["SYCL_UR_USE_LEVEL_ZERO_V2"] = int(adapter == "v2")
    outcome = lab.run(gemm, flags=KERNELS)
    assert (outcome.is_clean(), outcome.out, lacks_nothing(outcome)) == (True, "right\n", True)
    idle = lab.run(gemm)
    assert (idle.status, idle.out, idle.findings) == (1, "wrong\n", [])


def test_openmp(lab, build):
    offload = build(HERE / "offload.cpp", "-fiopenmp", "-fopenmp-targets=spir64")
    outcome = lab.run(offload, flags=KERNELS, env={"OMP_TARGET_OFFLOAD": "MANDATORY"})
    assert (outcome.status, outcome.out, lacks_nothing(outcome)) == (0, f"{sum(range(10000))} {9999 ** 2}\n", True)
    assert outcome.report["processes"][0]["calls"]["zeKernelCreate"] >= 1
    # Its runtime destroys the context first.
    assert {(kind, what) for kind, what, _ in outcome.summary} == {("parent-destroyed-first", "command_list")}


def test_intels_device_sanitizer(lab, build, adapter):
    program = build(HERE / "sycl_sanitized.cpp", "-fsycl", "-Xarch_device", "-fsanitize=address")
    lab.env["SYCL_UR_USE_LEVEL_ZERO_V2"] = int(adapter == "v2")
    outcome = lab.run(program, flags=KERNELS)
    assert (outcome.status, outcome.out, "LEAK" in outcome.err) == (0, "012", False), outcome.err
    assert lab.run(program, flags=[*KERNELS, "--default-suppressions=off"]).status == 23
    forgetful = lab.run(program, "forget", flags=KERNELS)
    assert [(each["kind"], each["count"]) for each in forgetful.leaks] == [("sycl_usm", 3)]


def test_intel_mpi(lab, build):
    ranks = lab.dir / "ranks"
    built = lab.plain("c++", "-std=c++20", "-g", SOURCE / "tests/programs/ranks.cpp", "-isystem", LIBRARIES / "include",
                      f"-L{LIBRARIES}/lib", "-lmpi", "-lze_loader", "-o", ranks)
    assert built.status == 0, built.err
    lab.env |= {"I_MPI_OFFLOAD": 1, "I_MPI_FABRICS": "shm", "I_MPI_ROOT": LIBRARIES,
                "PATH": f"{LIBRARIES}/bin:{lab.env['PATH']}"}
    outcome = lab.run("mpiexec.hydra", "-launcher", "fork", "-hosts", "localhost", "-n", 2, ranks)
    assert outcome.summary == [("leak", "command_list", 1), ("leak", "command_queue", 2)]
    assert lacks_nothing(outcome)
    for process in outcome.report["processes"]:
        assert process["calls"]["zeContextCreate"] > 1, "one is the program's, and the others are the library's"


def test_dpnp(lab, dpnp_python):
    cases = ["arithmetic", "sum", "sin", "sort", "matmul", "gemv", "batched_inv", "rayleigh", "chisquare"]
    outcome = lab.run(dpnp_python, HERE / "arrays.py", *cases, flags=KERNELS)
    assert (re.findall(r"passed (\w+)", outcome.out), lacks_nothing(outcome)) == (cases, True), outcome.err
    assert (outcome.status, "LEAK" in outcome.err) == (0, False)


@pytest.mark.parametrize("name", ["queue", "block", "array", "threads", "fork", "spawn", "forkserver"])
def test_a_correct_script_passes(lab, dpnp_python, name):
    # A worker may be killed between our record and the driver's count.
    outcome = lab.run(dpnp_python, HERE / "scripts.py", name, exact=name in ["queue", "block", "array", "threads"])
    assert (outcome.status, outcome.out, "LEAK" in outcome.err) == (0, f"ran {name}\n", False), outcome.err
    assert lab.zeleak("report", lab.keep_report("stored.json")).status == 0


def test_a_lost_block_fails(lab, dpnp_python):
    outcome = lab.run(dpnp_python, HERE / "scripts.py", "lost")
    lost = outcome.the(suppressed=False, indirect=False)
    assert (outcome.status, lost["kind"], lost["count"], lost["bytes"]) == (23, "sycl_usm", 1, 256)
    assert lab.run(dpnp_python, HERE / "scripts.py", "queue", flags=["--default-suppressions=off"]).status == 23


def results_of(lab, launch, python, *words, **options):
    """The outcome of a run of pytest, and that of each test."""
    outcome = launch(
        python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--junit-xml=results.xml", *words, **options
    )
    cases = ElementTree.parse(lab.dir / "results.xml").iter("testcase")
    found = {(case.get("classname"), case.get("name")): [part.tag for part in case] for case in cases}
    (lab.dir / "results.xml").unlink()
    return outcome, found


@pytest.mark.parametrize("adapter", ["v2"])  # on v1 they run under the plugin
def test_dpnps_own_tests(lab, dpnp_python):
    """They compare their results with NumPy's. The indexing tests reach a built-in rule."""
    signal.alarm(4 * TIMEOUT)
    outcome, found = results_of(lab, lab.run, dpnp_python, "--pyargs", *DPNP_TESTS, "-k", DPNP_CHOICE, flags=KERNELS)
    assert (outcome.status, [each for each in outcome.findings if not each["suppressed"]]) == (0, []), outcome.err
    assert list(found.values()).count([]) >= 1000
    launches = outcome.report["processes"][0]["launches"]
    assert (launches["checked"] > 1000, launches["unchecked"]) == (True, 0)


def test_onemkls_fft_fails_with_its_cause(lab, dpnp_python):
    outcome = lab.run(dpnp_python, "-c", "import dpnp; dpnp.fft.fft(dpnp.ones(8))", flags=KERNELS)
    assert (outcome.status, "note: oneMKL's FFT cannot run on the simulator" in outcome.err) == (1, True)


def test_a_dpnp_kernel_is_named_with_the_scripts_line(lab, dpnp_python):
    outcome = lab.run(dpnp_python, HERE / "scripts.py", "overstated", flags=KERNELS)
    finding = outcome.the(type="out-of-bounds")
    kernel, *launch = finding["stack"]
    assert (kernel["language"], kernel["function"].startswith("oneapi::mkl::vm::")) == ("kernel", True)
    assert [each["function"] for each in launch if each["file"].endswith("scripts.py")][0] == "overstated"


def test_dpnp_with_two_queues(lab, dpnp_python):
    assert lab.run(dpnp_python, HERE / "scripts.py", "two_queues", flags=KERNELS).status == 0
    for _ in range(3):
        finding = lab.run(dpnp_python, HERE / "scripts.py", "unordered", flags=KERNELS).the(type="missing-wait")
        later, earlier = ([each["line"] for each in finding[stack] if each["function"] == "two_queues"]
                          for stack in ["stack", "submitted_stack"])
        assert (later[0] - earlier[0], finding["access"]["earlier"]["write"]) == (3, True)


def test_dpctls_own_tests(lab, dpnp_python):
    """All but those that compile an extension. Those for other backends skip themselves."""
    words = "-k", "not cython_api and not test_headers", "--pyargs", "dpctl.tests"
    untraced, expected = results_of(lab, lab.plain, dpnp_python, *words, env={"ZESIM_KERNELS": 1})
    traced, found = results_of(lab, lab.run, dpnp_python, *words, flags=KERNELS)
    assert untraced.status == 0, untraced.out
    assert found == expected
    assert list(found.values()).count([]) >= 1500
    assert lacks_nothing(traced)
    assert {finding["type"] for finding in traced.findings} <= {"leak"}
