"""Who holds what, judged from stored snapshots of SYCL, pool and Python programs, with none of those installed."""

import json

import pytest
from frozen import EXPECTED, read_snapshots, verdicts_of

pytestmark = pytest.mark.unsanitized
SNAPSHOTS = read_snapshots()
VERDICTS = json.loads(EXPECTED.read_text())


@pytest.mark.parametrize("case", sorted(SNAPSHOTS.keys() | VERDICTS.keys()))
def test_a_stored_snapshot_keeps_its_verdicts(case):
    assert verdicts_of(SNAPSHOTS[case]) == VERDICTS[case]
