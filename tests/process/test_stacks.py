"""Names and lines, from the binaries that people really have."""

import http.server
import re
import shutil
import threading

import pytest
from harness import BUILD, LIBRARY, OPENER, PROGRAMS, SCENARIOS, ZELEAK, is_at, marked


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


def test_a_binary_that_was_deleted_is_named(lab):
    shutil.copy(SCENARIOS, lab.dir / "app")
    lab.plain(ZELEAK, "run", "--ledger-dir=kept", "./app", "leak")
    assert lab.zeleak("report", "kept").report["notes"] == []
    (lab.dir / "app").unlink()
    assert f"{lab.dir}/app has been deleted since it was traced" in lab.zeleak("report", "kept").err


@pytest.mark.parametrize("method", ["zlib", "zstd"])
def test_compressed_debug_sections_give_lines_or_the_cause(lab, method):
    assert lab.plain("objcopy", f"--compress-debug-sections={method}", SCENARIOS, "packed").status == 0
    outcome = lab.run("./packed", "leak")
    has_lines = is_at(outcome.the(type="leak")["stack"], "leak")
    assert has_lines != ("packed has debug sections compressed with zstd" in outcome.err)
    assert has_lines or method == "zstd"


@pytest.fixture
def debug_server(lab):
    """A debuginfod server on loopback, which has the debug info of the scenarios. Yields the paths asked for."""
    asked = []
    build_id = re.search(r"Build ID: (\w+)", lab.plain("readelf", "-n", SCENARIOS).out)[1]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = SCENARIOS.read_bytes() if self.path == f"/buildid/{build_id}/debuginfo" else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        lab.env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
        yield asked
        server.shutdown()


@pytest.mark.parametrize("how", ["run", "preloaded"])
def test_debug_info_is_downloaded_only_on_request(lab, debug_server, how):
    lab.plain("strip", "-o", "stripped", SCENARIOS)
    assert getattr(lab, how)("./stripped", "leak").the(type="leak")["stack"][0]["function"] == ""
    assert debug_server == []
    outcome = getattr(lab, how)("./stripped", "leak", env={"ZELEAK_DEBUGINFOD": "on"})
    assert is_at(outcome.the(type="leak")["stack"], "leak")


@pytest.mark.unsanitized
def test_the_program_keeps_its_debug_servers(lab, debug_server):
    script = f'{SCENARIOS} build_and_link; echo "$DEBUGINFOD_URLS" >> seen'
    lab.zeleak("sweep", "sh", "-c", script)
    assert (lab.dir / "seen").read_text().split() == [lab.env["DEBUGINFOD_URLS"]] * 4


@pytest.mark.unsanitized
def test_more_libraries_than_descriptors(lab):
    copies = [shutil.copy(PROGRAMS / "libplugin.so", lab.dir / f"lib{i}.so") for i in range(100)]
    command = "prlimit", "--nofile=64", ZELEAK, "run", "--json=report.json", OPENER, "calls_in_each_library"
    outcome = lab.with_report(lab.plain(*command, "leak_in_plugin", *(f"./{path.name}" for path in copies)), True)
    assert (is_at(outcome.the(count=100)["stack"], "in_plugin"), outcome.report["notes"]) == (True, [])


@pytest.mark.unsanitized
def test_a_command_that_runs_out_of_memory_says_so(lab, sycl):
    lab.plain(sycl, "forget_large", env={"LD_PRELOAD": LIBRARY, "ZELEAK_LEDGER_DIR": "kept"})
    outcomes = [lab.plain("prlimit", f"--as={mebibytes << 20}", ZELEAK, "report", "kept")
                for mebibytes in [*range(12, 100, 4), 1024]]
    for outcome in outcomes:
        named = outcome.status == 23 and "%s:%d" % marked("forgotten_memory") in outcome.err
        assert named or (outcome.status, "ran out of memory" in outcome.err) == (125, True), outcome.err
    assert (outcomes[0].status, outcomes[-1].status) == (125, 23)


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
