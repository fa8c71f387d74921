"""tensors.py ALLOCATOR usm|mapped KEPT: takes five blocks beside the real PyTorch, and keeps some of them."""

import ctypes
import sys

import torch

library = ctypes.CDLL(sys.argv[1])
library.allocate.restype = ctypes.c_void_p
tracer = ctypes.CDLL(None)

mark = tracer.zeleak_preload_mark()
blocks = [library.allocate(sys.argv[2] == "mapped") for _ in range(5)]
on_cpu = torch.ones(1000)
for block in blocks[int(sys.argv[3]):]:
    library.release(ctypes.c_void_p(block))
print(tracer.zeleak_preload_live_since(mark))
