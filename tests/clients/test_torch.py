"""conda-forge's real PyTorch, which has no XPU build, with an allocator that reports to its libc10.so."""

import re

import pytest
from harness import LIBRARY, SOURCE, TOOLCHAINS, WITH_MODULE, Lab, need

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


def test_tensors_gradients_and_storages_are_holders(lab, allocator):
    lab.use_sycl("v1", TORCH / "lib", TOOLCHAINS / "sycl-2025/lib")
    script = lab.write("train.py", f"""
import ctypes, torch, zeleak
library = ctypes.CDLL("{allocator}")
library.allocate.restype = ctypes.c_void_p

class Watched(torch.Tensor):
    @classmethod
    def __torch_function__(cls, *arguments, **options):
        print("the walk has run the program's code")

def over(block):
    return torch.frombuffer((ctypes.c_char * 1024).from_address(block), dtype=torch.float32)

model = torch.nn.Module()
model.weight = torch.nn.Parameter(over(library.allocate(0)))
model.weight.grad = over(library.allocate(0))
storage = over(library.allocate(0)).untyped_storage()
view = over(library.allocate(0))[10:].as_subclass(Watched)
odd = [torch.ones(2).to_sparse(), torch.empty(2, device="meta"), torch.ones(2, requires_grad=True) * 2]
print(*sorted(site.held_by for site in zeleak.snapshot().sites if site.what == "tensor"))
""")
    outcome = lab.run(PYTHON, script, env={"PYTHONPATH": WITH_MODULE})
    weight = "train.model._parameters['weight']"
    assert (outcome.out, "Warning" in outcome.err) == (f"{weight} {weight}.grad train.storage train.view\n", False)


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
