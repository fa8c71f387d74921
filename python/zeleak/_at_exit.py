"""Tells the tracer what Python still refers to. zeleak.pth imports this last of all, at exit."""

import gc

from . import _cells, _holders, _roots, _tracer

if _holders.CAN_WALK and _tracer.call("has_started"):
    _cells.tell_tracer()
    _holders.tell_tracer()
    # The threads that are left are daemons.
    _tracer.call("python_ends", bool(_roots.other_threads()) or gc.get_freeze_count() > 0)
