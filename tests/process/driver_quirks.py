"""driver_quirks.py LIBRARY CASE: plays one case against the stand-in, which returns whatever the case tells it to."""

import mmap
import signal
import sys
from ctypes import CDLL, CFUNCTYPE, addressof, byref, c_char, c_int, c_uint32, c_uint64

from abi import Blob

IN_USE, UNINITIALIZED, UNJOINED_FORKS = 0x78000006, 0x78000001, 0x78000029
PAGE = 65536
library = CDLL(sys.argv[1])
result = c_int.in_dll(library, "result")
latest = c_uint64.in_dll(library, "latest")


def call(name, *arguments, returns=0):
    function = getattr(library, name, None)
    if function is None:
        found = c_uint64()
        library.zeDriverGetExtensionFunctionAddress(None, name.encode(), byref(found))
        function = CFUNCTYPE(c_int)(found.value)
    result.value = returns
    assert function(*(c_uint64(each) if isinstance(each, int) else each for each in arguments)) == returns


def make(name, *arguments, **options):
    out = c_uint64()
    call(name, *arguments, byref(out), **options)
    return out.value


def words(*values):
    return (c_uint64 * 8)(*values)


def an_event():
    return make("zeEventCreate", 0, words())


def later_releases_fail():
    """The first call of a function takes the long way, and later ones the shortcut."""
    events = [an_event() for _ in range(4)]
    for event, returns in zip([*events[:3], events[1]], [0, IN_USE, IN_USE, 0]):
        call("zeEventDestroy", event, returns=returns)
    call("zelSetDriverTeardown")
    call("zeEventDestroy", events[3], returns=UNINITIALIZED)


def failed_free_keeps_the_range():
    memory = make("zeMemAllocHost", 0, words(), PAGE, 0)
    call("zeMemFree", 0, memory + 1, returns=IN_USE)
    call("zeMemFree", 0, memory + 2)


def mapped_system_memory():
    mapped = words(0x20037, 0, 1 << 30, 3 * PAGE)
    other = words(0x18, addressof(mapped))
    make("zeMemAllocHost", 0, words(0x16, addressof(other)), 1, 0)


def capture_with_unjoined_forks():
    for returns in [UNJOINED_FORKS, IN_USE]:
        make("zeCommandListEndGraphCaptureExt", 0, 0, returns=returns)


def import_inside_an_import():
    for start, size in [(PAGE, 4 * PAGE), (2 * PAGE, PAGE), (8 * PAGE, PAGE)]:
        call("zexDriverImportExternalPointer", 0, start, size)
    call("zexDriverReleaseImportedPointer", 0, 3 * PAGE)


def unmap_of_several_mappings():
    for page in range(1, 5):
        call("zeVirtualMemMap", 0, page * PAGE, PAGE, 0, 0, 0)
    call("zeVirtualMemUnmap", 0, 2 * PAGE, 2 * PAGE)


def one_value_three_times():
    """Each open needs its own close, but attaching again yields the same session."""
    start = latest.value
    for _ in range(3):
        latest.value = start
        memory = make("zeMemOpenIpcHandle", 0, 0, Blob(), 0)
        make("zetDebugAttach", 0, words())
    call("zeMemCloseIpcHandle", 0, memory)


def many_translations():
    def translated():
        return make("zelLoaderTranslateHandle", 7, an_event())

    oldest = translated()
    for _ in range(5000):
        call("zeEventDestroy", translated())
    call("zeEventDestroy", oldest)


def sub_device():
    devices = words()
    call("zeDeviceGet", 0, byref(c_uint32(2)), devices)
    make("zeMemAllocDevice", 0, words(), PAGE, 0, make("zeDeviceGetSubDevices", devices[1], byref(c_uint32(1))))


def destroyed_twice(returns=0):
    event = an_event()
    call("zeEventDestroy", event)
    call("zeEventDestroy", event, returns=returns)


def destroyed_again_after_teardown():
    event = an_event()
    call("zeEventDestroy", event)
    call("zelSetDriverTeardown")
    call("zeEventDestroy", event, returns=UNINITIALIZED)


def destroyed_again_with_no_teardown():
    destroyed_twice(UNINITIALIZED)


def obtains_the_npu_graph_table():
    make("zeDriverGetExtensionFunctionAddress", 0, b"ZE_extension_graph")


def address_taken_by_an_unknown_create():
    call("zexWidgetCreate")
    destroyed_twice()


def signal_inside_the_tracer():
    """The tracer's copy of the kernel's name faults, and the handler calls Level Zero before it mends the page."""
    libc, made = CDLL(None), []
    page = mmap.mmap(-1, mmap.PAGESIZE)
    name = c_uint64(addressof(c_char.from_buffer(page)))

    @CFUNCTYPE(None, c_int)
    def handler(_):
        made.append(an_event())
        print("made" if made[0] else "not made")
        libc.mprotect(name, mmap.PAGESIZE, mmap.PROT_READ)

    libc.signal(signal.SIGSEGV, handler)
    libc.mprotect(name, mmap.PAGESIZE, 0)
    call("zeKernelDestroy", make("zeKernelCreate", 0, words(0, 0, 0, name)))
    call("zeEventDestroy", made[0])  # which is no error, although its create was not seen


globals()[sys.argv[2]]()
