"""What tests/programs/sycl/misuse.cpp must be told, on any release. The verdicts are model-labelled."""

import json

import pytest
from harness import is_at

# The words, and the one finding: its type, and the marked lines of its stacks.
MISTAKES = {
    "overrun": ("out-of-bounds", {"stack": "sycl_overrun"}),  # SYCLomatic#591
    "freed": ("use-after-destroy", {"stack": "sycl_used", "destroyed_stack": "sycl_freed"}),
    "freed 67108864": ("use-after-destroy", {"stack": "sycl_used", "destroyed_stack": "sycl_freed"}),
    "twice": ("double-destroy", {"stack": "sycl_freed_last", "destroyed_stack": "sycl_freed"}),
    "twice 67108864": ("double-destroy", {"stack": "sycl_freed_last", "destroyed_stack": "sycl_freed"}),
    "interior": ("interior-free", {"stack": "sycl_freed_last"}),
    "dangling": ("dangling-argument", {"stack": "launched", "destroyed_stack": "sycl_freed"}),
    "context": ("wrong-context", {}),
    "in_flight": ("released-in-flight", {"stack": "sycl_freed_last", "submitted_stack": "launched"}),  # dpnp#1167
    "polled": ("released-in-flight", {}),
    "bulk_fill": ("out-of-bounds", {"stack": "sycl_filled"}),
    "graph_copy": ("use-after-destroy", {"stack": "replayed", "destroyed_stack": "freed_under_graph"}),
    "graph_kernel": ("dangling-argument", {"stack": "replayed", "destroyed_stack": "freed_under_graph"}),
}

# The words, the call that the finding names, and how its detail starts.
WORDS = {
    "overrun": ("memcpy", "the destination: 4096 bytes"),
    "freed": ("memcpy", "the source: 16 bytes at offset 8"),
    "dangling": ("single_task", 'argument 0 of kernel "launch('),
    "pinned": ("memcpy", "the source: 64 bytes"),
    "graph_copy": ("ext_oneapi_graph", "the source: 64 bytes"),
    "bulk_fill": ("fill", "4096 bytes"),
    "bulk_fill_rounded 400012": ("fill", "400016 bytes"),
    "bulk_fill_structures": ("fill", "1026 bytes"),
    "bulk_memset": ("memset", "1025 bytes"),
    "bulk_copy": ("copy", "the source: 1028 bytes"),
    "bulk_rows_to": ("ext_oneapi_memcpy2d", "the destination: 1124 bytes"),
    "bulk_rows_from": ("ext_oneapi_memcpy2d", "the source: 1124 bytes"),
    "bulk_fill_rows": ("ext_oneapi_fill2d", "1124 bytes"),
}


class MisuseCases:
    """A test module runs these by deriving a class, and gives them its own fixtures."""

    @pytest.mark.parametrize("case", MISTAKES)
    def test_one_mistake_is_one_finding(self, lab, misuse, case):
        name, *size = case.split()
        assert lab.run(misuse, name, "right", *size).is_clean()
        kind, lines = MISTAKES[case]
        (finding,) = [each for each in lab.run(misuse, name, "wrong", *size).findings if each["type"] != "leak"]
        assert (finding["type"], finding["kind"], finding["count"]) == (kind, "sycl_usm", 1)
        assert all(is_at(finding[field], line) for field, line in (lines | {"created_stack": "misused"}).items())

    @pytest.mark.parametrize("case", WORDS)
    def test_a_finding_names_the_call_and_the_operand(self, lab, misuse, case):
        name, *size = case.split()
        assert lab.run(misuse, name, "right", *size).is_clean()
        (finding,) = lab.run(misuse, name, "wrong", *size).findings
        call, detail = WORDS[case]
        assert (finding["function"], finding["detail"][:len(detail)]) == (f"sycl::queue::{call}", detail)

    def test_a_rule_and_a_baseline_for_submit_cover_its_short_forms(self, lab, misuse):
        stored = lab.run(misuse, "overrun", "wrong").report
        stored["findings"][0]["function"] = "sycl::queue::submit"
        for flag, text in {
            "baseline": json.dumps(stored),
            "suppressions": "out-of-bounds:^sycl::queue::submit$",
        }.items():
            assert lab.run(misuse, "overrun", "wrong", flags=[f"--{flag}={lab.write(flag, text)}"]).status == 0

    def test_a_free_of_ordinary_memory(self, lab, misuse):
        assert lab.run(misuse, "foreign", "right").is_clean()
        assert lab.run(misuse, "foreign", "wrong").summary == [("unknown-handle", "sycl_usm", 1)]

    @pytest.mark.parametrize("waits", [0, 1])
    def test_events_that_pile_up_grow(self, lab, misuse, waits):
        assert lab.run(misuse, "events", "right", waits).is_clean()
        assert lab.run(misuse, "events", "wrong", waits).summary == [("growth", "sycl_event", 600)]

    def test_the_end_of_an_allocation_is_no_dangling_pointer(self, lab, misuse):
        assert lab.run(misuse, "ends", "right").is_clean()

    @pytest.mark.parametrize("seed", range(3))
    def test_a_random_sycl_program_needs_each_wait(self, lab, misuse, seed):
        assert lab.run(misuse, "random", "right", seed).is_clean()
        assert lab.run(misuse, "random", "wrong", seed).summary == [("released-in-flight", "sycl_usm", 1)]
