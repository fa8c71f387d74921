"""An ordinary script. The report passes over the interpreter's frames, and names the line that allocated."""

import ctypes
from ctypes import byref, c_size_t, c_uint32, c_void_p

ze = ctypes.CDLL("libze_loader.so.1")
driver, device, context = c_void_p(), c_void_p(), c_void_p()
description = (c_uint32 * 8)()
ze.zeInit(0)
ze.zeDriverGet(byref(c_uint32(1)), byref(driver))
ze.zeDeviceGet(driver, byref(c_uint32(1)), byref(device))
ze.zeContextCreate(driver, description, byref(context))


def step() -> c_void_p:
    batch = c_void_p()
    ze.zeMemAllocDevice(context, description, c_size_t(4 << 20), c_size_t(0), device, byref(batch))
    return batch


for _ in range(3):
    step()
ze.zeContextDestroy(context)
