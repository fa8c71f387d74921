"""python_walk.py COUNT: prints the seconds that finding all holders takes among that many Python objects.

A fifth each are instances, dicts, lists, tuples and strings. One record in a thousand has an array.
"""

import ctypes
import sys
import time

from zeleak import _holders

ze = ctypes.CDLL("libze_loader.so.1")
assert ze.zeInit(0) == 0 and ze.zeDriverGet(ctypes.byref(ctypes.c_uint32(1)), ctypes.byref(ctypes.c_void_p())) == 0


class Array:
    def __init__(self, address: int) -> None:
        self.__sycl_usm_array_interface__ = {"data": (address, False), "syclobj": "gpu"}


class Record:
    def __init__(self, number: int) -> None:
        self.fields = {"items": [(str(number), Array(number + 1) if number % 1000 == 0 else None)]}


RECORDS = [Record(number) for number in range(int(sys.argv[1]) // 5)]
start = time.perf_counter()
_holders.tell_tracer()
print(time.perf_counter() - start)
