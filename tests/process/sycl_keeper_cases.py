"""What tests/programs/sycl/keepers.cpp must be blamed for, on any release. The verdicts are model-labelled."""

import pytest
from harness import is_at


def blamed(outcome):
    return [(each["kind"], each["count"]) for each in outcome.leaks]


class KeeperCases:
    """A test module runs these by deriving a class, and gives them its own fixtures."""

    @pytest.mark.parametrize("order", [[], ["in_order"]], ids=str)
    @pytest.mark.parametrize("waiter", ["thread", "host_tasks"])
    def test_a_kept_queue_hides_no_forgotten_events(self, lab, keepers, waiter, order):
        assert lab.run(keepers, waiter, "tidy", 50, *order).status == 0
        outcome = lab.run(keepers, waiter, "forget", 50, *order)
        assert outcome.status == 23
        assert blamed(outcome) in ([("sycl_event", 50)], [("sycl_event", 49)]), "the queue may truly keep the last"
        assert is_at(outcome.leaks[0]["stack"], "keeper_launch")

    @pytest.mark.parametrize("order", [[], ["in_order"]], ids=str)
    def test_one_host_task_may_wait_for_many(self, lab, keepers, order):
        assert lab.run(keepers, "one_host_task", "tidy", 50, *order).status == 0

    def test_exit_skips_destructors(self, lab, keepers):
        outcome = lab.run(keepers, "exit", "tidy")
        assert (outcome.status, "LEAK" in outcome.err) == (0, False)
        assert "suppressed 1 SYCL queue, 1 SYCL buffer" in outcome.err and "return from main" in outcome.err
        assert outcome.the(kind="sycl_buffer", indirect=False)["suppressed_by"].startswith("exit()")
        assert "return from main" in lab.zeleak("report", lab.keep_report("stored.json")).err
        assert blamed(lab.run(keepers, "exit", "forget")) == [("sycl_usm", 1)]
        assert blamed(lab.preloaded(keepers, "exit", "forget", 30)) == [("sycl_event", 30)]
        assert blamed(lab.run(keepers, "returns", "forget", 3)) == [("sycl_event", 3)]

    def test_a_stream_whose_launch_throws(self, lab, keepers):
        assert lab.run(keepers, "stream", "tidy").is_clean()
        outcome = lab.run(keepers, "stream", "forget")
        assert (outcome.out, {kind for kind, _ in blamed(outcome)}) == ("thrown\n", {"sycl_buffer"})
        assert all(is_at(each["stack"], "stream_submit") for each in outcome.leaks)

    @pytest.mark.parametrize("order", [[], ["in_order"]], ids=str)
    def test_what_the_runtime_makes_for_itself_fails_no_test(self, lab, keepers, order):
        tidy = lab.run(keepers, "nameless", "tidy", 0, *order)
        assert (tidy.status, tidy.out) == (0, "0\n0\n"), tidy.err
        outcome = lab.run(keepers, "nameless", "forget", 0, *order)
        assert (blamed(outcome), outcome.out) == ([("sycl_usm", 1)], "1\n0\n")
