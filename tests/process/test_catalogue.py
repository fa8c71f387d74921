"""Every create and release, by ctypes: against a stand-in for the loader, and on the simulator where it has them."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from abi import ACQUIRES, ROWS
from harness import PYTHON, SCENARIOS, SOURCE, live_in, new_loader, newest_headers

CALLER = Path(__file__).with_name("call_rows.py")
CATALOGUE = (SOURCE / "src/api/catalogue.def").read_text()


def made_by_the_rows(outcome):
    found = Counter()
    for finding in outcome.findings:
        assert finding["type"] == "leak", outcome.err
        found[finding["function"], finding["kind"]] += finding["count"]
    return found


def test_the_catalogue_has_exactly_the_rows_of_the_abi():
    written = re.findall(r"^(EXPORT|EXTENSION)\((?!zeleak)(\w+), (acquire|release)s\((\w+)", CATALOGUE, re.M)
    assert {(route.lower(), *rest) for route, *rest in written} == {
        (row.route, row.function, row.role, row.kind) for row in ROWS
        if (row.function, row.kind) != ("zeModuleCreate", "module_build_log")}
    for row in ROWS:
        slot = re.search(rf"^\w+\({row.function},.*?(?:\.at\((\w+), (\d+).*)?$", CATALOGUE, re.M)
        assert (f"{slot[1]}:{slot[2]}" if slot[1] else "-") == row.slot, row.function


def test_the_headers_declare_no_create_or_destroy_that_the_catalogue_lacks():
    headers = "".join(path.read_text() for path in newest_headers().rglob("ze[_tl]*api.h"))
    declared = re.findall(r"^(ze\w+)\($", headers, re.M)
    verbs = (r"Create|Destroy|Alloc(?!Prop|ation)|Free|Open|(?<!List)(?<!Group)Close|Attach|Detach|Reserve(?!Cache)"
             r"|Map$|Unmap|Release")
    suspects = {name for name in declared if re.search(verbs, name) and not name.endswith("Callback")}
    assert len(suspects) > 40
    assert suspects <= {row.function for row in ROWS}


def test_the_headers_declare_no_append_that_is_not_classified():
    headers = "".join(path.read_text() for path in newest_headers().rglob("ze[_tl]*api.h"))
    appends = set(re.findall(r"^(ze\w+Append\w+)(?<!Callback)\($", headers, re.M))
    assert len(appends) > 35
    assert appends <= set(re.findall(r"case (\w+):", (SOURCE / "src/api/commands.cpp").read_text()))


def test_the_derived_rows_are_those_of_the_newest_headers(lab):
    outcome = lab.plain(PYTHON, SOURCE / "tools/headers/derive.py", "--check", newest_headers())
    assert (outcome.status, outcome.err) == (0, "")
    older = lab.plain(PYTHON, SOURCE / "tools/headers/derive.py", "--check", "/usr/include/level_zero")
    assert (older.status, "stale: src/api/derived.def" in older.err) == (1, True)


def test_a_use_that_is_newer_than_the_builds_headers_is_checked(lab):
    outcome = lab.run(SCENARIOS, "synchronizes_a_destroyed_list", env=new_loader())
    assert outcome.the(type="use-after-destroy")["function"] == "zeCommandListHostSynchronize"


def test_each_create_alone_is_a_leak_of_its_kind(lab, stand_in):
    outcome = lab.run(PYTHON, CALLER, stand_in, "create", exact=False)
    assert outcome.status == 23, outcome.err
    assert made_by_the_rows(outcome) == {(row.function, row.kind): row.results for row in ACQUIRES}
    for row in ACQUIRES:
        assert outcome.the(function=row.function, kind=row.kind)["bytes"] == (0 if row.size == "-" else 65536)


def test_each_create_with_each_release_is_clean(lab, stand_in):
    outcome = lab.run(PYTHON, CALLER, stand_in, "release", exact=False)
    assert outcome.is_clean()
    assert set(outcome.report["processes"][0]["calls"]) == {row.function for row in ROWS}


@pytest.mark.parametrize("mode", ["create", "release"])
@pytest.mark.parametrize("newer, least", [(False, 25), (True, 35)])
@pytest.mark.unsanitized
def test_the_rows_that_the_simulator_has(lab, mode, newer, least):
    outcome = lab.run(PYTHON, CALLER, "libze_loader.so.1", mode,
                      env={"ZE_ENABLE_TRACING_LAYER": 1} | (new_loader() if newer else {}), exact=False)
    reached = {(function, kind): count for function, kind, count in json.loads(outcome.out)}
    assert len(reached) >= least
    assert made_by_the_rows(outcome) == (reached if mode == "create" else {})
    (process,) = outcome.report["processes"]
    in_driver = live_in(process) - Counter(loader_tracer=1)
    assert in_driver == lab.truth(process["pid"])
