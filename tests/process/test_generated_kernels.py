"""Seeded kernels against a model, and the rewritten modules against Khronos's validator."""

import re

import pytest
from harness import PROGRAMS, SCENARIOS, cpu_runtime, is_at, spirv_tool
from kernel_generator import kernels

pytestmark = pytest.mark.unsanitized

KERNELS = ["--simulate-kernels", "--log-level=off"]


def module_of(lab, source, level):
    return lab.spirv("generated", lab.write("generated.cl", source), "-cl-std=CL2.0", "-g", level, translation=[])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("seed", range(3))
def test_each_kernel_gets_the_models_verdict(lab, seed, level):
    source, made = kernels(seed, 60)
    module = module_of(lab, source, level)
    lab.env |= cpu_runtime()
    outcome = lab.run(SCENARIOS, "runs_kernels", module, *(each.name for each in made), flags=KERNELS)
    found = {}
    for finding in outcome.findings:
        access = finding["access"]
        assert access["kernel"] not in found and is_at(finding["stack"], "runs_kernel")
        found[access["kernel"]] = {"line": finding["stack"][0]["line"]} | {
            name: (finding | access)[name]
            for name in ["type", "count", "write", "size", "offset", "allocated", "work_item"]
        }
    assert found == {each.name: each.verdict | {"line": each.line} for each in made if each.verdict}
    assert outcome.report["processes"][0]["launches"] == {"checked": len(made), "unchecked": 0}

    right = [each.name for each in made if not each.verdict]
    unchecked = lab.run(SCENARIOS, "runs_kernels", module, *right, flags=[*KERNELS, "--check-kernels=off"])
    assert set(unchecked.out.splitlines()) < set(outcome.out.splitlines())
    assert len(made) / 5 < len(unchecked.out.splitlines()) == len(right) < len(made) * 4 / 5


def errors_after_rewriting(lab, module):
    assert lab.plain(PROGRAMS / "rewriter", module, "rewritten.spv").status == 0
    return lab.plain(spirv_tool("spirv-val"), "rewritten.spv").err


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_valid_module_stays_valid(lab, level):
    module = lab.spirv("generated", lab.write("generated.cl", kernels(9, 60)[0]), "-cl-std=CL2.0", level)
    assert lab.plain(spirv_tool("spirv-val"), module).err == errors_after_rewriting(lab, module) == ""


@pytest.mark.parametrize("level", ["O0", "O2"])
@pytest.mark.parametrize("adapter", ["v1"])
def test_so_do_sycls(lab, sycl, level):
    """The validator cannot read their debug info, which the rewriter drops. It has two other complaints about icpx."""
    variables = cpu_runtime() | {"SYCL_DUMP_IMAGES": 1, "ZESIM_KERNELS": 1}
    lab.plain(PROGRAMS / f"accesses_{level}", "all", "right", env=variables)
    errors = [errors_after_rewriting(lab, module) for module in lab.dir.glob("sycl_*.spv")]
    assert errors.count("") >= 25
    assert [
        each
        for each in errors
        if not re.search(r"\A\Z|Invalid capability|Interface variable.* UniformConstant", each, re.S)
    ] == []
