import shutil

import pytest
from commands import SOURCE, run


@pytest.fixture(scope="session")
def place(tmp_path_factory):
    return tmp_path_factory.mktemp("packaging")


@pytest.fixture(scope="session")
def url(place):
    """A repository of the working tree as it is now, committed or not."""
    origin = place / "origin"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=SOURCE).splitlines():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SOURCE / name, origin / name)
    for words in "init -b main", "add .", "-c user.name=test -c user.email=test@localhost commit -m test":
        run("git", *words.split(), cwd=origin)
    return origin.as_uri()
