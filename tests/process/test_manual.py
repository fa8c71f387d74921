"""The manual, the man page and the completion say what the command does."""

import re

import pytest
from harness import BUILD, SOURCE, ZELEAK, tool
from transcripts import PAGES, TRANSCRIPT, blocks_of, check_transcripts

COMMANDS = ["run", "report", "diff", "watch", "sweep"]

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("page", filter(blocks_of, PAGES), ids=lambda page: page.name)
def test_transcripts(lab, page):
    check_transcripts(lab, blocks_of(page))


def test_every_example_is_shown():
    manual = "".join(block for page in PAGES for _, block in TRANSCRIPT.findall(page.read_text()))
    assert [path.stem for path in SOURCE.glob("examples/*.cpp") if f"./{path.stem}" not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings]


def flags_in_help(lab):
    found = {}
    for command in COMMANDS:
        outcome = lab.plain(ZELEAK, command, "--help")
        assert (outcome.status, f"Examples:\n  zeleak {command} " in outcome.out) == (0, True)
        found |= dict(re.findall(r"^  (?:-\w,)?--(?!help)([a-z-]+)(?: \S+)*  +(.*)", outcome.out, re.M))
    return found


def test_the_option_reference_is_the_help(lab):
    reference = (SOURCE / "docs/options.md").read_text()
    rows = re.findall(r"^\| `--([a-z-]+)[^|]*\| *([^|]*?) *\| ([^|]*) \|$", reference, re.M)
    documented = {name: meaning + (f" (default: {preset})" if preset else "") for name, preset, meaning in rows}
    assert documented == flags_in_help(lab)


def test_the_man_page_has_every_flag(lab):
    outcome = lab.plain(tool("man"), "--warnings", "-l", BUILD / "tools/zeleak.1")
    assert (outcome.status, outcome.err) == (0, "")
    assert [flag for flag in flags_in_help(lab) if f"--{flag}" not in outcome.out] == []
    assert lab.plain(ZELEAK, "--version").out.strip() in outcome.out


@pytest.mark.parametrize("line, choices", [
    ("r", "run report"), ("run --sim", "--simulate --simulate-devices --simulate-kernels --simulate-memory"),
    ("sweep --j", "--jobs --junit --json"),
    ("report --sim", ""), ("run -- ./app --sim", ""), ("run -- mkfif", "mkfifo"),
])
def test_completion(lab, line, choices):
    script = """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
                _zeleak "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    outcome = lab.plain("bash", "-c", script, SOURCE / "tools/manual/completion.bash", ZELEAK, *line.split())
    assert (set(outcome.out.split()), outcome.err) == (set(choices.split()), "")


def test_the_changelog_is_of_this_version(lab):
    version = lab.plain(ZELEAK, "--version").out.split()[1]
    assert re.search(r"^## (.*)", (SOURCE / "CHANGELOG.md").read_text(), re.M)[1] == version
