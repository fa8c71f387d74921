import contextlib
import os
import signal

import pytest

pytest.register_assert_rewrite("harness", "holder_cases", "plugin_cases", "python_cases", "transcripts", "sycl_cases",
                               "sycl_keeper_cases", "sycl_misuse_cases")

from abi import stand_in_source  # noqa: E402
from harness import LIBRARY, PROGRAMS, SCENARIOS, TIMEOUT, TOOLCHAINS, Lab, need, new_loader  # noqa: E402


@pytest.fixture
def lab(tmp_path):
    made = Lab(tmp_path)
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.alarm(TIMEOUT)
    yield made
    signal.alarm(0)
    for process in made.started:
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("stand_in")).library("stand_in", stand_in_source())


@pytest.fixture(params=["system loader", "loader 1.33"])
def each_loader(request, lab):
    if request.param == "loader 1.33":
        lab.env |= new_loader()


@pytest.fixture(params=["one driver", "handles with tables"])
def each_kind_of_handle(request, lab, each_loader):
    """With two drivers, a current loader calls through the tables that a current driver puts in its handles."""
    if request.param == "handles with tables":
        if "LD_LIBRARY_PATH" not in lab.env:
            lab.env |= {"ZESIM_DDI_HANDLES": 1}  # which loader 1.8 does not know, and so must not mind
        else:
            lab.env |= lab.two_drivers() | {"ZESIM_DDI_HANDLES": 1}


def pytest_collection_modifyitems(items):
    """What needs another's binaries cannot run with an instrumented library."""
    for item in items:
        if {"sycl", "old_sycl", "stand_in"} & set(item.fixturenames):
            item.add_marker(pytest.mark.unsanitized)


def sycl_program(lab, version, adapter):
    program = PROGRAMS / f"sycl_{version}"
    need(program.exists(), f"SYCL {version}, which tools/test.sh fetches with micromamba")
    lab.env |= {"ONEAPI_DEVICE_SELECTOR": "level_zero:gpu", "SYCL_UR_USE_LEVEL_ZERO_V2": int(adapter == "v2"),
                "LD_LIBRARY_PATH": TOOLCHAINS / f"sycl-{version}/lib"}
    return program


@pytest.fixture(params=["v1", "v2"])
def adapter(request):
    return request.param


@pytest.fixture
def sycl(lab, adapter):
    return sycl_program(lab, 2025, adapter)


@pytest.fixture
def kernel_cache(lab, tmp_path_factory):
    """One for all tests of the run, and all its workers."""
    base = tmp_path_factory.getbasetemp()
    lab.env["XDG_CACHE_HOME"] = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"


@pytest.fixture
def owners(sycl):
    return PROGRAMS / "owners"


@pytest.fixture
def old_sycl(lab):
    return sycl_program(lab, 2024, "v1")


@pytest.fixture
def server(lab):
    """A running program, traced by LD_PRELOAD alone, that does what `tell` says."""
    process = lab.start(SCENARIOS, "server", env={"LD_PRELOAD": LIBRARY})
    assert process.stdout.readline() == "ok\n"
    return process
