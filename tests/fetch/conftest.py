import base64
import contextlib
import http.server
import threading

import pytest

from tests.fetch.sources import HEADER_USER, PRINT, Repository, sha256


class Server(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests = {}, []
        self.halfway, self.go_on = threading.Event(), threading.Event()
        self.go_on.set()
        self.is_cut_short = False
        self.login, self.logins_seen, self.redirects = "", [], {}
        self.host = f"127.0.0.1:{self.server_port}"

    def offer(self, project, name, data, hashed=None):
        self.files[f"/{name}"] = data
        entry = f"{{url: 'http://127.0.0.1:{self.server_port}/{name}', sha256: '{sha256(hashed or data)}'}}"
        project.write({"main.c": '#include "dep.h"\nint main(void) { return VALUE - 7; }'})
        return project.manifest(f"fetch: {{dep: {entry}}}\nsources: main.c\ninclude_roots: $(fetch.dep)")


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        self.server.logins_seen.append(login)
        if self.server.login not in ("", login):
            return self.answer(401, "WWW-Authenticate", 'Basic realm="test"')
        if self.path in self.server.redirects:
            return self.answer(302, "Location", self.server.redirects[self.path])
        if not (data := self.server.files.get(self.path) or self.server.files.get(self.path.partition("?")[0])):
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[:5])
        self.server.halfway.set()
        self.server.go_on.wait()
        return self.server.is_cut_short or self.wfile.write(data[5:])

    def answer(self, status, *header):
        self.send_response(status)
        self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.go_on.set()
        server.shutdown()


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def other_server():
    with serving() as server:
        yield server


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    """Keeps the user's own .netrc, git settings and proxy out of the tests."""
    (folder := tmp_path / "home").mkdir()
    for name, value in {"HOME": folder, "no_proxy": "127.0.0.1,localhost", "GIT_TERMINAL_PROMPT": 0}.items():
        monkeypatch.setenv(name, str(value))
    return folder


@pytest.fixture
def dep(project):
    project.write({"main.c": PRINT}).manifest(HEADER_USER)
    return Repository(project.root.parent / "dep")
