"""zeleak as users get it: from a clone, a package or FetchContent, with no build tree left to lean on."""

import re
import shutil
from pathlib import Path

import pytest
from commands import SOURCE, run

QUICK = ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_CXX_FLAGS=-O0"]
INSTALLED = ["bin/zeleak", "lib/libzeleak.so", "lib/zeleak/libzeleak_sim.so", "lib/zeleak/libzeleak_system_calls.so",
             "include/zeleak/zeleak.h",
             "include/zeleak/gtest.hpp", "lib/cmake/zeleak/zeleakConfig.cmake", "share/man/man1/zeleak.1",
             "share/bash-completion/completions/zeleak", "share/zeleak/report.schema.json",
             "lib/zeleak/loader/libze_loader.so.1", "share/doc/zeleak/licences/level-zero/copyright"]


def build(source, directory, *options):
    run("cmake", "-S", source, "-B", directory, *QUICK, *options)
    run("cmake", "--build", directory)


@pytest.fixture(scope="module")
def prefixes(place, url):
    clone = place / "clone"
    run("git", "clone", url, clone)
    build(clone, clone / "build", "-DBUILD_TESTING=OFF", f"-DZELEAK_LOADER={SOURCE}/.toolchain/loader")
    run("cmake", "--install", clone / "build", "--prefix", place / "installed")
    run("cpack", "-B", place, cwd=clone / "build")
    shutil.rmtree(clone)
    shutil.rmtree(place / "_CPack_Packages")

    (deb,), (tarball,) = place.glob("*.deb"), place.glob("*.tar.gz")
    run("dpkg-deb", "--extract", deb, place / "deb")
    for folder in "tarball", "with a space":
        (place / folder).mkdir()
        run("tar", "xf", tarball, "--strip-components=1", "-C", place / folder)
    return {"clone": place / "installed", "deb": place / "deb/usr", "tarball": place / "tarball",
            "space": place / "with a space"}


@pytest.fixture(scope="module")
def leak(place):
    run("c++", "-g", SOURCE / "examples/leak.cpp", "-o", place / "leak", "-lze_loader")
    return place / "leak"


@pytest.mark.parametrize("how", ["clone", "deb", "tarball", "space"])
def test_the_command_traces(prefixes, leak, how):
    prefix = prefixes[how]
    assert [name for name in INSTALLED if not list(prefix.glob(name + "*"))] == []
    assert "leak.cpp:6" in run(prefix / "bin/zeleak", "run", "--simulate", leak, status=23)


@pytest.mark.parametrize("how", ["clone", "deb", "tarball"])
def test_the_library_traces(prefixes, leak, how):
    libraries = prefixes[how] / "lib"
    variables = {"LD_PRELOAD": libraries / "libzeleak.so",
                 "ZE_ENABLE_ALT_DRIVERS": libraries / "zeleak/libzeleak_sim.so"}
    assert "leak.cpp:6" in run(leak, env=variables)


def test_the_deb_depends_on_what_its_binaries_need(place, prefixes):
    (deb,) = place.glob("*.deb")
    depends = {entry.split()[0] for entry in run("dpkg-deb", "--field", deb, "Depends").split(",")}
    binaries = [prefixes["deb"] / name for name in INSTALLED[:3]]
    needed = set(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", *binaries)))
    assert "libdw.so.1" in needed
    for library in needed:
        assert depends & set(re.findall(r"^[^:]+", run("dpkg", "--search", f"*/{library}"), re.M)), library
    assert "Inst zeleak" in run("apt-get", "install", "--simulate", deb)


@pytest.mark.parametrize("how", ["find_package", "FetchContent"])
def test_another_project_gates_its_tests(prefixes, url, tmp_path, how):
    source = f"-DCMAKE_PREFIX_PATH={prefixes['space']}" if how == "find_package" else f"-DZELEAK_URL={url}"
    build(Path(__file__).parent / "consumer", tmp_path, source)
    results = re.findall(r"Test +#\d+: (\w+) \.+[ *]+(\w+)", run("ctest", cwd=tmp_path, status=8))
    assert results == [("clean", "Passed"), ("leaks", "Failed"), ("suppressed", "Passed"), ("idle", "Failed")]
