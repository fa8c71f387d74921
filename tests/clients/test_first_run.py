"""dpnp in its virtual environment, with no variable set."""

import pytest
from harness import TOOLCHAINS, need
from transcripts import PAGES, blocks_of, check_transcripts


@pytest.fixture
def python(lab, kernel_cache):
    need((TOOLCHAINS / "dpnp").exists(), "dpnp, which tools/clients.sh fetches")
    lab.env["ZE_ENABLE_ALT_DRIVERS"] = None
    return TOOLCHAINS / "dpnp/bin/python"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page, dpnp=True)], ids=lambda page: page.name)
def test_transcripts(lab, python, page):
    check_transcripts(lab, blocks_of(page, dpnp=True))


def test_without_simulate_it_is_told_what_to_do(lab, python):
    (note,) = lab.run(python, "-c", "import dpnp; dpnp.ones(1)").report["notes"]
    assert "is too old for SYCL" in note and "use --simulate" in note
