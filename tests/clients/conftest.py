import pytest
from harness import TOOLCHAINS, need

DPNP = TOOLCHAINS / "dpnp"


@pytest.fixture
def dpnp_python(lab, adapter, kernel_cache):
    need(DPNP.exists(), "dpnp, which tools/clients.sh fetches")
    lab.use_sycl(adapter, DPNP / "lib")
    lab.env["OCL_ICD_FILENAMES"] = DPNP / "lib/libintelocl.so"
    return DPNP / "bin/python"
