"""`%load_ext zeleak` and `%%zeleak`."""

from __future__ import annotations

from typing import Any

from . import _cells, _snapshots, _tracer


def load(shell: Any) -> None:
    def zeleak(line: str, cell: str) -> None:
        """Runs the cell, and prints the GPU objects that it has left live, with what holds them."""
        start = _tracer.call("mark")
        numbers = _cells.numbers()
        earlier = dict(numbers)
        shell.run_cell("# %%zeleak\n" + cell)  # with that line, so that the others keep their numbers
        # IPython may have given the body the number of the next cell.
        numbers.update({file: max(earlier.values()) for file in numbers if numbers[file] != earlier.get(file)})
        if _tracer.LIBRARY:
            print(_snapshots.snapshot_since(start, _tracer.call("mark")))
        else:
            print("zeleak: this kernel is not traced; start the notebook with `zeleak run -- jupyter lab`")

    shell.register_magic_function(zeleak, "cell")
    # So that `zeleak watch` names the cells too, and the report on a kernel that was killed.
    shell.events.register("post_run_cell", lambda result: _cells.tell_tracer())
