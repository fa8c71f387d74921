"""What tests/programs/sycl/owners.cpp must be blamed for, on any release. The verdicts are model-labelled."""

import pytest
from harness import is_at

# The words, and the one direct leak: its kind, function, count, bytes and line.
CASES = {
    "small": ("sycl_usm", "sycl::malloc_device", 1, 256, "usm"),  # dpctl#2002
    "many": ("sycl_usm", "sycl::malloc_device", 1000, 4000 << 20, "usm"),
    "large": ("sycl_usm", "sycl::malloc_device", 1, 64 << 20, "usm"),
    "events 0": ("sycl_event", "sycl::queue::submit", 100, 0, "events"),  # numba-dpex#369
    "events 1": ("sycl_event", "sycl::queue::submit", 100, 0, "events"),
    "second_queue": ("sycl_queue", "sycl::queue", 1, 0, "second_queue"),
    "buffer": ("sycl_buffer", "sycl::buffer", 1, 4000, "buffer_used"),
    "context": ("sycl_context", "sycl::context", 1, 0, "context"),
    "bundle": ("sycl_program", "sycl::kernel_bundle", 1, 0, "bundle"),
    "busy_queue 0": ("sycl_queue", "sycl::queue", 1, 0, "busy_queue"),
    "busy_queue 1": ("sycl_queue", "sycl::queue", 1, 0, "busy_queue"),
}


class OwnerCases:
    """A test module runs these by deriving a class, and gives them its own fixtures."""

    @pytest.mark.parametrize("case", CASES)
    def test_the_leak_and_its_twin(self, lab, owners, case):
        name, *number = case.split()
        assert lab.run(owners, name, "tidy", *number).is_clean()
        outcome = lab.preloaded(owners, name, "forget", *number)
        (leak,) = outcome.direct
        *facts, line = CASES[case]
        assert [leak[field] for field in ["kind", "function", "count", "bytes"]] == facts
        assert (leak["layer"], is_at(leak["stack"], line)) == ("sycl", True)
        assert outcome.report["layers"] == ["level-zero", "sycl", "pool"]

    @pytest.mark.parametrize("seed", range(4))
    def test_a_random_program_is_blamed_for_what_it_forgot(self, lab, owners, seed):
        outcome = lab.run(owners, "random", "forget", seed)
        forgotten = {kind: int(count) for kind, count in map(str.split, outcome.out.splitlines())}
        found = {}
        for finding in outcome.direct:
            found[finding["kind"]] = found.get(finding["kind"], 0) + finding["count"]
        assert (found, len(found) > 2) == (forgotten, True)
        assert lab.run(owners, "random", "tidy", seed).is_clean()

    @pytest.mark.parametrize("in_order", [0, 1])
    def test_a_step_is_charged_only_with_what_it_owns(self, lab, owners, in_order):
        tidy = lab.run(owners, "steps", "tidy", in_order)
        assert (tidy.out, tidy.is_clean()) == ("0 0\n" * 7, True)
        assert lab.run(owners, "steps", "forget", in_order).out == "0 0\n" * 4 + "1 1\n" * 3
