"""The source keeps to the folders and arrows that docs/architecture.md gives."""

import graphlib
import hashlib
import re

import pytest
from harness import BUILD, SOURCE

pytestmark = pytest.mark.unsanitized

ARCHITECTURE = (SOURCE / "docs/architecture.md").read_text()
FILES = {str(path.relative_to(SOURCE / "src")): path.read_text() for path in SOURCE.glob("src/**/*.[ch]pp")}
ROWS = re.findall(r"^\| `src/([\w/.]+?)/?` \|[^|]*\|([^|]*)\|$", ARCHITECTURE, re.M)
USES = {folder: set(re.findall(r"[\w/.]+", uses)) for folder, uses in ROWS}


def folder_of(name):
    return name.rpartition("/")[0] or name


def includes(name):
    return [each for each in re.findall(r'^#include "(.*)"', FILES[name], re.M) if each in FILES]


def below(folder):
    return set().union(*({used} | below(used) for used in USES[folder]))


def test_each_folder_includes_only_those_below_it():
    assert {folder_of(name) for name in FILES} == set(USES)
    graphlib.TopologicalSorter(USES).prepare()
    assert [(name, other) for name in FILES for other in includes(name)
            if folder_of(other) not in below(folder_of(name)) | {folder_of(name)}] == []


def test_no_modules_include_each_other():
    modules = graphlib.TopologicalSorter()
    for name in FILES:
        modules.add(name[:-4], *(other[:-4] for other in includes(name) if other[:-4] != name[:-4]))
    modules.prepare()


def test_assembly_and_register_numbers_are_in_arch():
    machine = re.compile(r"%r[a-z0-9]{1,2}[,)\n ]*\\n|__builtin_ia32|R_X86_64|\.cfi_")
    assert {folder_of(name) for name, text in FILES.items() if machine.search(text)} == {"arch/x86_64"}


def test_the_rules_start_no_process_and_ask_no_linker(lab):
    needed = lab.plain("nm", "-uC", BUILD / "src/libzeleak_tracking.a").out
    assert "zeleak::ledger::" in needed
    assert not re.findall(r"\b(?:fork|clone|exec\w+|syscall_|dl\w+|zeleak::(?:linker|preload)::)", needed)


# The tokens of the ledger's structures, and of the enumerations that they store. After a change to them,
# raise kVersion and put the new pair here.
LEDGER_LAYOUT = (12, "011cd92517e3")


def test_a_change_to_the_ledgers_layout_raises_its_version():
    def code_of(name, start, end):
        text = re.sub(r"//.*", "", FILES[name])
        return re.findall(r"\w+|[^\w\s\\]", text[text.index(start):text.rindex(end)])

    version = int(re.search(r"kVersion = (\d+)", FILES["ledger/format.hpp"])[1])
    tokens = [*code_of("ledger/format.hpp", "kBlockBytes =", "static_assert"),
              *re.findall(r"^  X\((\w+)", FILES["api/kinds.hpp"], re.M),
              *code_of("api/finding_types.hpp", "enum class FindingType", "struct FindingTypeRow")]
    assert (version, hashlib.sha256(" ".join(tokens).encode()).hexdigest()[:12]) == LEDGER_LAYOUT
