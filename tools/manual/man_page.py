"""Fills in the man page from the command's own help, so that the two cannot differ.

usage: man_page.py ZELEAK TEMPLATE OUTPUT
"""

import re
import subprocess
import sys
from pathlib import Path


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-")


def entries(help_text: str, heading: str) -> list[tuple[str, str]]:
    """The terms under a heading, each with its explanation."""
    section = re.search(rf"^{heading}:\n((?:  .*\n)+)", help_text, re.M)
    return re.findall(r"^  (\S+(?: \S+)*)\s{2,}(.*)", section[1], re.M) if section else []


def tagged(terms: list[tuple[str, str]]) -> str:
    return "".join(f".TP\n.B {roff(term)}\n{roff(explanation)}\n" for term, explanation in terms)


def main() -> None:
    zeleak, template, output = sys.argv[1:]

    def ask(*arguments: str) -> str:
        return subprocess.check_output([zeleak, *arguments], text=True)

    commands = ""
    for name, purpose in entries(ask("--help"), "Commands"):
        text = ask(name, "--help")
        usage = re.findall(r"^Usage: (.*)", text, re.M)[0]
        examples = "".join(roff(line.strip()) + "\n" for line in text.partition("Examples:\n")[2].splitlines())
        own_flags = [entry for entry in entries(text, "Options") if "--help" not in entry[0]]
        commands += f".SS {roff(usage)}\n{roff(purpose)}.\n{tagged(own_flags)}.PP\n.RS\n.EX\n{examples}.EE\n.RE\n"

    fields = {"VERSION": ask("--version").strip(), "COMMANDS": commands.rstrip()}
    for group in "Tracing", "Reporting":
        fields[group.upper()] = tagged(entries(ask("run", "--help"), group)).rstrip()
    Path(output).write_text(re.sub(r"@(\w+)@", lambda field: fields[field[1]], Path(template).read_text()))


if __name__ == "__main__":
    main()
