"""Unmodified SYCL programs, built by Intel's compiler, on Intel's runtime and loader."""

import pytest
from harness import LIBRARY, is_at, marked, tool


@pytest.mark.parametrize("name", ["usm", "buffers", "careful", "global", "lend"])
def test_clean(lab, sycl, name):
    for outcome in lab.preloaded(sycl, name), lab.run(sycl, name):
        assert outcome.is_clean()
        assert outcome.out == f"ran {name}\n"
        assert outcome.report["processes"][0]["calls"]["zeContextDestroy"] == 1


def test_a_failed_build_that_is_caught(lab, sycl):
    outcome = lab.run(sycl, "careful", env={"ZESIM_FAIL": "zeModuleCreate:1"})
    assert outcome.is_clean()
    assert "caught" in outcome.out


@pytest.mark.parametrize("callers", [0, 1, 64])
def test_the_built_in_rule_hides_only_the_runtimes_order(lab, sycl, callers):
    assert lab.run(sycl, "usm", flags=[f"--num-callers={callers}"]).is_clean()
    bare = lab.run(sycl, "usm", flags=[f"--num-callers={callers}", "--default-suppressions=off"])
    assert bare.summary == [("parent-destroyed-first", "module", 1)]


def test_forgotten_memory(lab, sycl):
    outcome = lab.preloaded(sycl, "forget_large")
    assert is_at(outcome.the(type="leak", kind="memory", bytes=64 << 20)["stack"], "forgotten_memory")
    first, folded, blamed = outcome.err[outcome.err.index("zeleak: leak of"):].splitlines()[:3]
    assert first == "zeleak: leak of 1 SYCL allocation, 64 MiB on device 0, from sycl::malloc_device"
    assert folded.endswith("frames in the SYCL runtime")
    assert blamed.endswith("%s:%d" % marked("forgotten_memory"))


def test_unpool_shows_a_small_leak_in_level_zero(lab, sycl):
    assert lab.run(sycl, "forget_small", flags=["--layers=level-zero"]).is_clean()
    outcome = lab.run(sycl, "forget_small", flags=["--layers=level-zero", "--unpool"])
    assert is_at(outcome.the(type="leak", bytes=256)["stack"], "forgotten_memory")


def test_forgotten_queue(lab, sycl):
    outcome = lab.preloaded(sycl, "forget_queue")
    assert is_at(outcome.the(indirect=False)["stack"], "forgotten_queue")
    assert '1 kernel "scale(sycl::queue&, int*)::Scale"' in outcome.err


# intel/llvm#4066
def test_forgotten_interop_handle(lab, sycl, adapter):
    outcome = lab.preloaded(sycl, "lend_and_forget")
    assert is_at(outcome.the(count=1)["stack"][:1], "native_list" if adapter == "v2" else "native_queue")


def test_transferred_handle_destroyed_by_its_old_owner(lab, sycl):
    finding = lab.run(sycl, "transfer_and_destroy").the(type="double-destroy")
    assert is_at(finding["stack"][:1], "owner_destroys")
    assert "libur_adapter_level_zero" in finding["destroyed_stack"][0]["module"]


@pytest.mark.parametrize("name", ["usm", "forget_large", "forget_queue"])
def test_the_table_is_the_loaders_own(lab, sycl, name):
    outcome = lab.plain(sycl, name, env={"LD_PRELOAD": LIBRARY, "ZELEAK_OUTPUT": "ours", "UR_L0_LEAKS_DEBUG": 1})
    theirs = outcome.err[outcome.err.index("Check balance"):]
    assert len(theirs.splitlines()) == 19
    assert (lab.dir / "ours").read_text()[:len(theirs)] == theirs


def test_filecheck(lab, sycl):
    checks = lab.write("checks", "CHECK: Check balance of create/destroy calls\n")

    def status(name):
        traced = lab.plain(sycl, name, env={"LD_PRELOAD": LIBRARY})
        return lab.plain(tool("FileCheck-14"), checks, "--implicit-check-not=LEAK", input=traced.err).status

    assert (status("usm"), status("forget_large")) == (0, 1)


def test_sycl_2024_links_the_loader(lab, old_sycl):
    assert lab.run(old_sycl, "lend").is_clean()
    outcome = lab.preloaded(old_sycl, "forget_large")
    assert is_at(outcome.the(bytes=64 << 20)["stack"], "forgotten_memory")
    assert outcome.report["processes"][0]["calls"]["zeContextCreate"] == 1
