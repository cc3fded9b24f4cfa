"""Writing a new plugin package from the templates."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from slbench.errors import InputError
from slbench.files import replacing_folder
from slbench.plugin.discovery import installed

_TEMPLATES = Path(__file__).parent / "templates"
_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_FIRST_COMMANDS = {
    "representation": "slbench submit $name --suite starter",
    "tokens": "slbench run sentence $name --on rotten-tomatoes --protocol quick",
    "head": "slbench run --on starter --with-head $name",
    "dataset": "slbench run --on $name",
}


def first_command(name: str, kind: str) -> str:
    return Template(_FIRST_COMMANDS[kind]).substitute(name=name)


def write_package(name: str, kind: str, parent: Path) -> Path:
    """Returns the package's folder. Nothing that exists is touched."""
    if not _NAME.fullmatch(name) or len(name) > 60:
        raise InputError(
            f'"{name}" can\'t be a name. Use lower-case letters, digits and hyphens, as in my-basis.'
        )
    words = re.split("[-_]", name)
    package, folder = "_".join(["slbench", *words]), parent / name
    if (
        installed().is_input(name)
        or name in installed().entries["representation" if kind == "tokens" else kind]
        or find_spec(package)
    ):
        raise InputError(f'The name "{name}" is taken. Choose another.')
    if folder.exists():
        raise InputError(f"{folder} already exists. Choose another name, or move it.")
    values = {
        "name": name,
        "package": package,
        "Class": "".join(map(str.title, words)) + ("Head" if kind == "head" else "Features"),
        "command": first_command(name, kind),
    }
    files = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"tests/test_{package}.py": "test.py",
        f"{package}/__init__.py": f"{kind}_hook.py",
        f"{package}/{kind}.py": f"{kind}.py",
    }
    with replacing_folder(folder, replace=False) as draft:
        for path, template in files.items():
            text = (_TEMPLATES / f"{template}.tmpl").read_text(encoding="utf-8")
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_text(Template(text).substitute(values), encoding="utf-8")
    return folder
