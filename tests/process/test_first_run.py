"""What a simulated run finds by itself, and the next step that each dead end names."""

import shutil

import pytest
from harness import BUILD, SCENARIOS, TOOLCHAINS, ZELEAK, need

pytestmark = pytest.mark.unsanitized

SYCL = TOOLCHAINS / "sycl-2025/lib"
OURS = BUILD / "lib/zeleak/loader/libze_loader.so.1"
SYSTEMS = "/usr/lib/x86_64-linux-gnu/libze_loader.so.1"
BLUR = BUILD / "examples/sycl_blur"


@pytest.fixture(autouse=True)
def nothing_set_up(lab):
    need(OURS.exists() and BLUR.exists(), "SYCL 2025 and loader 1.29, which tools/test.sh fetches with micromamba")
    lab.env["ZE_ENABLE_ALT_DRIVERS"] = None


def folder_of(lab, name, *libraries):
    (lab.dir / name).mkdir()
    for library in libraries:
        (lab.dir / name / str(library).rpartition("/")[2]).symlink_to(library)
    return lab.dir / name


def sycl_without(lab, *prefixes):
    return folder_of(lab, "sycl", *(each for each in SYCL.iterdir() if not each.name.startswith(prefixes)))


def choices(outcome):
    return [line.split(",")[0] for line in outcome.err.splitlines() if line.startswith("zeleak: using the loader")]


@pytest.mark.parametrize("before", [[], ["env", "X=1"]])
def test_a_runpath_is_enough(lab, kernel_cache, before):
    outcome = lab.run(*before, BLUR, flags=["--simulate-kernels"])
    assert (outcome.the(type="out-of-bounds")["count"], choices(outcome)) == (24, [])
    assert f"executing kernels with {SYCL.resolve()}/intel-ocl-cpu/libintelocl.so\n" in outcome.err
    assert "executing" not in lab.run(BLUR, flags=["--simulate-kernels", "--log-level=error"]).err


def test_an_old_loader_gives_way_to_the_one_beside_sycl(lab):
    outcome = lab.run(BLUR, flags=["--simulate"], env={"LD_LIBRARY_PATH": folder_of(lab, "old", SYSTEMS)})
    assert (outcome.is_clean(), choices(outcome)) == (True, [f"zeleak: using the loader {SYCL.resolve()}/{OURS.name}"])


@pytest.mark.parametrize("libraries, words", [
    ([SYSTEMS], "is too old for SYCL"),
    ([OURS], "has no libze_tracing_layer.so.1 beside it"),
    ([SYCL / OURS.name, SYCL / "libze_tracing_layer.so.1"], "needs a newer libstdc++.so.6"),
])
def test_and_else_to_ours(lab, libraries, words):
    path = f"{folder_of(lab, 'loader', *libraries)}:{sycl_without(lab, 'libze_', 'libstdc++')}"
    opens = "import ctypes; ctypes.CDLL('libze_loader.so.1'); print(open('/proc/self/maps').read())"
    outcome = lab.run("/usr/bin/python3", "-c", opens, flags=["--simulate"], env={"LD_LIBRARY_PATH": path})
    assert (choices(outcome), words in outcome.err) == (
        [f"zeleak: using the loader {OURS.resolve()}"],
        True,
    ), outcome.err
    assert str(OURS.resolve()) in outcome.out

    real = lab.run("/usr/bin/python3", "-c", opens, env={"LD_LIBRARY_PATH": path})
    (note,) = real.report["notes"]
    assert (str(OURS.resolve()) in real.out, words in note, "use --simulate" in note) == (
        libraries == [OURS], True, True)


def test_a_program_without_sycl_keeps_its_old_loader(lab):
    assert choices(lab.run(SCENARIOS, "clean", flags=["--simulate", "--log-level=info"])) == []
    assert len(choices(lab.run("sh", "-c", f"{SCENARIOS} clean", flags=["--simulate", "--log-level=info"]))) == 1


def test_with_no_loader_that_will_do_it_says_how_to_get_one(lab):
    for name in "bin/zeleak", "lib/libzeleak.so", "lib/zeleak/libzeleak_sim.so":
        (lab.dir / name).parent.mkdir(exist_ok=True)
        shutil.copy(BUILD / name, lab.dir / name)
    outcome = lab.plain(lab.dir / "bin/zeleak", "run", "--simulate", "false",
                        env={"LD_LIBRARY_PATH": sycl_without(lab, "libze_")})
    assert "too old for SYCL; zeleak's own is missing, so run `micromamba create" in outcome.err


def test_the_users_choice_of_device_stands(lab):
    show = ZELEAK, "run", "--simulate", "printenv", "ONEAPI_DEVICE_SELECTOR"
    assert lab.plain(*show).out == "level_zero:gpu\n"
    assert lab.plain(*show, env={"ONEAPI_DEVICE_SELECTOR": "*:*"}).out == "*:*\n"
    assert lab.plain(*show[:2], *show[3:]).out == ""


def test_no_gpu(lab):
    assert "no GPU, use --simulate-kernels" in lab.run(BUILD / "examples/sycl_leak").report["notes"][0]


def test_no_sycl_runtime(lab):
    runtime = lab.library("libsycl", "int queue;", "-Wl,-soname,libsycl.so.8")
    outcome = lab.run(lab.example("app", "-Wl,--no-as-needed", runtime), flags=["--simulate-kernels"])
    assert (outcome.status, "put the folder of libsycl.so on" in outcome.report["notes"][0]) == (127, True)


def test_no_cpu_runtime(lab):
    outcome = lab.plain(ZELEAK, "run", "--simulate-kernels", "true", env={"OCL_ICD_VENDORS": lab.dir})
    assert (outcome.status, "`pip install intel-opencl-rt`" in outcome.err) == (125, True)


def test_no_debug_info(lab):
    advice = "has no debug info; build it with -g"
    assert f"note: {lab.dir}/bare {advice}" in lab.run(lab.example("bare"), flags=["--simulate"]).err
    assert advice not in lab.run(lab.example("whole", "-g"), flags=["--simulate"]).err


@pytest.mark.parametrize("words, advice", [
    ("", "Usage: zeleak COMMAND"), ("./app -x", "did you mean: zeleak run -- ./app -x\n"),
    ("true", "did you mean: zeleak run -- true\n"), ("--simulate ./app", "did you mean: zeleak run --simulate ./app\n"),
    ("rnu ./app", 'did you mean "run"?'), ("reprot x", 'did you mean "report"?'), ("frobnicate", '"frobnicate"\n'),
    ("run --simulate-kernel ./app", "did you mean --simulate-kernels?"),
    ("run --supressions=x ./app", "did you mean --suppressions?"), ("run --base x ./app", "did you mean --baseline?"),
    ("run --frobnicate ./app", "see zeleak run --help"),
])
def test_a_mistyped_command(lab, words, advice):
    outcome = lab.plain(ZELEAK, *words.split())
    assert (outcome.status, outcome.out, advice in outcome.err) == (125, "", True), outcome.err
