"""The oldest and the newest SYCL that are traced, and the catalogue's rows against the header of every release."""

import fcntl
import re

import pytest
from harness import SOURCE, TOOLCHAINS, need
from sycl_cases import OwnerCases
from sycl_keeper_cases import KeeperCases
from sycl_misuse_cases import MisuseCases

FOLDERS = {(2025, 1): "sycl-2025.1", (2025, 2): "sycl-2025.2", (2025, 3): "sycl-2025", (2026, 0): "sycl-2026.0",
           (2026, 1): "sycl-2026.1", (2026, 2): "dpnp"}
PROGRAMS = SOURCE / "tests/programs/sycl"


@pytest.fixture(params=[("sycl-2025.1", "v1"), ("dpnp", "v1"), ("dpnp", "v2")], ids="-".join)
def built(request, lab, tmp_path_factory):
    """Builds a program once for all workers. 2025.1 has no v2 adapter."""
    folder, adapter = TOOLCHAINS / request.param[0], request.param[1]
    need(folder.exists(), "the releases of SYCL that tools/clients.sh fetches")
    base = tmp_path_factory.getbasetemp()

    def build(name):
        program = (base.parent if hasattr(request.config, "workerinput") else base) / f"{name}-{folder.name}"
        shim = [PROGRAMS / "kernels_for_2026.cpp"] if folder.name == "dpnp" else []
        with open(f"{program}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                lab.icpx(program, "-fsycl", "-std=c++20", "-w", f"-I{SOURCE}/include", "-isystem", folder / "include",
                         f"-L{folder}/lib", PROGRAMS / f"{name}.cpp", *shim)
        lab.use_sycl(adapter, folder / "lib", TOOLCHAINS / "sycl-2025/lib")
        return program

    return build


@pytest.fixture
def owners(built):
    return built("owners")


@pytest.fixture
def keepers(built):
    return built("keepers")


@pytest.fixture
def misuse(built):
    return built("misuse")


# What the type of an argument must be, for each word that a row may use for it.
TYPES = {
    "ptr": r".*(\*|_t)",
    "u32": r"u?int32_t|bool|ur_\w+(?<!handle)_t",
    "u64": r"size_t|uint64_t",
    "bytes": r"size_t",
    "height": r"size_t",
    "device": r"ur_device_handle_t",
    "native": r"ur_native_handle_t",
    "native_desc": r"ur_\w+_native_properties_t\*",
    "queue_desc": r"ur_queue_properties_t\*",
    "kernel_name": r"char\*",
    "event_out": r"ur_event_handle_t\*",
    "in_sycl_context": r"ur_context_handle_t",
    "on_queue": r"ur_queue_handle_t",
    "waits": r"ur_event_handle_t\*",
    "any": r".*",
}
HANDLES = {
    "usm": r"void\*",
    "buffer": "ur_mem_handle_t",
    "image": "ur_mem_handle_t",
    "memory_pool": "ur_usm_pool_handle_t",
    "physical_memory": "ur_physical_mem_handle_t",
    "graph": "ur_exp_command_buffer_handle_t",
}


def handle_type(kind):
    return HANDLES.get(kind, f"ur_{kind}_handle_t")


def wanted_types(row):
    if arity := re.match(r"enqueues\((\d+)\)", row):
        return [TYPES[word] for word in ["on_queue", *["any"] * (int(arity[1]) - 4), "u32", "waits", "event_out"]]
    if arity := re.match(r"takes\((\d+)\)", row):
        return [TYPES["any"]] * int(arity[1])
    kind = re.match(r"\w+\((?:sycl_(\w+))?", row)[1]
    listed = re.match(r"\w+\((?:\w+, )?\{(.*?)\}\)", row)
    words = re.sub(r"handles\(sycl_event, \d+\)", "waits", listed[1]).split(", ") if listed else ["value"]
    own = {"value": handle_type(kind), "out": handle_type(kind) + r"\*"}
    return [handle_type(word[12:-1]) if word.startswith("parent(") else (TYPES | own)[word] for word in words]


def header_of(release):
    (path,) = (TOOLCHAINS / FOLDERS[release] / "include").rglob("ur_api.h")
    return re.sub(r"//.*", "", path.read_text())


def functions_in(header):
    declarations = re.findall(r"UR_APIEXPORT ur_result_t UR_APICALL\s+(\w+)\((.*?)\);", header, re.S)
    return {
        name: [re.sub(r"\bconst\b|\s|\w+\s*$", "", each) for each in parameters.split(",")]
        for name, parameters in declarations
    }


def rows_for(release):
    rows = {}
    for name, row in re.findall(
        r"^SYCL\((ur[A-Za-z0-9]+)\w*, (.*)\)$", (SOURCE / "src/api/sycl.def").read_text(), re.M
    ):
        limits = {
            word: (int(year), int(update)) for word, year, update in re.findall(r"\.(from|until)\(\{(\d+), (\d+)", row)
        }
        if limits.get("from", release) <= release <= limits.get("until", release):
            assert rows.setdefault(name, row) is row, f"{name} has two rows"
    return rows


class TestOwnerCases(OwnerCases):
    pass


class TestKeeperCases(KeeperCases):
    pass


class TestMisuseCases(MisuseCases):
    pass


def test_these_are_the_known_releases():
    known = re.search(r"kSyclReleases\[\] = (.*);", (SOURCE / "src/api/layers.hpp").read_text())[1]
    assert [(int(year), int(update)) for year, update in re.findall(r"(\d+), (\d+)", known)] == list(FOLDERS)
    somewhere = {name for release in FOLDERS for name in rows_for(release).keys() & functions_in(header_of(release))}
    assert somewhere == {name for release in FOLDERS for name in rows_for(release)}


@pytest.mark.parametrize("number", FOLDERS, ids=str)
def test_the_rows_fit_the_header(number):
    header, rows = header_of(number), rows_for(number)
    functions = functions_in(header)
    for name, row in rows.items():
        if name in functions and row != "hands_on()":
            wanted, declared = wanted_types(row), functions[name]
            assert len(wanted) == len(declared) and all(map(re.fullmatch, wanted, declared)), (name, wanted, declared)

    # An event that no row sees would go unreported, and a reference that none sees would be a false leak.
    traced = "|".join(
        handle_type(kind) for kind in ["context", "queue", "event", "buffer", "program", "kernel", "sampler"]
    )
    yields = {name for name, types in functions.items() if re.fullmatch(rf"({traced})\*", types[-1])}
    counts = {
        name
        for name, types in functions.items()
        if re.search("Retain|Release", name) and re.fullmatch(traced, types[0]) and len(types) == 1
    }
    only_take = {"urCommandBufferUpdateWaitEventsExp", "urProgramDynamicLinkExp"}
    never_called_by_sycl = {"urCommandBufferUpdateSignalEventExp"}
    assert (yields | counts) - rows.keys() <= only_take | never_called_by_sycl

    first_fields = dict(
        re.findall(
            r"struct (ur_\w+_properties_t) \{\s*ur_structure_type_t stype;\s*(?:const )?void \*pNext;\s*([\w ]+);",
            header,
        )
    )
    for name, row in rows.items():
        for word, declared in zip(wanted_types(row), functions.get(name, [])) if row != "hands_on()" else []:
            field = {
                TYPES["native_desc"]: "bool isNativeHandleOwned",
                TYPES["queue_desc"]: "ur_queue_flags_t flags",
            }.get(word)
            assert field is None or first_fields[declared[:-1]] == field, name


# The arguments that src/api/commands.cpp reads by their positions.
READ = {"USMFill": "1 pMem 4 size", "USMPrefetch": "1 pMem 2 size", "USMAdvise": "1 pMem 2 size",
        "USMMemcpy": "1 blocking 2 pDst 3 pSrc 4 size", "USMFill2D": "1 pMem 2 pitch 5 width 6 height",
        "USMMemcpy2D": "1 blocking 2 pDst 3 dstPitch 4 pSrc 5 srcPitch 6 width 7 height",
        "MemBufferRead": "2 blockingRead 4 size 5 pDst", "MemBufferWrite": "2 blockingWrite 4 size 5 pSrc",
        "MemBufferMap": "2 blockingMap", "DeviceGlobalVariableRead": "3 blockingRead 4 count 6 pDst",
        "TimestampRecordingExp": "1 blocking", "KernelLaunch": "1 hKernel 4 pGlobalWorkSize",
        "KernelLaunchWithArgsExp": "1 hKernel 4 pGlobalWorkSize 6 numArgs 7 pArgs",
        "USMMemcpyExp": "1 pDst 2 pSrc 3 size", "USMFillExp": "1 pMemory 4 size", "USMPrefetchExp": "1 pMemory 2 size",
        "USMAdviseExp": "1 pMemory 2 size", "KernelLaunchExp": "1 hKernel 4 pGlobalWorkSize"}


@pytest.mark.parametrize("number", FOLDERS, ids=str)
def test_pointers_are_where_they_are_read(number):
    declared = dict(
        re.findall(r"UR_APICALL\s+ur(?:Enqueue|CommandBufferAppend)(\w+)\((.*?)\);", header_of(number), re.S)
    )
    assert len(declared.keys() & READ.keys()) >= len(READ) - 1
    for name in declared.keys() & READ.keys():
        names = re.findall(r"(\w+)\s*(?:,|$)", declared[name])
        assert all(names[int(at)] == word for at, word in re.findall(r"(\d) (\w+)", READ[name])), name
