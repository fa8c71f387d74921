"""arrays.py NAME...: computes with dpnp, and holds each result against NumPy's."""

import sys

import dpnp
import numpy as np

X = np.arange(4096, dtype=np.float32).reshape(64, 64) % 17 / 8
CASES = {
    "arithmetic": lambda lib, x: x * 2 + lib.ones_like(x),
    "sum": lambda lib, x: lib.sum(x, axis=0),
    "sin": lambda lib, x: lib.sin(x),
    "sort": lambda lib, x: lib.sort(x, axis=1),
    "matmul": lambda lib, x: lib.matmul(x, x.T),
    "gemv": lambda lib, x: lib.matmul(x, x[0]),
    "batched_inv": lambda lib, x: lib.linalg.inv(x.reshape(-1, 4, 4)[:3] + 9 * lib.eye(4, dtype="f4")),
    # The means of these are 1.25 and 3.
    "rayleigh": lambda lib, x: lib.round(4 * lib.random.rayleigh(1.0, 100_000).mean()),
    "chisquare": lambda lib, x: lib.round(lib.random.chisquare(3, 100_001).mean()),
}

for name in sys.argv[1:]:
    on_device = dpnp.asarray(X)
    assert on_device.sycl_device.name == "zeleak simulated GPU"
    np.testing.assert_allclose(dpnp.asnumpy(CASES[name](dpnp, on_device)), CASES[name](np, X), rtol=1e-5, atol=1e-6)
    print("passed", name)
