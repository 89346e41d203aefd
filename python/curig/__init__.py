"""Finds one coherent set of NVIDIA's CUDA libraries, and loads it.

result = curig.preload("libonnxruntime_providers_cuda.so")
if not result.ready:
    print(result)  # why not; nothing was loaded, so use the CPU
"""

from __future__ import annotations

import ctypes
import os
import sys

from curig import _native

# Importing typing, json or dataclasses takes longer than finding a set does.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, Union

    Path = Union[str, os.PathLike[str]]

__all__ = ["Finding", "Result", "doctor", "find", "plan", "preload"]
__version__: str = _native.library.curig_version().decode()


class Finding:
    """Something that is wrong. `severity` is "error", "warning" or "note"."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.code: str = fields["code"]
        self.severity: str = fields["severity"]
        self.message: str = fields["message"]
        self.evidence: list[str] = fields["evidence"]
        self.fix: str = fields["fix"]
        self.package: str | None = fields.get("package")

    def __repr__(self) -> str:
        return f"<{self.severity} {self.code}: {self.message}>"


class Result:
    """True if it is ready. Printing it gives the report."""

    def __init__(self, handle: int | None, loads: bool) -> None:
        self._handle, self._loads, self._library = handle, loads, _native.library
        self.ready: bool = bool(self._library.curig_ready(handle))

    def __del__(self) -> None:
        self._library.curig_free(self._handle)

    def __reduce__(self) -> str:
        raise TypeError("a Result cannot be copied or pickled; its `report` can")

    def __bool__(self) -> bool:
        return self.ready

    def __str__(self) -> str:
        text: bytes = self._library.curig_report(self._handle)
        return text.decode(errors="replace").rstrip("\n")

    def __repr__(self) -> str:
        return f"<curig.Result {str(self).splitlines()[0]}>"

    @property
    def report(self) -> dict[str, Any]:
        """What `curig doctor --json` prints."""
        import json

        fields: dict[str, Any] = json.loads(self._library.curig_report_json(self._handle))
        return fields

    @property
    def verdict(self) -> str:
        """One of "ready", "not-ready" and "unknown". `ready` is also true for the last."""
        verdict: str = self.report["verdict"]
        return verdict

    @property
    def findings(self) -> list[Finding]:
        """The first is the one to act on."""
        return [Finding(fields) for fields in self.report["findings"]]

    @property
    def loaded(self) -> list[str]:
        """The paths of the set that `preload` has put in this process, in the order of loading."""
        if not (self._loads and self.ready):
            return []
        return [library["path"] for library in self.report["libraries"]]

    def path(self, library: str) -> str | None:
        """By package ("cudnn"), file ("libcublasLt") or SONAME."""
        found: bytes | None = self._library.curig_path(self._handle, _native.c_text(library))
        return None if found is None else os.fsdecode(found)


def _ask(
    action: str,
    target: Path | None,
    libraries: Iterable[str] = (),
    dirs: Iterable[Path] = (),
    cuda: int | None = None,
    flags: int = 0,
) -> Result:
    def encoded(items: Iterable[Path]) -> list[bytes]:
        listed = [items] if isinstance(items, (str, os.PathLike)) else items
        return [_native.c_text(item) for item in listed]

    options = _native.Options(
        size=ctypes.sizeof(_native.Options),
        target=None if target is None else _native.c_text(target),
        libraries=_native.c_list(encoded(libraries)),
        dirs=_native.c_list(encoded(dirs)),
        cuda=cuda or 0,
        flags=flags,
        python_path=_native.c_list(encoded(entry for entry in sys.path if isinstance(entry, str))),
    )
    return Result(getattr(_native.library, f"curig_{action}")(options), action == "preload")


def _flags(require_driver: bool, probe: bool) -> int:
    return (0 if require_driver else _native.NO_DRIVER) | (0 if probe else _native.NO_PROBE)


def preload(
    target: Path | None = None,
    *,
    libraries: Iterable[str] = (),
    dirs: Iterable[Path] = (),
    cuda: int | None = None,
    require_driver: bool = True,
    probe: bool = True,
    global_symbols: bool = False,
) -> Result:
    """Loads what `target` needs and the packages in `libraries`; with neither, the fullest set.

    A `target` without a slash is sought in this environment, and is not itself loaded. `dirs` are
    places to prefer, and `cuda` is a major. Without `require_driver`, no GPU is asked for. Without
    `probe`, the driver is judged by its files and no child process is started.
    """
    flags = _flags(require_driver, probe) | (_native.GLOBAL if global_symbols else 0)
    return _ask("preload", target, libraries, dirs, cuda, flags)


def plan(
    target: Path | None = None,
    *,
    libraries: Iterable[str] = (),
    dirs: Iterable[Path] = (),
    cuda: int | None = None,
    require_driver: bool = True,
    probe: bool = True,
) -> Result:
    """What `preload` would do. It loads nothing."""
    return _ask("plan", target, libraries, dirs, cuda, _flags(require_driver, probe))


def find(library: str, *, dirs: Iterable[Path] = (), cuda: int | None = None) -> str | None:
    """The path of a library whose family is whole. It loads nothing, and needs no GPU."""
    result = plan(libraries=[library], dirs=dirs, cuda=cuda, require_driver=False)
    return result.path(library) if result.ready else None


def doctor(
    target: Path | None = None, *, require_driver: bool = True, probe: bool = True
) -> Result:
    """What `curig doctor` says of `target`; by default, of this Python's environment."""
    chosen = sys.executable if target is None else target
    return _ask("doctor", chosen, flags=_flags(require_driver, probe))
