"""graph_captures.py destroy|keep|stale: captures a graph in every mix of the exported (Ext) and extension (Exp)
functions. A loader that wraps handles gives the graph one value in the first form, and another in the second."""

import itertools
import sys
from ctypes import CDLL, CFUNCTYPE, byref, c_int, c_uint32, c_uint64, c_void_p

ze = CDLL("libze_loader.so.1")
driver, device, context, drivers_context, exported_list, drivers_list = (c_void_p() for _ in range(6))
descriptor = (c_uint64 * 8)()
assert ze.zeInit(0) == 0
assert ze.zeDriverGet(byref(c_uint32(1)), byref(driver)) == 0
assert ze.zeDeviceGet(driver, byref(c_uint32(1)), byref(device)) == 0
assert ze.zeContextCreate(driver, descriptor, byref(context)) == 0
assert ze.zeCommandListCreateImmediate(context, device, descriptor, byref(exported_list)) == 0
assert ze.zelLoaderTranslateHandle(4, exported_list, byref(drivers_list)) == 0
assert ze.zelLoaderTranslateHandle(2, context, byref(drivers_context)) == 0
CONTEXTS = {"Ext": context, "Exp": drivers_context}
LISTS = {"Ext": exported_list, "Exp": drivers_list}


def call(name, form, *arguments):
    if form == "Ext":
        return getattr(ze, name + form)(*arguments)
    found = c_void_p()
    assert ze.zeDriverGetExtensionFunctionAddress(driver, (name + form).encode(), byref(found)) == 0
    return CFUNCTYPE(c_int, *[c_void_p] * len(arguments))(found.value)(*arguments)


def obtain(name, form, source):
    graph = c_void_p()
    rest = [byref(graph), None] if form == "Exp" else [None, byref(graph)]
    assert call(name, form, source, *([byref(graph)] if name == "zeCommandListGetGraph" else rest)) == 0
    return graph


def capture(begin, into_own, get, end):
    """The graph's value in each form that the program has seen."""
    values = {}
    if into_own:
        values[begin] = obtain("zeGraphCreate", begin, CONTEXTS[begin])
        assert call("zeCommandListBeginCaptureIntoGraph", begin, LISTS[begin], values[begin], None) == 0
    else:
        assert call("zeCommandListBeginGraphCapture", begin, LISTS[begin], None) == 0
    if get:
        values[get] = obtain("zeCommandListGetGraph", get, LISTS[get])
    values[end] = obtain("zeCommandListEndGraphCapture", end, LISTS[end])
    return values


two_values = 0
for *steps, last in itertools.product(LISTS, [True, False], [None, *LISTS], LISTS, LISTS):
    values = capture(*steps)
    two_values += len({graph.value for graph in values.values()}) == 2
    form = last if last in values else steps[-1]
    if sys.argv[1] != "keep":
        assert call("zeGraphDestroy", form, values[form]) == 0
print(two_values)

assert ze.zeCommandListDestroy(exported_list) == 0
if sys.argv[1] == "stale":
    call("zeCommandListBeginGraphCapture", "Ext", exported_list, None)
    call("zeCommandListGetGraph", "Ext", exported_list, byref(c_void_p()))
assert ze.zeContextDestroy(context) == 0
