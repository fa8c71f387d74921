"""The functions of libzeleak.so, if it is preloaded."""

from __future__ import annotations

import ctypes
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64

# From one mark up to another.
Period = tuple[int, int]

_PROCESS = ctypes.CDLL(None)
LIBRARY = _PROCESS if hasattr(_PROCESS, "zeleak_preload_mark") else None

_SIGNATURES = {
    "zeleak_preload_mark": ctypes.CFUNCTYPE(c_uint64),
    "zeleak_preload_live_since": ctypes.CFUNCTYPE(c_size_t, c_uint64),
    "zeleak_preload_ignore_since": ctypes.CFUNCTYPE(None, c_uint64),
    "zeleak_preload_set_label": ctypes.CFUNCTYPE(None, c_char_p),
    "zeleak_preload_watch": ctypes.CFUNCTYPE(None, c_uint32),
    "zeleak_preload_watched_peak": ctypes.CFUNCTYPE(c_size_t, c_uint32),
    "zeleak_preload_size_in": ctypes.CFUNCTYPE(c_size_t, c_char_p),
    "zeleak_preload_suspects": ctypes.CFUNCTYPE(c_size_t, c_uint32, c_uint32),
    "zeleak_preload_has_started": ctypes.CFUNCTYPE(c_size_t),
    "zeleak_preload_set_holders": ctypes.CFUNCTYPE(None, c_char_p),
    "zeleak_preload_python_ends": ctypes.CFUNCTYPE(None, c_bool),
    "zeleak_preload_name_cell": ctypes.CFUNCTYPE(None, c_char_p, c_char_p),
    "zeleak_preload_describe_peak": ctypes.CFUNCTYPE(c_size_t, c_uint32, c_int),
    "zeleak_preload_describe_sites": ctypes.CFUNCTYPE(c_size_t, c_uint32, c_uint32, c_int),
    "zeleak_preload_describe_totals": ctypes.CFUNCTYPE(c_size_t, c_uint32, c_uint32, c_int),
    "zeleak_preload_describe_errors": ctypes.CFUNCTYPE(c_size_t, c_uint32, c_uint32, c_int),
}
_FUNCTIONS = {name: signature((name, LIBRARY)) for name, signature in _SIGNATURES.items()} if LIBRARY else {}


def call(name: str, *arguments: int | bytes) -> int:
    """0 if the process is not traced."""
    return int(_FUNCTIONS[f"zeleak_preload_{name}"](*arguments) or 0) if LIBRARY else 0


def describe(what: str, *arguments: int) -> tuple[int, str]:
    """The result of a function that writes to a descriptor, and what it wrote."""
    # conda's interpreters lack os.memfd_create, and tempfile would import a script's own random.py.
    with open(_PROCESS.memfd_create(b"zeleak.answer", 1), "rb") as text:  # 1 is MFD_CLOEXEC
        result = call(f"describe_{what}", *arguments, text.fileno())
        text.seek(0)
        return result, text.read().decode(errors="backslashreplace")


def errors_in(periods: list[Period]) -> str:
    """The errors of the periods that fail the gate, with the stacks; empty if there are none."""
    counts, texts = zip(*(describe("errors", *period) for period in periods))
    count = sum(counts)
    return f"caused {count} error{'' if count == 1 else 's'}\n{''.join(texts)}" if count else ""
