import http.server
import io
import shutil
import tarfile
import threading
from pathlib import Path

import pytest

import tightflow as tf

MODEL = Path(__file__).parents[1] / "fixtures" / "saved_files" / "model"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TFHUB_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache"


@pytest.fixture
def hub(tmp_path):
    """A server on loopback, as its address and the list of the paths asked of it."""
    archive, requests = Path(shutil.make_archive(tmp_path / "served", "gztar", MODEL)).read_bytes(), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(404 if "absent" in self.path else 200)
            self.send_header("Content-Length", str(len(archive)))
            self.end_headers()
            self.wfile.write(archive[:100] if "short" in self.path else archive)

        def log_message(self, *args):
            """Keeps the test's output clean."""

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_a_url_is_fetched_once(hub):
    address, requests = hub
    assert [float(tf.hub.load(f"{address}/team/model/1").serve(2.0)) for _ in range(2)] == [6, 6]
    assert requests == ["/team/model/1?tf-hub-format=compressed"]


@pytest.mark.parametrize(("path", "message"), [("absent", "404"), ("short", "closed after 100")])
def test_a_failed_download_leaves_nothing(hub, cache, path, message):
    with pytest.raises(OSError, match=message):
        tf.hub.load(f"{hub[0]}/{path}")
    assert not list(cache.iterdir())


@pytest.mark.parametrize("kind", ["zip", "tar", "xztar"])
def test_archives_with_a_top_folder(tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "packed", kind, MODEL.parent, "model")
    assert float(tf.hub.load(archive).serve(1.0)) == float(tf.hub.load(MODEL).serve(1.0)) == 3


@pytest.mark.parametrize(
    ("name", "kind", "size", "message"),
    [
        ("../../../escaped", tarfile.REGTYPE, 1, "leads out"),
        ("{folder}/escaped", tarfile.REGTYPE, 1, "leads out"),
        ("link", tarfile.SYMTYPE, 0, "link"),
        ("large", tarfile.REGTYPE, 5000, "TIGHTFLOW_HUB_MAX_BYTES"),
        ("other", tarfile.REGTYPE, 1, "one SavedModel"),
    ],
)
def test_bad_archives_are_refused(tmp_path, cache, monkeypatch, name, kind, size, message):
    monkeypatch.setenv("TIGHTFLOW_HUB_MAX_BYTES", "4000")
    member = tarfile.TarInfo(name.format(folder=tmp_path))
    member.type, member.size, member.linkname = kind, size, str(tmp_path) * (kind == tarfile.SYMTYPE)
    with tarfile.open(tmp_path / "bad.tgz", "w:gz") as tar:
        tar.addfile(member, io.BytesIO(bytes(size)))
    with pytest.raises(ValueError, match=message):
        tf.hub.load(tmp_path / "bad.tgz")
    assert not list(cache.iterdir()) and not (tmp_path / "escaped").exists()
