"""Judging only after the frees that Python and its libraries put off."""

import gc
import sys
import time

from . import _tracer

# A host task drops its arguments just after it is seen to have ended, on a thread of SYCL's.
_PAUSES = (0.0, 0.05, 0.25)


def _let_frees_finish() -> None:
    """It imports nothing, and starts no device that the program has not."""
    gc.collect()
    if order_manager := getattr(sys.modules.get("dpctl.utils"), "SequentialOrderManager", None):
        order_manager.clear()
    xpu = sys.modules.get("torch.xpu")
    if xpu is not None and xpu.is_initialized():
        for device in range(xpu.device_count()):
            xpu.synchronize(device)
    gc.collect()


def leaks_in(periods: list[_tracer.Period]) -> str:
    """What the periods have left live, with the stacks; empty if nothing."""
    message = ""
    for pause in _PAUSES:
        if not any(_tracer.call("suspects", *period) for period in periods):
            return ""
        time.sleep(pause)
        _let_frees_finish()
        counts, texts = zip(*map(_tracer.describe, periods))
        if (count := sum(counts)) == 0:
            return ""
        message = f"{count} object{' was' if count == 1 else 's were'} left live\n{''.join(texts)}"
    return message
