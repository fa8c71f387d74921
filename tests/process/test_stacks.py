"""Names and lines, from the binaries that people really have."""

import re
import shutil

from harness import BUILD, OPENER, PROGRAMS, SCENARIOS, ZELEAK, is_at, marked


def places(stack):
    return [(frame["file"].rsplit("/")[-1], frame["line"]) for frame in stack]


def test_inlined_frames_and_templates(lab):
    stack = lab.run(SCENARIOS, "leak_in_every_shape").the(kind="command_queue")["stack"]
    assert places(stack[1:4]) == [marked("inlined"), marked("template"), marked("shapes")]
    assert [frame["function"] for frame in stack[1:3]] == ["shapes::inlined(Gpu const&)",
                                                           "shapes::Box<int>::fill(Gpu const&)"]


def test_a_function_that_left_by_a_tail_call_is_still_blamed(lab):
    assert is_at(lab.run(SCENARIOS, "leak_in_every_shape").the(kind="command_list")["stack"][:1], "tail_call")


def test_num_callers(lab):
    def stack(callers):
        return lab.run(SCENARIOS, "leak", flags=["--num-callers", callers]).the(type="leak")["stack"]

    assert stack(0) == []
    assert places(stack(1)) == [marked("leak")]
    assert stack(64)[-1]["function"] == "_start"


def test_stripped_binary_gives_offsets_that_addr2line_resolves(lab):
    lab.plain("strip", "-o", "stripped", SCENARIOS)
    outcome = lab.run("./stripped", "leak")
    frame = outcome.the(type="leak")["stack"][0]
    assert (frame["function"], frame["module"]) == ("", str(lab.dir / "stripped"))
    assert f"stripped+{frame['offset']:#x}" in outcome.err
    assert "%s:%d" % marked("leak") in lab.plain("addr2line", "-e", SCENARIOS, hex(frame["offset"])).out


def test_separate_debug_file_by_build_id(lab):
    build_id = re.search(r"Build ID: (\w+)", lab.plain("readelf", "-n", SCENARIOS).out)[1]
    directory = lab.dir / "debug/.build-id" / build_id[:2]
    directory.mkdir(parents=True)
    lab.plain("objcopy", "--only-keep-debug", SCENARIOS, directory / f"{build_id[2:]}.debug")
    lab.plain("strip", "-o", "stripped", SCENARIOS)
    assert is_at(lab.run("./stripped", "leak", flags=["--debug-dir=debug"]).the(type="leak")["stack"], "leak")


def test_a_binary_that_was_rebuilt_since_gives_no_wrong_names(lab):
    shutil.copy(SCENARIOS, lab.dir / "app")
    lab.plain(ZELEAK, "run", "--ledger-dir=kept", "./app", "leak")
    shutil.copy(OPENER, lab.dir / "app")
    outcome = lab.zeleak("report", "kept")
    assert outcome.the(type="leak")["stack"][0]["function"] == ""
    assert "has changed since it was traced" in outcome.err


# sanitizers#89
def test_a_library_that_was_closed_keeps_its_names(lab):
    shutil.copy(PROGRAMS / "libplugin.so", lab.dir)
    outcome = lab.preloaded(OPENER, "opens_calls_and_closes", "local", "./libplugin.so", "leak_in_plugin")
    assert is_at(outcome.the(type="leak")["stack"], "in_plugin")


def test_the_cache_agrees_with_libgcc_at_every_allocation_of_real_sycl(lab, sycl):
    outcome = lab.plain(sycl, "usm", env={"LD_PRELOAD": BUILD / "tests/stacks/libcheck_every_new.so"})
    checked, recognised, wrong = map(int, re.findall(r"checked (\d+) recognised (\d+) wrong (\d+)", outcome.err)[0])
    assert (outcome.status, wrong) == (0, 0)
    assert checked > recognised > 500


def test_a_threads_caches_go_with_it(lab):
    outcome = lab.preloaded(SCENARIOS, "many_short_threads")
    assert outcome.is_clean()
    assert int(outcome.out) < 10_000
