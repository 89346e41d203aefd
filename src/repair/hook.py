"""Lets packages find their CUDA libraries. `curig fix` wrote this; `curig fix --undo` removes it.

It does nothing until a module that _curig_hook.txt names is imported, and it does not need curig.
"""

import os
import sys

TYPE_CHECKING = False  # importing typing would take longer than all of this
if TYPE_CHECKING:
    from typing import Any

SITE = os.path.dirname(__file__)


def load(path: str, needs_driver: bool) -> None:
    import ctypes

    def opens(name: str, mode: int = os.RTLD_LOCAL) -> bool:
        try:
            ctypes.CDLL(name, mode)
        except OSError:
            return False
        return True

    # With no driver, ONNX Runtime crashes if it finds its libraries, and uses the CPU if not.
    if needs_driver and not opens("libcuda.so.1"):
        return
    if not opens(os.path.basename(path), os.RTLD_NOLOAD):
        opens(path)


def carry_out(action: str, argument: str) -> None:
    name, _, value = argument.partition("=")
    if action in ("load", "load-with-driver"):
        load(os.path.join(SITE, argument), action != "load")
    elif action == "set":
        os.environ[name] = value
    elif action == "prepend":
        os.environ[name] = value + ":" + os.environ[name] if os.environ.get(name) else value


class Finder:
    def __init__(self, text: str) -> None:
        self.lines = [line.split("\t") for line in text.split("\n") if line.count("\t") == 2]
        self.modules = {module for line in self.lines for module in line[0].split()}

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in self.modules:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (one.find_spec(name, path, target) for one in later if hasattr(one, "find_spec"))
        spec: Any = next((spec for spec in specs if spec is not None), None)
        if spec is None or not hasattr(spec.loader, "create_module"):
            return spec
        # Asking whether a package is installed comes here too, and must load nothing.
        create = spec.loader.create_module

        def prepare_and_create(its_spec: "Any") -> "Any":
            if its_spec.name == name:
                self.prepare(name)
            return create(its_spec)

        spec.loader.create_module = prepare_and_create
        return spec

    def prepare(self, name: str) -> None:
        due = [line for line in self.lines if name in line[0].split()]
        self.lines = [line for line in self.lines if line not in due]
        for _, action, argument in due:
            carry_out(action, argument)


def start() -> None:
    try:
        with open(os.path.join(SITE, "_curig_hook.txt"), "rb") as file:
            sys.meta_path.insert(0, Finder(os.fsdecode(file.read())))
    except OSError:
        pass


start()
