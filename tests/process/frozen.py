"""Stored snapshots with named frames, and the verdicts that they must get. tests/verdicts/record.py writes them."""

import json
import subprocess
from collections import defaultdict

from harness import BUILD, DATA

REPLAY = BUILD / "tests/verdicts/replay"
SNAPSHOTS = DATA / "verdicts/snapshots.jsonl"
EXPECTED = DATA / "verdicts/expected.json"


def read_snapshots():
    """A line is a frame, a stack as the line numbers of its frames, or a snapshot with those of its stacks."""
    lines = [json.loads(line) for line in SNAPSHOTS.read_text().splitlines()]
    return {
        each["case"]: each | {"stacks": {ref: [lines[frame] for frame in lines[stack]]
                                         for ref, stack in each["stacks"].items()}}
        for each in lines if isinstance(each, dict)
    }


def digest(report):
    """The verdict and each finding that nothing holds. How many events a runtime keeps depends on timing, so of what
    is held, only the kinds of SYCL's other objects count. A stored snapshot has no past, and so no growth."""
    sums = defaultdict(lambda: [0, 0, set()])
    keys = []
    for each in report["findings"]:
        if each.get("held"):
            keys.append(keys[each["parent"]])
            if each["layer"] != "level-zero" and each["kind"] != "sycl_event":
                sums[keys[-1]][2].add(each["kind"])
            continue
        states = [name for name in ["indirect", "cached"] if each.get(name)]
        keys.append(" | ".join([each["type"], each["kind"], each["function"], each["fingerprint"], *states,
                                each.get("suppressed_by", "open")]))
        sums[keys[-1]][0] += each["count"]
        sums[keys[-1]][1] += each["bytes"]
    return [report["verdict"], *(f"{key} | {count} objects, {size} bytes, holding [{' '.join(sorted(held))}]"
                                 for key, (count, size, held) in sorted(sums.items()) if not key.startswith("growth"))]


def verdicts_of(snapshot):
    def judged(gate):
        return json.loads(subprocess.check_output([REPLAY, gate], input=json.dumps(snapshot), text=True))

    return {gate: digest(judged(gate)) for gate in ["exit", "test"]}
