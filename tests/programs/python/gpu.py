"""Level Zero through ctypes. The size of an allocation tells a test which one it is."""

import ctypes
from ctypes import byref, c_size_t, c_uint32, c_void_p

ze = ctypes.CDLL("libze_loader.so.1")
with_gil = getattr(ctypes, "PyDLL", ctypes.CDLL)("libze_loader.so.1")  # PyPy has none
driver, context = c_void_p(), c_void_p()
description = (c_uint32 * 8)()
assert ze.zeInit(0) == ze.zeDriverGet(byref(c_uint32(1)), byref(driver)) == 0
assert ze.zeContextCreate(driver, description, byref(context)) == 0
if hasattr(ctypes.CDLL(None), "zeleak_preload_ignore"):
    ctypes.CDLL(None).zeleak_preload_ignore(context)


def arguments(size, out=None):
    return context, description, c_size_t(size), c_size_t(0), byref(c_void_p() if out is None else out)


class Block:
    def __init__(self, size):
        self.pointer = c_void_p()
        assert ze.zeMemAllocHost(*arguments(size, self.pointer)) == 0

    def __del__(self, free=ze.zeMemFree, context=context):
        free(context, self.pointer)


class Array(Block):
    """What the walk knows as an owner of memory."""

    @property
    def __sycl_usm_array_interface__(self):
        raise SystemExit("the walk has run the program's code")


def lose(thing):
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))
