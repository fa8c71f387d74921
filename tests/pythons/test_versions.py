"""Each version of CPython, linked in and as a shared library; and interpreters that zeleak does not know."""

import pytest
from harness import TOOLCHAINS, WITH_MODULE, Lab, need
from holder_cases import HolderCases
from python_cases import python_frames, FrameCases

VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]


def prefix_of(name):
    need((TOOLCHAINS / f"python-{name}").exists(), "the interpreters that tools/pythons.sh fetches")
    return TOOLCHAINS / f"python-{name}"


# conda-forge's package of 3.15 has no shared library.
BUILDS = [(version, "static") for version in VERSIONS] + [(version, "shared") for version in VERSIONS[:-1]]


@pytest.fixture(scope="module", params=BUILDS, ids="-".join)
def python(request, tmp_path_factory):
    version, build = request.param
    prefix = prefix_of(version)
    if build == "static":
        return prefix / "bin/python"
    lab = Lab(tmp_path_factory.mktemp("shared"))
    source = lab.write(
        "main.c", "int Py_BytesMain(int, char**); int main(int n, char** w) { return Py_BytesMain(n, w); }"
    )
    (lab.dir / "bin").mkdir()
    (lab.dir / "lib").symlink_to(prefix / "lib")
    built = lab.plain(
        "cc", source, f"{prefix}/lib/libpython{version}.so", f"-Wl,-rpath,{prefix}/lib", "-o", "bin/python"
    )
    assert built.status == 0, built.err
    return lab.dir / "bin/python"


class TestFrameCases(FrameCases):
    pass


class TestHolderCases(HolderCases):
    @pytest.fixture(params=VERSIONS)
    def python(self, request):
        return prefix_of(request.param) / "bin/python"


@pytest.mark.parametrize("name, program, words", [
    ("3.14t", "python", "a free-threaded 3.14.7"), ("pypy", "pypy3", "PyPy")])
def test_an_unknown_interpreter_gets_native_frames_and_a_note(lab, name, program, words):
    script = "import gpu; gpu.ze.zeMemAllocHost(*gpu.arguments(1))"
    outcome = lab.run(prefix_of(name) / "bin" / program, "-B", "-c", script, env={"PYTHONPATH": WITH_MODULE})
    leak = outcome.the(kind="memory")
    assert (outcome.status, python_frames(leak), len(leak["stack"]) > 2) == (23, [], True)
    assert "Traceback" not in outcome.err
    assert [note for note in outcome.report["notes"] if note.endswith(f"this is {words}")]
