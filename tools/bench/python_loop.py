"""python_loop.py calls|tracemalloc|plain COUNT: prints the nanoseconds for one repetition.

The first two create and destroy an event through ctypes, 30 frames deep. The last makes no call once it has begun.
"""

import ctypes
import sys
import time
import tracemalloc
from ctypes import byref, c_uint32, c_void_p

DEPTH = 30
MODE, COUNT = sys.argv[1], int(sys.argv[2])
ze = ctypes.CDLL("libze_loader.so.1")
driver, context, pool, event = c_void_p(), c_void_p(), c_void_p(), c_void_p()
description = (c_uint32 * 8)(0, 0, 0, 0, 0, 1)


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def loop(depth: int) -> None:
    if depth > 0:
        return loop(depth - 1)
    for _ in range(COUNT):
        if MODE == "plain":
            fibonacci(8)
        else:
            ze.zeEventCreate(pool, description, byref(event))
            ze.zeEventDestroy(event)


assert ze.zeInit(0) == ze.zeDriverGet(byref(c_uint32(1)), byref(driver)) == 0
assert ze.zeContextCreate(driver, description, byref(context)) == 0
assert ze.zeEventPoolCreate(context, description, 0, None, byref(pool)) == 0
if MODE == "tracemalloc":
    tracemalloc.start(DEPTH)
start = time.perf_counter_ns()
loop(DEPTH - 2)
print((time.perf_counter_ns() - start) / COUNT)
ze.zeEventPoolDestroy(pool)
ze.zeContextDestroy(context)
