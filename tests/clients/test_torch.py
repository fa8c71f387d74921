"""conda-forge's real PyTorch, which has no XPU build, with an allocator that reports to its libc10.so."""

import re

import pytest
from harness import LIBRARY, SOURCE, TOOLCHAINS, Lab, need

HERE = SOURCE / "tests/clients"
TORCH = TOOLCHAINS / "torch"
PYTHON = TORCH / "bin/python"


@pytest.fixture(scope="module")
def allocator(tmp_path_factory):
    need(TORCH.exists(), "PyTorch, which tools/clients.sh fetches")
    return Lab(tmp_path_factory.mktemp("allocator")).icpx(
        "libc10_xpu.so", "-fsycl", "-shared", "-fPIC", HERE / "sycl_allocator.cpp", f"-L{TORCH}/lib", "-lc10")


@pytest.mark.parametrize("memory", ["usm", "mapped"])
def test_tensors_are_listed_and_segments_cached(lab, allocator, adapter, memory):
    lab.use_sycl(adapter, TORCH / "lib", TOOLCHAINS / "sycl-2025/lib")
    outcome = lab.run(PYTHON, HERE / "tensors.py", allocator, memory, 3)
    (tensors,) = [each for each in outcome.direct if not each["suppressed"]]
    assert (outcome.status, outcome.out, tensors["pool"], tensors["count"]) == (0, "3\n", "torch", 3), outcome.err
    assert 'pool "torch": 3 MiB used in 3 blocks, 3 MiB cached' in outcome.err
    assert "0 leaks, 0 errors, 3 live tensors (3 MiB)" in outcome.err
    (peak,) = [each for each in outcome.report["processes"][0]["peaks"] if each["device"] == 0]
    assert [(site["bytes"] >> 20, "idle" in site) for site in peak["sites"] if site.get("pool") == "torch"] == [
        (5, False),
        (1, True),
    ]
    assert lab.zeleak("report", "--fail-on=leak,pool_block", lab.keep_report("kept.json")).status == 23
    freed = lab.run(PYTHON, HERE / "tensors.py", allocator, memory, 0, flags=["--fail-on=leak,pool_block"])
    assert (freed.status, freed.out, "LEAK" in freed.err) == (0, "0\n", False), freed.err


def test_pytorchs_last_failure_stands_for_all(lab, allocator, adapter):
    lab.use_sycl(adapter, TORCH / "lib", TOOLCHAINS / "sycl-2025/lib")
    outcome = lab.run(PYTHON, HERE / "tensors.py", allocator, "usm", 0, flags=["--simulate", "--simulate-memory=5M"])
    failure = outcome.the(type="out-of-memory")
    assert (failure["pool"], failure["count"], failure["bytes"], failure["devices"]) == ("torch", 1, 1 << 20, [0])
    assert re.search(r"4 MiB +4 tensors .* at tensors.py:13", outcome.err.split("out-of-memory")[1]), outcome.err


def test_a_cpu_only_pytorch_is_left_alone(lab):
    need(TORCH.exists(), "PyTorch, which tools/clients.sh fetches")
    script = """
import torch
torch.manual_seed(1)
with torch.profiler.profile(profile_memory=True) as profile:
    torch.nn.Linear(64, 64)(torch.rand(8, 64)).sum().backward()
print(torch.rand(1).item(), sorted(event.cpu_memory_usage for event in profile.events()))
"""
    untraced = lab.plain(PYTHON, "-c", script)
    traced = lab.plain(PYTHON, "-c", script, env={"LD_PRELOAD": LIBRARY, "ZELEAK_ERROR_EXITCODE": 9})
    assert (traced.status, traced.out, "zeleak" in traced.err) == (0, untraced.out, False)
    assert "16384" in traced.out, "the profiler hears of blocks through the function that is wrapped"
