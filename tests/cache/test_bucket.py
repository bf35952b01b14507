"""The cache in an S3 bucket, on MinIO. Every test names its endpoint and keys, so nothing leaves loopback."""

import os
import signal
import socket
import subprocess
import time

import pytest

from tests import tools
from tests.cache.building import C_PROJECT, build_afresh, outcomes, result

SECRET = "s3cret-k3y-of-the-test"


@pytest.fixture
def minio(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    (tmp_path / "minio/team").mkdir(parents=True)
    variables = {
        "MINIO_ROOT_USER": "tester",
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    command = [
        tools.extra("minio", "minio"),
        "server",
        "--quiet",
        f"--address=127.0.0.1:{port}",
        tmp_path / "minio",
    ]
    with subprocess.Popen(command, env=variables | {"HOME": str(tmp_path)}) as process:
        try:
            deadline = time.monotonic() + 120
            while not is_ready(port):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}", process
        finally:
            process.kill()


def is_ready(port):
    try:
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(b"GET /minio/health/cluster HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
            return b" 200 " in connection.recv(100)
    except OSError:
        return False


@pytest.mark.thorough
def test_a_bucket_is_shared_and_each_fault_costs_one_note(project, minio, tmp_path, monkeypatch):
    def on_a_new_machine(url="s3://team/gencuda", **variables):
        project.call("cache", "clear")
        printed = build_afresh(project, "--cache", url, env=variables)
        assert result(project) == 1 and SECRET not in printed
        return printed, set(outcomes(project).values())

    keys = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": SECRET}
    (tmp_path / "config").write_text(f"[profile ci]\nendpoint_url = {minio[0]}\nregion = us-east-1")
    (tmp_path / "credentials").write_text(
        "[ci]\n" + "".join(f"{name.lower()} = {value}\n" for name, value in keys.items())
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", minio[0])
    keys["AWS_ENDPOINT_URL"] = minio[0]
    project.write(C_PROJECT)
    from_a_windows_file = {name: f"{value}\r" for name, value in keys.items()}
    for variables, outcome in ((from_a_windows_file, "ran"), ({"AWS_PROFILE": "ci"}, "cached")):
        printed, found = on_a_new_machine(**variables)
        assert "note" not in printed and found == {outcome}
    assert len(list((tmp_path / "minio/team/gencuda").glob("2-*"))) >= 4
    notes = [on_a_new_machine(**keys | {"AWS_SECRET_ACCESS_KEY": f"not-{SECRET}"})[0]]
    notes.append(on_a_new_machine("s3://missing", **keys, GENCUDA_CACHE_READ_ONLY="1")[0])
    notes.append(on_a_new_machine(**keys | {"AWS_ENDPOINT_URL": minio[0].removeprefix("http://")})[0])
    minio[1].send_signal(signal.SIGSTOP)
    notes.append(on_a_new_machine(**keys)[0])
    minio[1].kill()
    notes.append(on_a_new_machine(**keys)[0])
    for printed, words in zip(
        notes,
        ("SignatureDoesNotMatch", "NoSuchBucket", "must start with http", "is too slow", "cannot be reached"),
        strict=True,
    ):
        assert printed.count("note: ") == printed.count(words) == 1, printed
