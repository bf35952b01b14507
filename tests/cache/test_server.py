"""The cache over HTTP: on nginx, and on servers that misbehave. All listen on loopback."""

import contextlib
import os
import socket
import subprocess
import threading
import time

import pytest

from gencuda.actions.traces import digest
from gencuda.cache.entries import pack
from gencuda.cache.server import Server, ServerError
from tests import tools
from tests.cache.building import C_PROJECT, CUDA_PROJECT, build_afresh, checkout, outcomes, result, stats

TOKEN = "s3cret-t0ken"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
  access_log access.log;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen 127.0.0.1:PORT;
    listen 127.0.0.1:SECURE ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
    root files;
    dav_methods PUT; create_full_put_path on; client_max_body_size 1g;
    location /guarded/ { if ($http_authorization != "Bearer TOKEN") { return 401; } }
    location /closed/ { dav_methods off; }
    location /small/ { client_max_body_size 900; }
    location /secretive/ { error_page 404 =403 /403.html; }
    location /moved/ { return 302 /open/; }
    location /impatient/ { keepalive_timeout 50ms; }
  }
}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Nginx:
    def __init__(self, folder):
        self.folder = folder
        self.port, self.secure_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def requests(self):
        """Since the last call."""
        log = self.folder / "access.log"
        lines = log.read_text().splitlines()
        log.write_text("")
        return [line.split('"')[1].split()[0] for line in lines]


@pytest.fixture
def nginx(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/sbin", prepend=":")
    server = Nginx(tmp_path / "nginx")
    (server.folder / "files").mkdir(parents=True)
    ports = CONFIGURATION.replace("PORT", str(server.port)).replace("SECURE", str(server.secure_port))
    (server.folder / "nginx.conf").write_text(ports.replace("TOKEN", TOKEN))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem"
    subject = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    tools.output(tools.need("openssl"), *request.split(), *subject.split(), cwd=server.folder)
    with subprocess.Popen([tools.need("nginx"), "-p", server.folder, "-c", "nginx.conf", "-e", "error.log"]) as process:
        while not (server.folder / "nginx.pid").exists():
            assert process.poll() is None
            time.sleep(0.01)
        yield server
        process.terminate()


def on_a_new_machine(project, url, **variables):
    project.call("cache", "clear")
    return build_afresh(project, "--cache", url, env=variables)


def test_a_second_machine_takes_objects_and_stages_from_the_server(project, nginx, monkeypatch):
    monkeypatch.setenv("GENCUDA_FINGERPRINT", "always")
    url = f"{nginx.url}/open/"
    assert "note" not in on_a_new_machine(project.write(CUDA_PROJECT), url)
    other = checkout(project, "other")
    nginx.requests()
    assert "note" not in on_a_new_machine(other, url)
    assert (outcomes(other), result(other), set(nginx.requests())) == ({"a.cu": "cached"}, 1, {"GET"})
    assert stats(other)["compiles"] == {"hits": 0, "server_hits": 1, "misses": 0}
    build_afresh(other, "--cache", url)
    assert (outcomes(other), nginx.requests()) == ({"a.cu": "cached"}, [])

    other.write({"second/value.h": "#define VALUE 2\n#define DEVICE 1"}).ninja()
    assert (outcomes(other)["a.cu 80.cicc"], outcomes(other)["a.cu 86.ptxas"], result(other)) == (
        "same-code",
        "cached",
        2,
    )


def test_the_server_keeps_each_version_of_a_header(project, nginx):
    for value, outcome in ((1, "ran"), (2, "ran"), (1, "cached"), (2, "cached")):
        on_a_new_machine(project.write(C_PROJECT | {"second/value.h": f"#define VALUE {value}"}), nginx.url)
        assert (outcomes(project)["value.cpp"], result(project)) == (outcome, value)


def test_read_only_sends_nothing(project, nginx):
    on_a_new_machine(project.write(C_PROJECT), nginx.url)
    nginx.requests()
    on_a_new_machine(project.write({"second/value.h": "#define VALUE 2"}), nginx.url, GENCUDA_CACHE_READ_ONLY="1")
    assert (outcomes(project), set(nginx.requests())) == ({"main.c": "cached", "value.cpp": "ran"}, {"GET"})


def test_the_token_is_sent_and_is_never_written_or_printed(project, nginx, monkeypatch, tmp_path):
    url = f"{nginx.url}/guarded"
    refused = on_a_new_machine(project.write(C_PROJECT), url, GENCUDA_CACHE_TOKEN=f"not-{TOKEN}")
    assert (refused.count("note: "), refused.count("status 401 (check GENCUDA_CACHE_TOKEN)")) == (1, 1)
    monkeypatch.setenv("GENCUDA_CACHE_TOKEN", TOKEN)
    printed = refused + on_a_new_machine(project, url) + on_a_new_machine(project, url)
    assert set(outcomes(project).values()) == {"cached"}
    printed += "".join(project.call(*words).out for words in (["describe", "--json"], ["cache", "stats"], ["report"]))
    assert TOKEN not in printed
    assert [path for path in project.root.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()] == []


@pytest.mark.parametrize(("path", "words"), [("closed", "PUT with status 405"), ("moved", "GET with status 302")])
def test_a_server_that_refuses_costs_one_note(project, nginx, path, words):
    printed = on_a_new_machine(project.write(C_PROJECT), f"{nginx.url}/{path}")
    assert (printed.count("note: "), printed.count(words), result(project)) == (1, 1, 1)


def test_an_entry_that_is_too_large_stops_no_other_upload(project, nginx):
    large = "const char text[] = {" + ",".join(map(str, os.urandom(3000).translate(bytes(range(128)) * 2))) + "};"
    printed = on_a_new_machine(project.write(C_PROJECT | {"main.c": large + C_PROJECT["main.c"]}), f"{nginx.url}/small")
    assert printed.count("note: ") == printed.count("takes no entry of") == 1
    on_a_new_machine(project, f"{nginx.url}/small")
    assert outcomes(project) == {"main.c": "ran", "value.cpp": "cached"}


def test_403_for_a_missing_entry_is_a_miss(project, nginx):
    (nginx.folder / "files/403.html").touch()
    for outcome in ("ran", "cached"):
        assert "note" not in on_a_new_machine(project.write(C_PROJECT), f"{nginx.url}/secretive")
        assert set(outcomes(project).values()) == {outcome}


def test_an_entry_with_other_contents_than_its_name_says_is_replaced(project, nginx):
    on_a_new_machine(project.write(C_PROJECT), nginx.url)
    key = digest((project / "build/obj/app/main.c.o").read_bytes())
    (nginx.folder / f"files/2-{key}").write_bytes(pack(key, b"something else"))
    assert [on_a_new_machine(project, nginx.url).count("note: ") for _ in range(2)] == [1, 0]


def test_damaged_entries_on_the_server_cost_one_note_and_are_replaced(project, nginx):
    on_a_new_machine(project.write(C_PROJECT), nginx.url)
    for path in (nginx.folder / "files").iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    assert on_a_new_machine(project, nginx.url).count("note: ") == 1
    assert (set(outcomes(project).values()), result(project)) == ({"ran"}, 1)
    assert "note" not in on_a_new_machine(project, nginx.url)
    assert set(outcomes(project).values()) == {"cached"}


def test_https_trusts_ssl_cert_file_uses_no_proxy_and_reopens_a_closed_connection(nginx, monkeypatch):
    url = f"https://127.0.0.1:{nginx.secure_port}/impatient"
    with pytest.raises(ServerError, match="certificate verify failed"):
        Server(url, "").get("key")
    monkeypatch.setenv("SSL_CERT_FILE", str(nginx.folder / "certificate.pem"))
    monkeypatch.setenv("https_proxy", nginx.url)
    monkeypatch.setenv("no_proxy", "")
    server = Server(url, "a token, which gets connections of its own")
    assert server.get("key") is None
    time.sleep(0.2)
    server.put("key", b"entry")
    assert server.get("key") == b"entry"


def trickle(connection):
    connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
    while True:
        connection.sendall(b"x")
        time.sleep(0.2)


def repeat_the_request(connection):
    connection.sendall(connection.recv(4096).replace(b"\r\n", b" ") + b"\r\n\r\n")


@pytest.mark.parametrize(
    ("behave", "words"),
    [(None, "Connection refused"), (trickle, "is too slow"), (repeat_the_request, "no proper answer")],
)
def test_a_dead_or_slow_server_costs_one_note_and_is_not_asked_again(project, behave, words):
    connections = []

    def serve(listener):
        with contextlib.suppress(OSError):
            while True:
                connections.append(listener.accept()[0])
                with connections[-1], contextlib.suppress(OSError):
                    behave(connections[-1])

    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if behave:
            listener.listen()
            threading.Thread(target=serve, args=[listener], daemon=True).start()
        project.write(C_PROJECT).configure("--cache", f"http://127.0.0.1:{listener.getsockname()[1]}")
        printed = project.ninja("-j1", env={"GENCUDA_CACHE_TOKEN": TOKEN}).out
    assert (printed.count("note: "), printed.count(words), result(project)) == (1, 1, 1)
    assert TOKEN not in printed
    assert len(connections) <= 2  # A broken connection is opened once more.
