"""script.py NAME: leaks from every sort of Python frame. A comment "@N" marks the line that allocates N bytes."""

import asyncio
import ctypes
import multiprocessing
import os
import sys
import threading
import time

import gpu

allocate = gpu.ze.zeMemAllocHost


def inner(size):
    allocate(*gpu.arguments(size))  # @inner


def outer(size):
    inner(size)  # @outer


def holding_the_gil():
    gpu.with_gil.zeMemAllocHost(*gpu.arguments(2))  # @2


def generator():
    yield
    allocate(*gpu.arguments(3))  # @3


async def coroutine():
    await asyncio.sleep(0)
    allocate(*gpu.arguments(4))  # @4


class Tensor:
    def __init__(self):
        allocate(*gpu.arguments(5))  # @5


def größe_测试():
    allocate(*gpu.arguments(6))  # @6


def called_back():
    inner(8)  # @called_back


def calls_c():
    ctypes.CDLL(sys.argv[2]).through_c(ctypes.CFUNCTYPE(None)(called_back))  # @calls_c


def forms():
    outer(1)  # @forms
    holding_the_gil()
    list(generator())
    asyncio.run(coroutine())
    for _ in range(100):  # until the interpreter has specialised the call
        Tensor()
    größe_测试()
    thread = threading.Thread(target=outer, args=(7,))
    thread.start()
    thread.join()


def reused_code():
    """Each code object takes the place of the one before, and differs from it in one thing only."""
    for n in range(300):
        name, file, gap = [(f"f{n:03}", "same.py", 0), ("same", f"m{n:03}.py", 0), ("same", "same.py", n % 100)][
            n // 100
        ]
        names = {"allocate": allocate, "gpu": gpu, "n": n + 1}
        exec(compile(f"def {name}():" + "\n" * (gap + 1) + " allocate(*gpu.arguments(n))", file, "exec"), names)
        names.pop(name)()


def workers():
    for method, size in ("spawn", 1), ("fork", 2):
        worker = multiprocessing.get_context(method).Process(target=outer, args=(size,))
        worker.start()
        worker.join()


def killed():
    outer(1)
    os.kill(os.getpid(), 9)


def daemons():
    def forever(depth):
        while depth == 0:
            gpu.Block(1)
        forever(depth - 1)

    for _ in range(4):
        threading.Thread(target=forever, args=(40,), daemon=True).start()
    time.sleep(0.02)


def unobserved():
    before = sys.getrefcount(inner.__code__), set(sys.modules)
    outer(1)
    assert (before, sys.gettrace(), sys.getprofile()) == (
        (sys.getrefcount(inner.__code__), set(sys.modules)),
        None,
        None,
    )


if __name__ == "__main__":
    globals()[sys.argv[1]]()  # @module
