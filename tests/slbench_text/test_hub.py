"""The real Hugging Face client, against a loopback server."""

import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from slbench_text.hub import needed_files
from support.loopback import Reply, serve

COMMIT = "c0ffee00" * 5
FILES = {
    "modules.json": json.dumps(
        [{"path": "", "type": "Transformer"}, {"path": "1_Pooling", "type": "Pooling"}]
    ),
    "config.json": "{}",
    "tokenizer.json": "{ }",
    "1_Pooling/config.json": "{  }",
    "model.safetensors": "weights",
    "onnx/model.onnx": "an export",
}
SCRIPT = """
import sys, slbench
from slbench_text.tokens import Tokens
try:
    print(Tokens(*sys.argv[1:]).provenance()["revision"])
except slbench.InputError as error:
    print(error)
"""


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serve() as site:
        settings = {
            "HF_ENDPOINT": site.url,
            "HF_HOME": tmp_path,
            "HF_HUB_CACHE": tmp_path,
            "HF_HUB_OFFLINE": 0,
        }
        for name, value in (settings | {"no_proxy": "127.0.0.1", "HF_TOKEN": ""}).items():
            monkeypatch.setenv(name, str(value))
        site.otherwise = Reply(status=401, headers={"X-Error-Code": "RepoNotFound"})
        tree = []
        for name, text in FILES.items():
            checksum = hashlib.sha1(text.encode()).hexdigest()
            tree.append({"type": "file", "path": name, "size": len(text), "oid": checksum})
            for revision in ("main", COMMIT):
                headers = {"ETag": checksum, "X-Repo-Commit": COMMIT}
                site.replies[f"/lab/e5-tiny/resolve/{revision}/{name}"] = Reply(
                    text.encode(), headers=headers
                )
        about = json.dumps(
            {"id": "lab/e5-tiny", "sha": COMMIT, "siblings": [{"rfilename": n} for n in FILES]}
        )
        for revision in ("main", COMMIT):
            site.replies[f"/api/models/lab/e5-tiny/tree/{revision}"] = Reply(json.dumps(tree).encode())
            site.replies[f"/api/models/lab/e5-tiny/revision/{revision}"] = Reply(about.encode())
        yield site


def revision_of(*arguments):
    return subprocess.check_output([sys.executable, "-c", SCRIPT, *arguments], text=True).strip()


def test_a_download_is_finished_after_an_interruption_and_then_not_repeated(hub, tmp_path):
    weights = hub.replies.pop(path := f"/lab/e5-tiny/resolve/{COMMIT}/model.safetensors")
    assert revision_of("lab/e5-tiny") != COMMIT
    hub.replies[path] = weights
    assert revision_of("lab/e5-tiny") == COMMIT
    assert [file.read_text() for file in tmp_path.rglob("model.*") if "snapshots" in file.parts] == [
        "weights"
    ]
    hub.requested.clear()
    assert revision_of("lab/e5-tiny") == COMMIT
    assert not hub.requested


def test_a_plain_transformer_is_remembered_to_have_no_modules(hub):
    for path, reply in hub.replies.items():
        if "/tree/" in path:
            kept = [file for file in json.loads(reply.body) if file["path"] != "modules.json"]
            reply.body = json.dumps(kept).encode()
        elif path.endswith("modules.json"):
            reply.status, reply.headers["X-Error-Code"] = 404, "EntryNotFound"
    assert revision_of("lab/e5-tiny") == COMMIT
    hub.requested.clear()
    assert revision_of("lab/e5-tiny") == COMMIT
    assert not hub.requested


def test_a_misspelt_model_or_revision_is_one_line(hub):
    assert revision_of("lab/e5-tinny") == (
        'No model "lab/e5-tinny" on Hugging Face, or no access to it. Give owner/name or a folder.'
    )
    hub.otherwise = Reply(status=404, headers={"X-Error-Code": "RevisionNotFound"})
    assert revision_of("lab/e5-tiny", "v9") == 'Model "lab/e5-tiny" has no revision "v9".'


def test_only_one_form_of_the_weights_is_fetched_and_the_encoder_comes_last():
    names = [
        "model.safetensors",
        "pytorch_model.bin",
        "tf_model.h5",
        "2_Dense/pytorch_model.bin",
        "vocab.txt",
    ]
    assert needed_files(names) == ["vocab.txt", "2_Dense/pytorch_model.bin", "model.safetensors"]


@pytest.fixture
def cached_by_transformers(hub, tmp_path):
    """The model without its modules.json, and with no record of having asked for one."""
    repository = tmp_path / "models--lab--e5-tiny"
    (folder := repository / "snapshots" / COMMIT).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (folder / name).write_text(FILES[name])
    return folder


def test_a_cached_model_without_modules_works_offline(cached_by_transformers, hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert revision_of("lab/e5-tiny") == COMMIT
    assert not hub.requested


def test_a_cached_model_works_when_the_hub_does_not(cached_by_transformers, hub):
    hub.replies.clear()
    assert revision_of("lab/e5-tiny") == COMMIT


def test_a_cached_model_gets_its_own_pooling_where_the_hub_has_one(cached_by_transformers):
    assert revision_of("lab/e5-tiny") == COMMIT
    assert (cached_by_transformers / "1_Pooling" / "config.json").is_file()


def test_the_run_says_when_a_models_own_pooling_could_not_be_fetched(cached_by_transformers, small_bert, hub):
    shutil.copy(small_bert / "tokenizer.json", cached_by_transformers)
    hub.replies.clear()
    code = "from slbench_text.tokens import Tokens; print(Tokens('lab/e5-tiny').review(['fine']))"
    assert "gets the default pooling" in subprocess.check_output([sys.executable, "-c", code], text=True)
