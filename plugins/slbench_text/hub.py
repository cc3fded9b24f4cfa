"""From a model's name to a folder that holds it. The network is used only until it is downloaded."""

import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import slbench

# A single file of weights, or the last of several shards.
LAST_WEIGHTS = re.compile(r"(pytorch_)?model(-(\d+)-of-\3)?\.(safetensors|bin)")
VOCABULARY = re.compile(r"tokenizer|vocab|\.model$")
SETTINGS_SUFFIXES = {".json", ".txt", ".model", ".jinja", ".codes", ".spm"}


def read_json(path: Path) -> Any:
    """The file's content, or an empty mapping where a model does without that file."""
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise slbench.InputError(f"{path} is not valid JSON. Save or download the model again.") from error


def module_folders(folder: Path) -> list[Path]:
    """Where the model's modules keep their files, the encoder's first. `Normalize` needs none."""
    modules = read_json(folder / "modules.json")
    return [folder / module["path"] for module in modules if "Normalize" not in module["type"]] or [folder]


def needed_files(names: list[str]) -> list[str]:
    """Those that torch needs, without the exports for other runtimes. The encoder's weights come last."""
    paths = [PurePosixPath(name) for name in sorted(names) if not name.startswith(("onnx/", "openvino/"))]
    safe = [path for path in paths if path.suffix == ".safetensors"]
    covered = {path.parent for path in safe}
    pickled = [path for path in paths if path.match("pytorch_model*.bin") and path.parent not in covered]
    weights = sorted(safe + pickled, key=lambda path: len(path.parts) == 1)
    return [str(path) for path in [*(path for path in paths if path.suffix in SETTINGS_SUFFIXES), *weights]]


def snapshot(repository: str, revision: str | None) -> Path:
    """The model's folder in the Hugging Face cache. The folder's name is its commit."""
    from huggingface_hub import errors

    try:
        folder = _cached(repository, revision)
        if folder and may_lack_modules(repository, folder.name) and _hub_has_modules(repository, folder.name):
            folder = None
        return folder or _download(repository, revision)
    except errors.RevisionNotFoundError as error:
        raise slbench.InputError(f'Model "{repository}" has no revision "{revision}".') from error
    except slbench.InputError:
        raise
    except Exception as error:  # The client's HTTP library, and so its errors, change with its version.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
            raise slbench.InputError(
                f'No model "{repository}" on Hugging Face, or no access to it. Give owner/name or a folder.'
            ) from error
        raise slbench.InputError(
            f'Can\'t download model "{repository}" ({type(error).__name__}). '
            "Check its name and the connection, or give a folder that holds it."
        ) from error


def may_lack_modules(repository: str, commit: str) -> bool:
    """Whether the cache has no modules.json, and no record that the model has none.

    transformers fetches a sentence-transformers model without it, and so without its own pooling.
    """
    from huggingface_hub import try_to_load_from_cache

    return try_to_load_from_cache(repository, "modules.json", revision=commit) is None


@cache
def _hub_has_modules(repository: str, commit: str) -> bool:
    """One request, with no retries. Offline, the model is a plain transformer, as to sentence-transformers."""
    from huggingface_hub import file_exists

    try:
        return file_exists(repository, "modules.json", revision=commit)
    except Exception:  # The client's errors change with its version.
        return False


def _cached(repository: str, revision: str | None) -> Path | None:
    """Other programs share this cache and may have fetched only a part, which must not pass for the whole."""
    from huggingface_hub import try_to_load_from_cache

    paths = (
        try_to_load_from_cache(repository, name, revision=revision)
        for name in ("modules.json", "config.json")
    )
    if not (present := [Path(path).parent for path in paths if isinstance(path, str)]):
        return None
    folders = module_folders(present[0])
    if not all(folder.is_dir() for folder in folders):
        return None
    names = [path.name for path in folders[0].iterdir()]
    return (
        present[0] if any(map(LAST_WEIGHTS.fullmatch, names)) and any(map(VOCABULARY.search, names)) else None
    )


def _download(repository: str, revision: str | None) -> Path:
    from huggingface_hub import errors, hf_hub_download, list_repo_files, snapshot_download

    names = needed_files(list_repo_files(repository, revision=revision))
    if not {"modules.json", "config.json"} & set(names):
        raise slbench.InputError(f'"{repository}" is not a sentence-transformers model: it has no config.')
    commit = Path(snapshot_download(repository, revision=revision, allow_patterns=names[:-1])).name
    if "modules.json" not in names:
        with suppress(errors.EntryNotFoundError):  # asking makes the cache record that there is none
            hf_hub_download(repository, "modules.json", revision=commit)
    # The weights come last, so that `_cached` never takes an interrupted download for a whole one.
    return Path(snapshot_download(repository, revision=commit, allow_patterns=names))
