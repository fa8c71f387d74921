"""What tests/programs/sycl/misuse.cpp must be told, on any release. The verdicts are model-labelled."""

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

    def test_the_end_of_an_allocation_is_no_dangling_pointer(self, lab, misuse):
        assert lab.run(misuse, "ends", "right").is_clean()

    @pytest.mark.parametrize("seed", range(3))
    def test_a_random_sycl_program_needs_each_wait(self, lab, misuse, seed):
        assert lab.run(misuse, "random", "right", seed).is_clean()
        assert lab.run(misuse, "random", "wrong", seed).summary == [("released-in-flight", "sycl_usm", 1)]
