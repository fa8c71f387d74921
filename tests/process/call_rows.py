"""call_rows.py LIBRARY create|release: calls each create that the library offers, and in the second mode each of its
releases. Prints what was made. The stand-in needs no parents; the simulator's are made first and destroyed last."""

import ctypes as c
import json
import re
import sys

from abi import ACQUIRES, BY_NAME, Blob

SIZE = 65536
library = c.CDLL(sys.argv[1])
is_stand_in = hasattr(library, "seen")
driver, device = c.c_void_p(), c.c_void_p()
if not is_stand_in:
    library.zeInit(0)
    library.zeDriverGet(c.byref(c.c_uint32(1)), c.byref(driver))
    library.zeDeviceGet(driver, c.byref(c.c_uint32(1)), c.byref(device))
kept = []

# The handles that each function takes, by position. Most take a context and a device.
TAKES = {
    "zeContextCreate|zexDriver|zeRTAS": "driver",
    "zeCommandListCreateClone|zeCommandListEndGraph": "command_list",
    "zeFence": "command_queue",
    "zeEventCreate": "event_pool",
    "zeImageView": "context device - image",
    "zeMemAllocDevice": "context - - - device",
    "zeMemAllocShared": "context - - - - device",
    "zeVirtualMemMap": "context - - physical_memory",
    "zeKernel": "module",
    "zeGraphInstantiate": "graph",
    "zeDevice|zetDebugAttach": "device",
    "zetMetricStreamerOpen": "context device - - null",
    "zetMetricQueryCreate": "metric_query_pool",
    "zeEventPool|.*CounterBased.*Open|zeMemAllocHost|zeVirtual|zeGraphCreate|zetTracer": "context",
    "zeModuleDynamicLink|zeModuleInspect|zel": "",
    "": "context device",
}
parents = {"driver": driver.value, "device": device.value, "null": 0}


def parent(kind):
    if kind not in parents:
        (parents[kind],) = create(next(row for row in ACQUIRES if row.kind == kind))
    return parents[kind]


def parents_of(row):
    if is_stand_in:
        return {}
    if row.role == "acquire":
        kinds = next(kinds for pattern, kinds in TAKES.items() if re.match(pattern, row.function))
    else:
        kinds = "" if row.at == 0 else "driver" if "Driver" in row.function else "context"
    return {i: parent(kind) for i, kind in enumerate(kinds.split()) if kind != "-"}


def words(*values, length=16):
    kept.append((c.c_uint64 * length)(*values))
    return kept[-1]


def find(row):
    if row.route == "export":
        return getattr(library, row.function, None)
    found = c.c_void_p()
    library.zeDriverGetExtensionFunctionAddress(driver, row.function.encode(), c.byref(found))
    return c.CFUNCTYPE(c.c_int)(found.value) if found else None


def call(row, given):
    """Every pointer that is not given leads to a descriptor of zeros."""
    function = find(row)
    if function is None:
        return False
    given = parents_of(row) | given
    filler = {"u32": 1, "u64": 0x1122334455667788, "size": SIZE}
    values = [given.get(i, filler.get(name) or c.addressof(words())) for i, name in enumerate(row.types)]
    blob = given.get("blob", list(range(11, 19)))
    function.argtypes = [{"u32": c.c_uint32, "struct64": Blob}.get(name, c.c_uint64) for name in row.types]
    result = function(*(Blob(tuple(blob)) if name == "struct64" else value for name, value in zip(row.types, values)))
    if is_stand_in:
        sent = [word for name, value in zip(row.types, values) for word in (blob if name == "struct64" else [value])]
        seen = list((c.c_uint64 * len(sent)).in_dll(library, "seen"))
        if row.kind == "module_build_log" and row.role == "acquire":
            seen[row.at] = sent[row.at]  # a log passes through a private slot
        assert seen == sent, row.function
    return result == 0


def create(row, given={}):
    out = words()
    given = {row.at: c.addressof(out)} | given
    if row.handle.endswith("="):
        out[0] = given[row.at] = given.get("address") or c.addressof(words(length=SIZE))
    if row.handle.endswith("[]"):
        given[row.at - 1] = c.addressof(words(row.results))
    if "." in row.size or row.kind == "kernel":
        given[row.at - 1] = c.addressof(words(0, 0, 0, SIZE if "." in row.size else c.addressof(words(ord("k")))))
    if row.kind in ("module", "virtual_mapping"):
        given[4] = 0  # no log, and no offset
    if row.kind == "loader_tracer":
        given[0] = c.addressof(words(1, 0, 1))
    if row.function == "zeModuleDynamicLink":
        given[0] = 0
    if row.function in ("zeContextCreateEx", "zeEventPoolCreate"):
        given[2] = 0  # no devices
    if row.function.startswith("zeMemAlloc"):
        given[row.at - (1 if "Host" in row.function else 2)] = 0  # the alignment
    return list(out[:row.results]) if call(row, given) else []


def release(name, handle):
    row = BY_NAME[name]
    return call(row, {row.at: handle})


def exercise(row, releaser):
    """Makes the object, with what it needs, and releases all that the test does not ask about."""
    given, cleanup = {}, []
    if row.function == "zeModuleCreate" and row.kind != "module":
        module = words()
        given[3] = c.addressof(module)
        cleanup.append(lambda: release("zeModuleDestroy", module[0]))
    if row.kind == "virtual_mapping" and (releaser or not is_stand_in):
        (given["address"],) = create(BY_NAME["zeVirtualMemReserve"])
        if releaser == "zeVirtualMemUnmap":
            cleanup.append(lambda: release("zeVirtualMemFree", given["address"]))
        elif not releaser:
            made["zeVirtualMemReserve", "virtual_reservation"] += 1
    handles = create(row, given)
    for handle in handles if releaser else []:
        assert release(releaser, handle), releaser
    for step in cleanup:
        step()
    return len(handles)


made = {}
for acquire in ACQUIRES:
    releasers = [name for name in acquire.released_by.split(",") if find(BY_NAME[name])]
    for each in releasers if sys.argv[2] == "release" else [None]:
        if count := exercise(acquire, each):
            made[acquire.function, acquire.kind] = count
for kind, handle in reversed(list(parents.items())[3:]):
    assert release(next(row for row in ACQUIRES if row.kind == kind).released_by.split(",")[0], handle)
print(json.dumps([[*key, count] for key, count in made.items()]))
