"""all_layers.py LIBRARY: uses Level Zero, SYCL and a pool from two threads, until it is killed."""

import ctypes
import sys
import threading
from ctypes import c_size_t, c_void_p

import gpu

sycl, tracer = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(None)
launch_kernel, allocate = sycl._Z13launch_kerneli, sycl._Z8allocatem
launch_kernel(0)
started = threading.Barrier(3)


def work(pool):
    kept = []
    for step in range(10**9):
        kept.append(gpu.Block(4096))
        tracer.zeleak_preload_pool_alloc(pool, kept[-1].pointer, c_size_t(64))
        launch_kernel(0)
        allocate(c_size_t(256))
        if step % 3 == 2:
            tracer.zeleak_preload_pool_free(pool, c_void_p(kept[-1].pointer.value))
            kept.pop()
        if step == 2:
            started.wait()


for name in b"one", b"other":
    threading.Thread(target=work, args=[name]).start()
started.wait()
print("ready", flush=True)
