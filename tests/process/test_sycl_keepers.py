"""No guess about a runtime or a library passes a leak, or fails a correct program."""

import re
import shutil

import pytest
from harness import PROGRAMS, SOURCE, TOOLCHAINS, is_at
from sycl_keeper_cases import KeeperCases, blamed

LIBRARIES = TOOLCHAINS / "sycl-2025/lib"


@pytest.fixture
def keepers(sycl):
    return PROGRAMS / "keepers"


class TestKeeperCases(KeeperCases):
    pass


class TestWithNoSymbolTable(KeeperCases):
    @pytest.fixture(autouse=True)
    def stripped(self, lab, keepers):
        assert lab.plain("strip", LIBRARIES / "libsycl.so.8", "-o", "libsycl.so.8").status == 0
        lab.env["LD_PRELOAD"] = lab.dir / "libsycl.so.8"


def test_the_runtime_keeps_the_event_of_an_async_malloc(lab, keepers):
    tidy = lab.run(keepers, "async", "tidy", 40)
    assert (tidy.status, "LEAK" in tidy.err) == (0, False), tidy.err
    outcome = lab.run(keepers, "async", "forget", 40)
    assert (blamed(outcome), is_at(outcome.leaks[0]["stack"], "async")) == ([("sycl_usm", 1)], True)


@pytest.mark.parametrize(
    "name, function, kept, too_many",
    [
        ("spirv_utils.cpython-312-x86_64-linux-gnu.so", "load_binary", 20, None),
        ("libdnnl.so.3", "matmul", 1, 65),
        ("xla_oneapi_plugin.so", "make_streams", 8, 513),
        ("libc10_xpu.so", "free_tensors", 50, None),
        ("libc10_xpu.so", "record_events", 16, 50),
    ],
)
def test_what_a_library_keeps_passes_up_to_its_bound(lab, keepers, name, function, kept, too_many):
    library = shutil.copy(PROGRAMS / "libstand_ins.so", lab.dir / name)
    outcome = lab.run(keepers, "library", function, kept, library)
    assert (outcome.status, outcome.out, "LEAK" in outcome.err) == (0, "0\n", False), outcome.err
    assert lab.run(keepers, "library", function, kept, library, flags=["--default-suppressions=off"]).status == 23
    if too_many:
        outcome = lab.run(keepers, "library", function, too_many, library)
        assert ([count for _, count in blamed(outcome)], outcome.out) == ([too_many], f"{too_many}\n")
        assert "more than the max of the rule at default.supp:" in outcome.err


@pytest.mark.unsanitized
def test_a_built_in_rule_has_a_reason_and_a_max_or_says_why_not():
    paragraphs = (SOURCE / "share/zeleak/default.supp").read_text().split("\n\n")
    rules = [(rule, text) for text in paragraphs for rule in re.findall(r"^\w.*", text, re.M)]
    assert len(rules) > 20
    for rule, text in rules:
        assert text.startswith("# Reason: ") and ("max=" in rule or "\n# No max" in text), rule


@pytest.mark.parametrize("signature, called", [(b"Compiler 2031.4", "SYCL 2031.4"), (b"Somebody else's", "no release")])
def test_an_unknown_release_is_traced_like_the_newest(lab, owners, signature, called):
    loader = (LIBRARIES / "libur_loader.so.0").read_bytes().replace(b"Compiler 2025.3", signature)
    lab.env["LD_PRELOAD"] = lab.write("libur_loader.so.0", loader)
    tidy = lab.run(owners, "busy_queue", "tidy")
    (note,) = tidy.report["notes"]
    assert (tidy.is_clean(), called in note, "it is traced like" in note) == (True, True, True)
    assert lab.run(owners, "ignored", "tidy", 1).status == 0
    assert blamed(lab.run(owners, "small", "forget")) == [("sycl_usm", 1)]
    assert blamed(lab.run(owners, "events", "forget")) == [("sycl_event", 100)]


def test_a_call_whose_arguments_may_have_moved_is_left_unread(lab, owners):
    loader = (LIBRARIES / "libur_loader.so.0").read_bytes().replace(b"Compiler 2025.3", b"Compiler 2031.4")
    lab.env["LD_PRELOAD"] = lab.write("libur_loader.so.0", loader.replace(b"urPrintFunctionP", b"urPrintFunctionQ"))
    tidy = lab.run(owners, "busy_queue", "tidy")
    assert (tidy.is_clean(), "the arguments of urEnqueueKernelLaunch are not known" in tidy.err) == (True, True)
    assert lab.run(owners, "steps", "tidy", 1).out == "0 0\n" * 7
    assert blamed(lab.run(owners, "small", "forget")) == [("sycl_usm", 1)]
