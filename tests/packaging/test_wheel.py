"""The wheel of tools/wheel.sh, and pip's own build from a repository, each in a fresh virtual environment."""

import shutil

import pytest
from commands import SOURCE, run

PYTEST = ["pytest==9.2.0", "iniconfig==2.3.1", "packaging==26.4", "pluggy==1.7.0", "Pygments==2.21.1"]
SUITE = "import gpu\ndef test_clean(): gpu.Block(1)\ndef test_leaks(): gpu.ze.zeMemAllocHost(*gpu.arguments(1))\n"


@pytest.fixture(scope="module")
def wheel():
    run(SOURCE / "tools/wheel.sh", "-DZELEAK_WERROR=ON")
    (path,) = SOURCE.glob("build-portable/*.whl")
    return path


def test_auditwheel_accepts_it(wheel):
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    verdict = " ".join(run(SOURCE / ".toolchain/wheel-tools/bin/auditwheel", "show", wheel).split())
    tag = verdict.split('consistent with the following platform tag: "')[1].split('"')[0]
    assert tag.startswith("manylinux_2_") and int(tag.split("_")[2]) <= 28, verdict


@pytest.mark.parametrize("source", ["wheel", "url"])
def test_it_runs_the_main_job(request, tmp_path, source):
    what = request.getfixturevalue(source)
    run("/usr/bin/python3", "-m", "venv", tmp_path / "env")
    run(tmp_path / "env/bin/pip", "install", "--config-settings=cmake.args=-DCMAKE_CXX_FLAGS_RELEASE=-O0", *PYTEST,
        what if source == "wheel" else f"git+{what}")
    shutil.copy(SOURCE / "tests/programs/python/gpu.py", tmp_path)
    (tmp_path / "test_it.py").write_text(SUITE)

    output = run(tmp_path / "env/bin/pytest", "--zeleak", "--zeleak-simulate", "test_it.py", cwd=tmp_path, status=1)
    assert "1 failed, 1 passed" in output and "test_it.py:3" in output
    script = "import test_it; test_it.test_leaks()"
    assert "test_it.py:3" in run(
        tmp_path / "env/bin/zeleak", "run", "--simulate", "env/bin/python", "-c", script, cwd=tmp_path, status=23
    )
    assert (tmp_path / "env/include/zeleak/zeleak.h").exists()
