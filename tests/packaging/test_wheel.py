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


def test_auditwheel_accepts_it(wheel, tmp_path):
    """But for the bundled loader, which zeleak uses only where it can be loaded."""
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    tools = SOURCE / ".toolchain/wheel-tools/bin"
    run(tools / "wheel", "unpack", "-d", tmp_path, wheel)
    (loader,) = tmp_path.glob("*/*.data/data/lib/zeleak/loader")
    shutil.rmtree(loader)
    run(tools / "wheel", "pack", "-d", tmp_path, *tmp_path.iterdir())
    verdict = " ".join(run(tools / "auditwheel", "show", tmp_path / wheel.name).split())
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


def test_a_first_run_from_scratch(wheel, tmp_path):
    """The system has Debian's old loader, and PyPI has none. dpnp brings SYCL and the CPU runtime."""
    environment = tmp_path / "env"
    run("/usr/bin/python3", "-m", "venv", environment)
    pins = run(SOURCE / ".toolchain/dpnp/bin/pip", "freeze")
    (tmp_path / "pins").write_text(pins)
    run(environment / "bin/pip", "install", "-q", "--no-compile", "-c", tmp_path / "pins", wheel, "dpnp")
    zeleak = [
        "env",
        "-i",
        f"PATH={environment}/bin:/usr/bin",
        f"HOME={tmp_path}",
        "zeleak",
        "run",
        "--simulate-kernels",
        "--",
    ]

    (tmp_path / "job.py").write_text("""import ctypes, dpnp, gc
kept = [dpnp.arange(10) * 2]
kept.append(kept)
gc.freeze()
ctypes.pythonapi.Py_IncRef(ctypes.py_object(dpnp.ones(10)))
print("sum", kept[0].sum())
""")
    output = run(*zeleak, "python", "job.py", cwd=tmp_path, status=23)
    for words in "sum 90", "job.py:5", "zeleak: 1 leak (1 object", f"using the loader {environment}/lib/zeleak/loader/":
        assert words in output

    # A SYCL runtime with no loader beside it.
    (tmp_path / "sycl").mkdir()
    for library in (SOURCE / ".toolchain/sycl-2025/lib").iterdir():
        if not library.name.startswith("libze_"):
            (tmp_path / "sycl" / library.name).symlink_to(library)
    compiler = SOURCE / ".toolchain/sycl-2025"
    run(compiler / "bin/icpx", "-fsycl", "-g", "-O1", SOURCE / "examples/sycl_blur.cpp", "-o", tmp_path / "blur",
        f"-L{compiler}/lib", f"-Wl,-rpath,{tmp_path}/sycl", env={"PATH": f"{compiler}/bin:/usr/bin"})
    output = run(*zeleak, tmp_path / "blur", status=23)
    assert "sycl_blur.cpp:4\n        4 | void scale(" in output and "zeleak/loader/libze_loader.so.1, since" in output
    shutil.rmtree(environment)  # it is gigabytes
