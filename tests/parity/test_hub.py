"""Downloads from a stand-in for the hub on the loopback interface, into a cache shared with huggingface_hub."""

import hashlib
import json
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import huggingface_hub
import pytest

PROGRAM = Path(os.environ.get("KRONIKA", Path(__file__).parents[2] / "build/bin/kronika")).resolve()
COMMIT = "0123456789abcdef0123456789abcdef01234567"
NAME = "owner/model"
WEIGHTS = "model.safetensors"
FILL = ["fill-mask", "v <mask>", "--device", "cpu", "--threads", "1", "--json", "--model"]


class Handler(BaseHTTPRequestHandler):
    """Like the hub, it serves small files itself and redirects to another server for the weights."""

    def log_message(self, *arguments):
        pass

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for key, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_GET(self):
        hub = self.server.hub
        hub.requests.append((self.server, self.command, self.path, self.headers))
        model, _, rest = self.path[1:].partition("/resolve/")
        revision, _, name = rest.partition("/")
        if model == "old-name":
            return self.answer(307, {"Location": f"/{NAME}/resolve/{rest}"})
        if model != NAME:
            return self.answer(401, {})
        if unquote(revision) not in ("main", "refs/pr/1", COMMIT):
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if name not in hub.files:
            return self.answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT})
        body = hub.files[name]
        if self.server is hub.storage:
            first = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.has_ranges else 0
            return self.answer(206 if first else 200, {"Content-Length": len(body) - first}, hub.spoil(body)[first:])
        headers = {"X-Repo-Commit": COMMIT}
        if name.endswith(".safetensors"):
            headers["Location"] = f"http://127.0.0.1:{hub.storage.server_port}{self.path}"
            headers |= {"X-Linked-ETag": f'"{hashlib.sha256(body).hexdigest()}"', "X-Linked-Size": len(body)}
            return self.answer(302, headers)
        headers["ETag"] = '"' + hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest() + '"'
        return self.answer(200, headers | hub.headers, body)

    do_HEAD = do_GET


class Hub:
    def __init__(self, model, home):
        self.files = {path.name: path.read_bytes() for path in model.iterdir()} | {"pytorch_model.bin": b"spare"}
        self.requests, self.headers, self.has_ranges, self.spoil = [], {}, True, lambda body: body
        self.front, self.storage = (ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2))
        for server in (self.front, self.storage):
            server.hub = self
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.endpoint = f"http://127.0.0.1:{self.front.server_port}"
        self.home = home
        self.cache = home / ".cache/huggingface/hub"
        self.snapshot = self.cache / "models--owner--model/snapshots" / COMMIT

    def close(self):
        for server in (self.front, self.storage):
            server.shutdown()
            server.server_close()

    def run(self, *arguments, **variables):
        environment = {"HOME": self.home, "HF_ENDPOINT": self.endpoint, "PATH": os.environ["PATH"]} | variables
        command = [PROGRAM, *map(str, arguments)]
        return subprocess.run(command, env=environment, cwd=self.home, capture_output=True, text=True, check=False)

    def output(self, *arguments, **variables):
        result = self.run(*arguments, **variables)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refusal(self, name=NAME, **variables):
        result = self.run(*FILL, name, **variables)
        assert result.returncode in (1, 2)
        return result.stderr

    def downloads(self):
        return [Path(path).name for server, verb, path, _ in self.requests if verb == "GET" and server is self.front]


@pytest.fixture(scope="module")
def made(kronika, demo_text, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    kronika("tokenizer", "train", demo_text, "--vocab-size", 300, "-o", folder / "tok")
    kronika("prepare", demo_text, "--tokenizer", folder / "tok", "--length", 16, "-o", folder / "data")
    flags = ["--layers", 1, "--hidden-size", 16, "--batch-size", 2, "--steps", 1, "--device", "cpu", "--threads", 1]
    kronika("pretrain", "--data", folder / "data", *flags, "-o", folder / "run")
    return folder


@pytest.fixture(scope="module")
def guesses(kronika, made):
    return kronika(*FILL, made / "run/model")


@pytest.fixture
def hub(made, tmp_path):
    hub = Hub(made / "run/model", tmp_path)
    yield hub
    hub.close()


def test_only_what_is_needed_is_downloaded_and_only_once(hub, guesses):
    assert hub.output(*FILL, NAME) == guesses
    assert {"config.json", "tokenizer.json", WEIGHTS} <= set(hub.downloads())
    assert not {"vocab.json", "pytorch_model.bin"} & set(hub.downloads())
    hub.requests.clear()
    assert hub.output(*FILL, NAME) == hub.output(*FILL, f"{NAME}@{COMMIT}") == guesses
    assert not hub.requests


def test_huggingface_hub_reads_our_cache(hub):
    hub.output(*FILL, NAME)
    path = huggingface_hub.hf_hub_download(NAME, WEIGHTS, cache_dir=hub.cache, local_files_only=True)
    assert Path(path).read_bytes() == hub.files[WEIGHTS]
    assert not huggingface_hub.scan_cache_dir(hub.cache).warnings


def test_we_read_its_cache_also_without_a_network(hub, guesses):
    for name in hub.files:
        huggingface_hub.hf_hub_download(NAME, name, cache_dir=hub.cache, endpoint=hub.endpoint, token=False)
    hub.requests.clear()
    assert hub.output(*FILL, NAME, HF_HUB_OFFLINE="1") == guesses
    assert not hub.requests
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False) as deaf:
        deaf.server_bind()
        endpoint = f"http://127.0.0.1:{deaf.server_port}"
        assert hub.output(*FILL, NAME, HF_ENDPOINT=endpoint) == guesses
        assert "cannot be downloaded from" in hub.refusal("owner/other", HF_ENDPOINT=endpoint)


@pytest.mark.parametrize(
    ("variable", "below"), [("HF_HUB_CACHE", "."), ("HF_HOME", "hub"), ("XDG_CACHE_HOME", "huggingface/hub")]
)
def test_the_cache_can_be_moved(hub, variable, below):
    hub.output(*FILL, NAME, **{variable: hub.home / "moved"})
    assert (hub.home / "moved" / below / "models--owner--model/refs/main").read_text() == COMMIT


@pytest.mark.parametrize("name", ["old-name", f"{NAME}@refs/pr/1", f"{NAME}@{COMMIT}"])
def test_renamed_models_and_revisions(hub, guesses, name):
    assert hub.output(*FILL, name) == guesses


@pytest.mark.parametrize(("variables", "token"), [({}, "stored"), ({"HF_TOKEN": "given"}, "given")])
def test_the_token_goes_to_the_hub_alone(hub, variables, token):
    hub.cache.mkdir(parents=True)
    (hub.cache.parent / "token").write_text("stored\n")
    hub.output(*FILL, NAME, **variables)
    sent = {(server, headers["Authorization"]) for server, _, _, headers in hub.requests}
    assert sent == {(hub.front, f"Bearer {token}"), (hub.storage, None)}


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_broken_download_goes_on_where_it_ended(hub, guesses, has_ranges):
    hub.spoil, hub.has_ranges = lambda body: body[:1000], has_ranges
    assert "cannot be downloaded" in hub.refusal()
    assert not (hub.snapshot / WEIGHTS).exists()
    hub.spoil = lambda body: body
    assert hub.output(*FILL, NAME) == guesses
    assert [headers["Range"] for server, _, _, headers in hub.requests if server is hub.storage][-1] == "bytes=1000-"


def test_a_damaged_download_is_not_kept(hub, guesses):
    hub.spoil = lambda body: body[::-1]
    assert "model.safetensors arrived damaged" in hub.refusal()
    hub.spoil = lambda body: body
    assert hub.output(*FILL, NAME) == guesses


def test_processes_share_one_download(hub, guesses):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: hub.output(*FILL, NAME), range(4))) == {guesses}
    assert hub.downloads().count(WEIGHTS) == 1


def test_shards_are_downloaded_but_cannot_leave_the_folder(hub, guesses):
    hub.files["part-1.safetensors"] = hub.files.pop(WEIGHTS)
    hub.files[f"{WEIGHTS}.index.json"] = json.dumps({"weight_map": {"all": "../part-1.safetensors"}}).encode()
    assert "is not a file beside the index" in hub.refusal()
    shutil.rmtree(hub.cache)
    hub.files[f"{WEIGHTS}.index.json"] = json.dumps({"weight_map": {"all": "part-1.safetensors"}}).encode()
    assert hub.output(*FILL, NAME) == guesses


@pytest.mark.parametrize("header", ["ETag", "X-Repo-Commit"])
def test_a_server_cannot_name_a_path(hub, header):
    hub.headers[header] = "../../outside"
    assert "no valid commit, hash and size" in hub.refusal()
    assert not hub.cache.exists()


def test_an_unsupported_model_is_refused_before_its_weights_come(hub):
    hub.files["config.json"] = b'{"model_type": "gpt2"}'
    assert 'model_type "gpt2" is not supported' in hub.refusal()
    assert hub.downloads() == ["config.json"]


def test_mistyped_folders_and_names(hub):
    (hub.home / "run").mkdir()
    for name in ("run/modle", "./model", "a/b/c", f"{NAME}@../main", hub.home / "model"):
        assert "no such model folder" in hub.refusal(name)
    assert "HF_HUB_OFFLINE is set" in hub.refusal(HF_HUB_OFFLINE="true")
    assert not hub.requests
    assert "no such model folder, and no such model on the hub" in hub.refusal("owner/modle")
    assert "answers 404" in hub.refusal(f"{NAME}@nothing")


def test_every_command_takes_a_name(hub, demo_text):
    hub.output("prepare", demo_text, "--tokenizer", NAME, "--length", 16, "-o", "data")
    assert WEIGHTS not in hub.downloads()
    run = ["--data", "data", "--from", NAME, "--steps", 1, "--batch-size", 2, "--device", "cpu", "-o", "run"]
    assert f"--from={hub.snapshot}" in hub.output("submit", *run, "--gpus", 0, "--dry-run")
    assert str(hub.snapshot) in hub.output("doctor", *run, "--threads", 1)
    hub.output("pretrain", *run, "--threads", 1)
    assert str(hub.snapshot) in (hub.home / "run/config.yaml").read_text()
    first = json.loads((hub.home / "run/metrics.jsonl").read_text().splitlines()[0])
    assert first["step"] == 0
    assert first["validation_loss"] > 0
