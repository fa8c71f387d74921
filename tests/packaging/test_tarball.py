"""The tarball of tools/tarball.sh, on a system that has glibc 2.28 and no other library."""

import re
import shutil

import pytest
from commands import SOURCE, run

TOOLCHAINS = SOURCE / ".toolchain"
COMPILER = TOOLCHAINS / "portable/bin/x86_64-conda-linux-gnu-g++"
GLIBC = TOOLCHAINS / "portable/x86_64-conda-linux-gnu/sysroot/lib64"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """That system, with zeleak in /opt, and in /app programs that bring their own loader and C++ library."""
    root = tmp_path_factory.mktemp("old_system")
    run(SOURCE / "tools/tarball.sh", "-DZELEAK_WERROR=ON")
    (tarball,) = SOURCE.glob("build-portable/zeleak-*.tar.gz")
    for folder in "opt", "app", "proc", "tmp", "dev":
        (root / folder).mkdir()
    run("tar", "xf", tarball, "--strip-components=1", "-C", root / "opt")
    shutil.copytree(GLIBC, root / "lib64", ignore=shutil.ignore_patterns("*.a", "*.o", "gconv", "locale"),
                    symlinks=True)
    for name in "libze_loader.so.1", "libstdc++.so.6", "libgcc_s.so.1":
        shutil.copy(TOOLCHAINS / "sycl-2025/lib" / name, root / "app")
    programs = SOURCE / "tests/programs"
    build = [COMPILER, "-std=c++20", "-g", "-isystem", TOOLCHAINS / "newest-headers/usr/include", "-L", root / "app",
             "-Wl,-rpath,/app", "-pthread"]
    run(*build, SOURCE / "examples/leak.cpp", "-o", root / "app/leak", "-l:libze_loader.so.1")
    run(*build, programs / "plugin.cpp", "-shared", "-fPIC", "-o", root / "app/plugin.so", "-l:libze_loader.so.1")
    run(*build, programs / "opener.cpp", programs / "scenario.cpp", "-o", root / "app/opener", "-ldl")
    run(*build, programs / "processes.cpp", programs / "scenario.cpp", "-o", root / "app/forks", "-l:libze_loader.so.1")
    run("objcopy", "--compress-debug-sections=zstd", root / "app/leak")
    return root


def run_in(root, *command, status=0, variables=[]):
    # The dynamic linker outside the root only warns of a preload that it cannot find.
    script = 'for d in proc dev; do mount --rbind /$d "$0/$d"; done; exec env -i "$@"'
    output = run("unshare", "--map-root-user", "--mount", "sh", "-c", script, root, *variables, shutil.which("chroot"),
                 root, *command, status=status)
    return re.sub(r"\AERROR: ld.so: .*\n", "", output)


def test_it_needs_no_later_glibc_and_nothing_of_the_machine_that_built_it(root):
    binaries = [root / "opt/bin/zeleak", *root.glob("opt/lib/*.so*"), *root.glob("opt/lib/zeleak/*.so*")]
    headers = run("objdump", "-p", *binaries)
    assert max(tuple(map(int, version.split("."))) for version in re.findall(r"GLIBC_([\d.]+)", headers)) <= (2, 28)
    assert not re.search("GLIBCXX|CXXABI", headers)
    assert all(path.startswith("$ORIGIN") for paths in re.findall(r"R(?:UN)?PATH +(\S+)", headers)
               for path in paths.split(":"))
    assert (root / "opt/share/doc/zeleak/licences/elfutils").is_dir()


def test_the_system_is_that_old(root):
    assert "version 2.28" in run_in(root, "/lib64/libc.so.6")


@pytest.mark.parametrize("command, words", [
    ("/app/leak", "leak.cpp:6"), ("/app/forks children_leak 3", "leak of 3 command lists"),
    ("/app/opener opens_calls_and_closes local /app/plugin.so leak_in_plugin 3", "leak of 3 command queues"),
    ("/app/opener reopens_the_loader", "leak of 3 contexts"),
])
def test_the_command_traces(root, command, words):
    assert words in run_in(root, "/opt/bin/zeleak", "run", "--simulate", *command.split(), status=23)


def test_the_library_traces(root):
    variables = ["LD_PRELOAD=/opt/lib/libzeleak.so", "ZE_ENABLE_ALT_DRIVERS=/opt/lib/zeleak/libzeleak_sim.so"]
    assert "leak.cpp:6" in run_in(root, "/app/leak", variables=variables)
    assert run_in(root, "/app/opener", "asks_the_linker", variables=variables) == run_in(root, "/app/opener",
                                                                                         "asks_the_linker")


def test_where_the_bundled_loader_cannot_load_it_says_what_to_do(root):
    output = run_in(root, "/opt/bin/zeleak", "run", "--simulate", "/opt/bin/zeleak", "--version", status=24)
    assert "no Level Zero loader is installed; zeleak's own needs libstdc++.so.6, so run `micromamba" in output
