"""The manual, the man page and the completion say what the command does."""

import re

import pytest
from harness import BUILD, LIBRARY, SOURCE, ZELEAK, cpu_runtime, need, tool

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]
COMMANDS = ["run", "report", "diff", "watch", "sweep"]
TRANSCRIPT = re.compile(r"^```console(.*)\n((?:.*\n)*?)```", re.M)

pytestmark = pytest.mark.unsanitized


def steady(line, timed):
    """Without what differs from run to run. In a block marked `timed`, that is every figure and trend."""
    if timed:
        line = re.sub(r"[\d.]+|[_:=+*#-]+|[KM]iB", "", line)
    return " ".join(
        re.sub(r"#\d+(?=.*\.py:)|(pid |zeleak\[)\d+|0x[0-9a-f]+|\d+ (ms|frames)|\S*/(?=\w+\.supp)", "", line).split()
    )


@pytest.mark.parametrize("page", [page for page in PAGES if TRANSCRIPT.search(page.read_text())], ids=lambda p: p.name)
def test_transcripts(lab, page):
    """The commands of a page run in one shell, among the examples, and print the lines shown, in that order."""
    script, shown = "exec 2>&1\n", []
    for mark, block in TRANSCRIPT.findall(page.read_text()):
        for line in block.splitlines():
            if line.startswith("$ "):
                script += line[2:] + "\n"
            elif line.strip() not in ("", "..."):
                shown.append((line, "timed" in mark))
    need("./sycl_" not in script or (BUILD / "examples/sycl_leak").exists(), "SYCL 2025")
    for example in (BUILD / "examples").iterdir():
        (lab.dir / example.name).symlink_to(example)
    (lab.dir / "lib").symlink_to(LIBRARY.parent)
    path = f"{ZELEAK.parent}:/usr/bin:{lab.env['PATH']}:/usr/lib/llvm-14/bin"
    variables = cpu_runtime() if "--simulate-kernels --" in script else {"LD_LIBRARY_PATH": LIBRARY.parent}
    out = lab.plain(
        "bash", "-c", script, env=variables | {"PATH": path, "ONEAPI_DEVICE_SELECTOR": "level_zero:gpu"}
    ).out
    printed = iter(out.splitlines())
    assert shown
    for line, timed in shown:
        assert any(steady(each, timed) == steady(line, timed) for each in printed), f"{line}\nis not in\n{out}"


def test_every_example_is_shown():
    manual = "".join(block for page in PAGES for _, block in TRANSCRIPT.findall(page.read_text()))
    assert [path.stem for path in SOURCE.glob("examples/*.cpp") if f"./{path.stem}" not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
        assert (page.parent / target).exists(), target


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
