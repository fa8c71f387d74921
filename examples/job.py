"""Halves a field, and records one value of it after each step."""

import dpnp  # type: ignore[import]

field = dpnp.ones(1 << 18, dtype="f4")
history = []
for step in range(100):
    field = field * 0.5
    history.append(field[0])
print(len(history), "steps")
