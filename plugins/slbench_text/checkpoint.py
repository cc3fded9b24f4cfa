"""A model on disk, and what can be known of it without loading it."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import slbench
from slbench_text.hub import may_lack_modules, module_folders, needed_files, read_json, snapshot

Stamp = tuple[str, int, int]


@dataclass(frozen=True)
class Checkpoint:
    """`commit` is None for a user's folder, whose `stamps` (name, size, time) tell when it was saved anew."""

    name: str
    folder: Path
    commit: str | None = None
    stamps: tuple[Stamp, ...] = ()

    @property
    def revision(self) -> str:
        return self.commit or _content_hash(self.folder, self.stamps)

    @property
    def may_lack_modules(self) -> bool:
        return self.commit is not None and may_lack_modules(self.name, self.commit)

    @property
    def default_prompt(self) -> str:
        """The model's own default, or the prefix that E5 was trained with (Wang et al. 2022)."""
        settings = read_json(self.folder / "config_sentence_transformers.json")
        if name := settings.get("default_prompt_name"):
            return settings["prompts"][name]
        words = re.split(r"[\W_]", self.name.rpartition("/")[2].casefold())
        return "query: " if "e5" in words and "instruct" not in words else ""

    @property
    def is_static(self) -> bool:
        """Whether it looks tokens up in a table, and so adds no special ones."""
        return any("StaticEmbedding" in module["type"] for module in read_json(self.folder / "modules.json"))

    @property
    def config(self) -> dict[str, Any]:
        return read_json(module_folders(self.folder)[0] / "config.json")

    @property
    def positions(self) -> int | None:
        """How many tokens it has room for."""
        config = self.config
        positions = config.get("max_position_embeddings") or config.get("n_positions") or 0
        if positions <= 0:
            return None
        # RoBERTa, MPNet and their kin number positions from after their padding index, which is 1.
        return positions - 2 if config.get("pad_token_id") == 1 else positions

    @property
    def max_seq_length(self) -> int | None:
        """How many tokens it was made for. Newer versions of sentence-transformers save that with the tokenizer."""
        folder = module_folders(self.folder)[0]
        settings = read_json(min(folder.glob("sentence_*_config.json"), default=folder))
        length = settings.get("max_seq_length") or read_json(folder / "tokenizer_config.json").get(
            "model_max_length"
        )
        return int(length) if length else None


def locate(model: str, revision: str | None) -> Checkpoint:
    """A folder if there is one by this name, and otherwise a model on Hugging Face."""
    folder = Path(model).expanduser().resolve()
    if model and folder.is_dir():
        if revision is not None:
            raise slbench.InputError(f'"{model}" is a folder, so it has no revisions. Leave out revision.')
        if not any((folder / name).is_file() for name in ("modules.json", "config.json")):
            raise slbench.InputError(
                f'No model in the folder "{model}". Write one with SentenceTransformer.save.'
            )
        return Checkpoint(folder.name, folder, stamps=_stamps(folder))
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", model):
        raise slbench.InputError(f'No folder "{model}". A model is a folder, or owner/name on Hugging Face.')
    repository = model if "/" in model else f"sentence-transformers/{model}"
    folder = snapshot(repository, revision)
    return Checkpoint(repository, folder, commit=folder.name)


def _stamps(folder: Path) -> tuple[Stamp, ...]:
    """Of the model's own files: not, for instance, the training checkpoints that lie beside them."""
    paths = set(folder.iterdir())
    for module in read_json(folder / "modules.json"):
        if module["path"] or module["type"].endswith(("Router", "Asym")):
            paths.update((folder / module["path"]).rglob("*"))
    names = needed_files([path.relative_to(folder).as_posix() for path in paths if path.is_file()])
    return tuple((name, (stat := (folder / name).stat()).st_size, stat.st_mtime_ns) for name in names)


@lru_cache
def _content_hash(folder: Path, stamps: tuple[Stamp, ...]) -> str:
    digest = hashlib.sha256()
    for name, _, _ in stamps:
        with (folder / name).open("rb") as stream:
            digest.update(name.encode() + hashlib.file_digest(stream, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"
