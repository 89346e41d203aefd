"""curig.h, for ctypes."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint, c_void_p

GLOBAL = 1
NO_DRIVER = 2
NO_PROBE = 4


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("target", c_char_p),
        ("libraries", POINTER(c_char_p)),
        ("dirs", POINTER(c_char_p)),
        ("cuda", c_int),
        ("flags", c_uint),
        ("python_path", POINTER(c_char_p)),
    )


library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libcurig.so.1"))


def _declare(name: str, result: type | None, *arguments: type) -> None:
    function = getattr(library, name)
    function.restype, function.argtypes = result, arguments


_declare("curig_preload", c_void_p, POINTER(Options))
_declare("curig_plan", c_void_p, POINTER(Options))
_declare("curig_doctor", c_void_p, POINTER(Options))
_declare("curig_ready", c_int, c_void_p)
_declare("curig_path", c_char_p, c_void_p, c_char_p)
_declare("curig_report", c_char_p, c_void_p)
_declare("curig_report_json", c_char_p, c_void_p)
_declare("curig_free", None, c_void_p)
_declare("curig_version", c_char_p)


def c_text(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a null character in it")
    return encoded


def c_list(texts: list[bytes]) -> ctypes.Array[c_char_p]:
    return (c_char_p * (len(texts) + 1))(*texts, None)
