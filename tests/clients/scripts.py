"""scripts.py NAME: ordinary dpctl and dpnp scripts. Only `lost`, `overstated` and `unordered` have a fault."""

import ctypes
import multiprocessing
import sys
import threading

import dpctl
import dpctl.memory

KEPT = []


def block(_=None):
    memory = dpctl.memory.MemoryUSMDevice(256, queue=dpctl.SyclQueue())
    memory.memset(1)
    return memory


def array(size=100):
    import dpnp
    return dpnp.sin(dpnp.arange(size, dtype="f4") * 2) + dpnp.ones(size, dtype="f4").sum()


def keep(size):
    KEPT.append((block(), array(size)))
    return KEPT[-1][1].size


def threads():
    array()  # dpnp can deadlock, traced or not, if several threads are the first to use one of its modules
    workers = [threading.Thread(target=keep, args=(size,)) for size in range(1, 5)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def processes(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(keep, [1, 2, 3]) == [1, 2, 3]


def lost():
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(dpctl.memory.MemoryUSMDevice(256)))


def overstated():
    import dpnp

    class Overstated:
        __sycl_usm_array_interface__ = None

    array = dpnp.ones(100, dtype="f4")
    Overstated.__sycl_usm_array_interface__ = array.__sycl_usm_array_interface__ | {"shape": (200,)}
    return dpnp.sin(dpnp.ndarray(200, dtype="f4", buffer=dpctl.memory.as_usm_memory(Overstated()))).asnumpy()


def two_queues(waits=True):
    import dpnp

    first = dpctl.SyclQueue()
    second = dpctl.SyclQueue(first.sycl_context, first.sycl_device)
    array = dpnp.zeros(1000, dtype="f4", sycl_queue=first)

    class Shared:
        __sycl_usm_array_interface__ = array.__sycl_usm_array_interface__ | {"syclobj": second}

    same = dpnp.ndarray(1000, dtype="f4", buffer=dpctl.memory.as_usm_memory(Shared()))
    first.wait()
    array += 1
    if waits:
        first.wait()
    return dpnp.sin(same).asnumpy()


def unordered():
    return two_queues(waits=False)


if __name__ == "__main__":
    name = sys.argv[1]
    if name in ["fork", "spawn", "forkserver"]:
        processes(name)
    else:
        result = globals().get(name, dpctl.SyclQueue)()
    print("ran", name)
