import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from tuli import TuliError
from tuli.data import read_corpus

COMMIT = "c" * 40
READ = """
import sys
from tuli import TuliError
from tuli.data import read_corpus
for address in sys.argv[1:]:
    try:
        print([(one.photo.name.replace(chr(92), "/"), one.captions[0].text) for one in read_corpus(address).examples])
    except TuliError as error:
        print(str(error).splitlines()[0])
"""


@pytest.fixture
def hub(jpeg):
    """A stand-in for the hub that holds the data set `our/pets`. Gives its address."""
    files = {
        "README.md": b"Pets",
        "train/1.jpg": jpeg(1),
        "train/metadata.csv": b"file_name,text\n1.jpg,A dog",
        "test/1.jpg": jpeg(2),
        "test/metadata.jsonl": b'{"file_name": "1.jpg", "text": "A cat"}',
    }
    listing = [{"type": "file", "path": name, "size": len(data), "oid": name} for name, data in files.items()]
    about = {"id": "our/pets", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = unquote(urlsplit(self.path).path)
            body = files.get(path.removeprefix(f"/datasets/our/pets/resolve/{COMMIT}/"), b"")
            if path.startswith("/api/datasets/our/pets"):
                body = json.dumps(listing if "/tree/" in path else about).encode()
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_data_set_on_the_hub(hub, tmp_path):
    # The hub's library reads its address when it is imported, hence another process.
    settings = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    settings |= {"HF_ENDPOINT": hub, "HF_HOME": str(tmp_path), "HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
    pets = "hf://datasets/our/pets"
    addresses = [f"{pets}@main/test/metadata.jsonl", f"en={pets}", f"{pets}/absent", "hf://datasets/our/absent"]
    run = subprocess.run([sys.executable, "-c", READ, *addresses], env=settings, capture_output=True, text=True)
    one_file, whole, no_folder, no_set = run.stdout.splitlines()
    assert one_file == str([(f"{pets}@main/test/1.jpg", "A cat")])
    assert whole == str([(f"{pets}/test/1.jpg", "A cat"), (f"{pets}/train/1.jpg", "A dog")])
    assert no_folder == f"{pets}/absent: the data set has no absent"
    assert no_set.startswith("hf://datasets/our/absent cannot be downloaded")


def test_an_address_that_is_no_data_set():
    with pytest.raises(TuliError, match="write hf://datasets/OWNER/NAME"):
        read_corpus("hf://our/model")
