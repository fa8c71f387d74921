"""Each version of CPython, linked in and as a shared library; and interpreters that zeleak does not know."""

import pytest
from harness import TOOLCHAINS, Lab, need
from python_cases import SCRIPT, python_frames, FrameCases

VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]


def prefix_of(name):
    need((TOOLCHAINS / f"python-{name}").exists(), "the interpreters that tools/pythons.sh fetches")
    return TOOLCHAINS / f"python-{name}"


@pytest.fixture(
    scope="module", params=[(version, build) for version in VERSIONS for build in ["static", "shared"]], ids="-".join
)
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


@pytest.mark.parametrize("name, program, words", [
    ("3.15", "python", "3.15.1"), ("3.14t", "python", "a free-threaded 3.14.7"), ("pypy", "pypy3", "PyPy")])
def test_an_unknown_interpreter_gets_native_frames_and_a_note(lab, name, program, words):
    script = "import gpu; gpu.ze.zeMemAllocHost(*gpu.arguments(1))"
    outcome = lab.run(prefix_of(name) / "bin" / program, "-B", "-c", script, env={"PYTHONPATH": SCRIPT.parent})
    leak = outcome.the(kind="memory")
    assert (outcome.status, python_frames(leak), len(leak["stack"]) > 2) == (23, [], True)
    assert [note for note in outcome.report["notes"] if note.endswith(f"this is {words}")]
