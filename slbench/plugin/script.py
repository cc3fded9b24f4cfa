"""Unpackaged code, `my_file.py:Name`. Its source travels, so that every worker runs exactly what was hashed."""

import atexit
import shutil
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from slbench.errors import InputError
from slbench.plugin.code import hash_files, imported_packages, is_known


@dataclass
class _Imported:
    """A script in this process: the folder that it came from, and its neighbours' modules."""

    folder: Path
    neighbours: dict[str, ModuleType]


_imported: dict[str, _Imported] = {}
_active = ""


@dataclass(frozen=True)
class Script:
    """`sources` holds the file and the modules beside it that it imports, by their paths from its folder."""

    path: Path
    attribute: str
    sources: Mapping[Path, bytes]

    @classmethod
    def read(cls, path: Path, attribute: str) -> "Script":
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        path = path.resolve()
        sources: dict[Path, bytes] = {}
        waiting = [path]
        while waiting:
            file = waiting.pop()
            if (name := file.relative_to(path.parent)) not in sources:
                sources[name] = file.read_bytes()
                for package in imported_packages(sources[name]):
                    if package != "slbench" and not is_known(package):
                        waiting += [
                            *path.parent.glob(f"{package}.py"),
                            *(path.parent / package).rglob("*.py"),
                        ]
        return cls(path, attribute, sources)

    @cached_property
    def code(self) -> str:
        return hash_files(self.sources)

    @cached_property
    def neighbours(self) -> set[str]:
        return {name.parts[0].removesuffix(".py") for name in self.sources}

    def other_imports(self) -> set[str]:
        return {
            name for source in self.sources.values() for name in imported_packages(source)
        } - self.neighbours

    def load(self) -> Any:
        # The name holds the hash, so that a notebook sees an edit and no other module is shadowed.
        name = f"{self.path.stem.replace('.', '_')}_{self.code}"
        if name != _active:
            self._activate(name)
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(_imported[name].folder / self.path.name)
            try:
                exec(compile(self.sources[Path(self.path.name)], module.__file__, "exec"), module.__dict__)
            except BaseException:
                del sys.modules[name]
                raise
            _imported[name].neighbours = self._loaded_neighbours()
            for own in (module, *_imported[name].neighbours.values()):
                cloudpickle.register_pickle_by_value(own)  # so that a saved model needs no copy of the files
        return getattr(sys.modules[name], self.attribute)

    def _activate(self, name: str) -> None:
        """Two scripts may each have a `utils` beside them, so neighbours are swapped in by name."""
        global _active
        if name not in _imported:
            _imported[name] = _Imported(self._folder(), {})
        for other in self._loaded_neighbours():
            del sys.modules[other]
        sys.modules.update(_imported[name].neighbours)
        folder = str(_imported[name].folder)
        sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
        _active = name

    def _loaded_neighbours(self) -> dict[str, ModuleType]:
        names = self.neighbours - {self.path.stem}
        return {name: module for name, module in sys.modules.items() if name.partition(".")[0] in names}

    def _folder(self) -> Path:
        """Its own, with any data files in it, if the same code is there. On another machine, a copy."""
        files = {self.path.parent / name: source for name, source in self.sources.items()}
        if all(file.is_file() and file.read_bytes() == source for file, source in files.items()):
            return self.path.parent
        folder = Path(tempfile.mkdtemp(prefix="slbench-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        for name, source in self.sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(source)
        return folder
