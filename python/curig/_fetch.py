"""curig_fetch.h, for ctypes. Its library is larger, so it is loaded on first use."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_uint64, c_void_p

from curig import _native
from curig._result import Result

Consent = CFUNCTYPE(c_int, c_void_p, c_char_p, c_uint64)
Progress = CFUNCTYPE(c_int, c_void_p, c_char_p, c_uint64, c_uint64)


class How(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("project", c_char_p),
        ("release", c_char_p),
        ("consent", Consent),
        ("progress", Progress),
        ("context", c_void_p),
    )


library = _native.load("libcurig_fetch.so.1")
library.curig_fetch.restype = c_void_p
library.curig_fetch.argtypes = (POINTER(_native.Options), POINTER(How))


def run(
    options: _native.Options,
    project: bytes | None,
    release: bytes | None,
    consent: Callable[[str, int], object] | None,
    progress: Callable[[str, int, int], object] | None,
) -> Result:
    # ctypes would print what a callback raises, and go on.
    raised: list[BaseException] = []

    def ask(_: int, question: bytes, size: int) -> bool:
        try:
            return consent is None or bool(consent(question.decode(errors="replace"), size))
        except BaseException as error:
            raised.append(error)
            return False

    def tell(_: int, package: bytes, done: int, total: int) -> bool:
        try:
            name = package.decode(errors="replace")
            return progress is not None and progress(name, done, total) is False
        except BaseException as error:
            raised.append(error)
            return True

    how = How(ctypes.sizeof(How), project, release, Consent(ask), Progress(tell))
    result = Result(library.curig_fetch(options, how), False, library)
    if raised:
        raise raised[0]
    return result
