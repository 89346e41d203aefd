"""What a request gives."""

from __future__ import annotations

import ctypes
import os

from curig import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _text(text: bytes | None) -> str | None:
    return None if text is None else os.fsdecode(text)


class Finding:
    """Something that is wrong. `severity` is "error", "warning" or "note"."""

    def __init__(self, fields: dict[str, Any], advice: str | None = None) -> None:
        self.code: str = fields["code"]
        self.severity: str = fields["severity"]
        self.message: str = fields["message"]
        self.evidence: list[str] = fields["evidence"]
        self.fix: str = fields["fix"]
        self.advice: str = advice or self.fix  # for a user who has no curig command
        self.package: str | None = fields.get("package")

    def __repr__(self) -> str:
        return f"<{self.severity} {self.code}: {self.message}>"


class _Row:
    def __repr__(self) -> str:
        return f"<curig.{type(self).__name__} {vars(self)}>"


class Library(_Row):
    """`path` is None if it is needed and not found."""

    def __init__(self, row: _native.Library) -> None:
        self.name: str = os.fsdecode(row.name)
        self.package, self.path = _text(row.package), _text(row.path)
        self.version, self.found_by = _text(row.version), _text(row.found_by)


class Driver(_Row):
    """`cuda` is the newest release that it knows."""

    def __init__(self, row: _native.Driver) -> None:
        self.path: str = os.fsdecode(row.path)
        self.version, self.cuda = _text(row.version), _text(row.cuda)


class Gpu(_Row):
    """`capability` is 90 for sm_90."""

    def __init__(self, row: _native.Gpu) -> None:
        self.name = _text(row.name)
        self.capability: int | None = row.capability or None


class Result:
    """True if it is ready. Printing it gives the report."""

    def __init__(
        self, handle: int | None, loads: bool, library: ctypes.CDLL = _native.library
    ) -> None:
        self._handle, self._loads, self._library = handle, loads, library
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
        rows = self._rows(self._library.curig_finding_at)
        return [
            Finding(fields, _text(rows[at].advice))
            for at, fields in enumerate(self.report["findings"])
        ]

    @property
    def loaded(self) -> list[str]:
        """The paths of the set that `preload` has put in this process, in the order of loading."""
        if not (self._loads and self.ready):
            return []
        return [library.path for library in self.libraries if library.path]

    def _rows(self, function: Any) -> list[Any]:
        rows: list[Any] = []
        while row := function(self._handle, len(rows)):
            rows.append(row.contents)
        return rows

    @property
    def libraries(self) -> list[Library]:
        return [Library(row) for row in self._rows(self._library.curig_library_at)]

    @property
    def gpus(self) -> list[Gpu]:
        return [Gpu(row) for row in self._rows(self._library.curig_gpu_at)]

    @property
    def driver(self) -> Driver | None:
        row = self._library.curig_driver_of(self._handle)
        return Driver(row.contents) if row else None

    @property
    def cuda(self) -> int | None:
        """The major of the set."""
        major: int = self._library.curig_cuda(self._handle)
        return major or None

    @property
    def folder(self) -> str | None:
        """What `pin` or `fetch` has filled."""
        return _text(self._library.curig_folder(self._handle))

    def path(self, library: str) -> str | None:
        """By package ("cudnn"), file ("libcublasLt") or SONAME."""
        return _text(self._library.curig_path(self._handle, _native.c_text(library)))
