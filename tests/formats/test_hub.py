"""hf:// addresses, through the real client and a stand-in server on this machine."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote, urlparse

import pytest
from huggingface_hub import constants

from demoweigh import InputError, load

COMMIT = "a" * 40


@pytest.fixture
def downloads(sample, tmp_path, monkeypatch):
    """Serve a set as lab/toy, and list the files that are fetched."""
    root, fetched = sample("lerobot-v3.0"), []
    files = {str(file.relative_to(root)): file.read_bytes() for file in root.rglob("*") if file.is_file()}
    tree = [
        {"type": "file", "path": n, "size": len(c), "oid": hashlib.sha1(c).hexdigest()}
        for n, c in files.items()
    ]
    about = {"id": "lab/toy", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(urlparse(self.path).path)
            name = path.partition(f"/resolve/{COMMIT}/")[2]
            body = files.get(name) or json.dumps(tree if "/tree/" in path else about).encode()
            self.send_response(200 if "/lab/toy" in path else 404)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                fetched.extend([name] if name else [])
                self.wfile.write(body)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        settings = {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield fetched
        server.shutdown()


def test_videos_are_fetched_only_on_request(downloads, sample):
    dataset = load("hf://lab/toy")
    assert (dataset.name, dataset.fingerprint) == ("toy", load(sample("lerobot-v3.0")).fingerprint)
    assert {name.split("/")[0] for name in downloads} == {"meta", "data"}
    assert [finding.severity for finding in dataset.findings] == ["note"]
    downloads.clear()
    dataset = load("hf://datasets/lab/toy@main", videos=True)
    assert {name.split("/")[0] for name in downloads} == {"videos"}
    assert [footage.count() for footage in dataset.episodes[1].cameras.values()] == [4]


@pytest.mark.parametrize(
    ("address", "cause"), [("hf://lab/other", "Could not download"), ("hf://toy", "owner/name")]
)
def test_a_wrong_address_is_refused(downloads, address, cause):
    with pytest.raises(InputError, match=cause):
        load(address)
