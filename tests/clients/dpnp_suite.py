"""Tests as a user of dpnp writes them: no warm-up and no waits. One keeps an array."""

import dpctl
import dpnp
import pytest

KEPT = []


@pytest.fixture(scope="module")
def weights():
    return dpnp.ones((8, 8), dtype="f4")


@pytest.mark.parametrize("name", ["sin", "sum", "sort", "cumsum", "argmax"])
def test_function(name):
    assert getattr(dpnp, name)(dpnp.arange(1000, dtype="f4") * 2).size > 0


def test_matmul(weights):
    assert (weights @ weights.T).shape == (8, 8)


def test_own_queue():
    assert (dpnp.zeros(10, dtype="f4", sycl_queue=dpctl.SyclQueue()) + 1).size == 10


def test_keeps_an_array():
    KEPT.append(dpnp.arange(64, dtype="f4") + 1)
