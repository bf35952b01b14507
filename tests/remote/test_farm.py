"""Builds with a real farm, and with one that fails in each way."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import grpc
import pytest

from gencuda.remote.messages import message
from gencuda.remote.settings import read_farm_settings
from tests import tools
from tests.cache.building import outcomes
from tests.remote.farms import Gateway, casd, refusing, waiting

TOKEN = "s3cret-t0ken"
KERNEL = """
    template <int N> __global__ void kernel(float* p) { // Größe
      int unused;
    #pragma unroll
      for (int i = 0; i < N; i++) p[i] = p[i + 1] * p[i + 2] + N;
    }
    template __global__ void kernel<500>(float*);
"""
SOURCES = {"a.cu": KERNEL, "gencuda.yaml": "type: objects\nname: k\nsources: a.cu\narches: 80\npipeline: staged"}
EXECUTING = message("Operation", name="a", metadata={"value": {"stage": 3}}).SerializeToString()


@pytest.fixture(scope="module")
def farm():
    with tempfile.TemporaryDirectory() as folder, casd(Path(folder)) as address:  # A socket's path must be short.
        yield address


@pytest.fixture
def fresh(project):
    """No farm has seen this source."""
    return project.write(SOURCES | {"a.cu": f"{KERNEL}__device__ int own_{os.urandom(8).hex()};"})


def built(project, *flags, **variables):
    """Returns the objects of a clean build with an empty cache, and what it printed."""
    shutil.rmtree(project / "build", ignore_errors=True)
    project.call("cache", "clear")
    project.configure(*flags)
    printed = project.ninja(env=variables).out
    return [path.read_bytes() for path in sorted(project.root.rglob("*.cu.o"))], printed


def sent(project):
    return {name.partition(" ")[2]: word for name, word in outcomes(project).items() if word.startswith("remote")}


def test_objects_and_warnings_are_a_local_builds_and_explain_says_what_ran_where(fresh, farm):
    here = built(fresh)
    assert '"unused" was declared' in here[1]
    assert built(fresh, "--remote", farm) == here
    assert sent(fresh) == {"80.cicc": "remote", "80.ptxas": "remote"}
    assert "cicc for 80 ran on the farm" in fresh.call("explain").out
    fresh.call("report", "-o", "report.html")
    assert "ptxas for 80 ran on the farm" in (fresh / "report.html").read_text()
    assert built(fresh, GENCUDA_REMOTE=farm) == here and set(sent(fresh).values()) == {"remote-cached"}


def compare_with_local(project, farm, manifest, *flags):
    large = "#include <regex>\n#include <future>\n#include <complex>\n#include <random>\n#include <cuda_fp8.h>\n"
    only_internal = "static __global__ void hidden(int* p) { *p = 1; }\nstatic auto* kept = hidden;"
    project.write({"a.cu": KERNEL, "b.cu": large + only_internal})
    project.manifest(f"type: objects\nsources: '*.cu'\npipeline: staged\n{manifest}")
    there = built(project, "--remote", farm, *flags)
    stages = sent(project)
    assert "note" not in there[1] and len(there[0]) == 2
    return there[0] == built(project, *flags)[0], {name.partition(".")[2] for name in stages}


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("manifest", "tools_sent"),
    [
        ("arches: [80, 90a]", {"cudafe++", "cicc", "ptxas"}),
        ("arches: 80\nrdc: true\nflags: {host: -g, ptxas: -v}", {"cudafe++", "cicc", "ptxas"}),
        ("arches: 80\nflags: {cuda: -lineinfo}", set()),
    ],
)
def test_only_what_gives_the_same_bytes_is_sent(project, farm, manifest, tools_sent):
    assert compare_with_local(project, farm, manifest) == (True, tools_sent)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["12.0", "12.4", "12.9", "13.3", "13.5"])
def test_other_toolkits_run_there_too(project, farm, version):
    is_same, tools_sent = compare_with_local(project, farm, "arches: 80", "--nvcc", str(tools.nvcc_of(version)))
    assert {"cicc", "ptxas"} <= tools_sent and (is_same or version < "12.9")  # Older ones take no seed.


def test_a_compile_error_is_shown_once_and_is_no_fault_of_the_farm(fresh, farm):
    fresh.write({"a.cu": "\n#ifdef __CUDA_ARCH__\nint a = missing;\n#endif"}).configure(
        "--remote", farm, "--arches", "80,90"
    )
    printed = fresh.ninja(status=1).out
    assert printed.count('a.cu(2): error: identifier "missing"') == 1 and "note" not in printed


@pytest.mark.thorough
def test_the_action_cache_serves_alone(fresh, farm):
    with Gateway(farm) as gateway:
        flags = ("--remote", gateway.address, "--remote-jobs", "0")
        here = built(fresh, *flags, GENCUDA_CACHE_READ_ONLY="1")
        assert set(gateway.calls) == {"GetActionResult"}
        assert built(fresh, *flags) == here and not sent(fresh)
        assert built(fresh, *flags) == here and set(sent(fresh).values()) == {"remote-cached"}
        assert "Execute" not in gateway.calls and gateway.received < 2_000_000
        assert "stored a result, and returned it" in fresh.call("doctor").out


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell starts a background job with the signal ignored.


def damaging(_, forward):
    return (piece[:-1] + bytes([piece[-1] ^ 1]) for piece in forward())


def failing(*_):
    yield message("Operation", done=True, response={"value": {"result": {"exit_code": 127}}}).SerializeToString()


@pytest.mark.thorough
def test_each_fault_gives_a_right_build_and_one_note(fresh, farm):
    here, codes = built(fresh)[0], grpc.StatusCode
    built(fresh, "--remote", farm, "--arches", "90")  # The tools' first upload must not count as a slow worker.
    for faults, words in [
        ({"GetActionResult": refusing(codes.UNAVAILABLE)}, "cannot be reached"),
        ({"BatchUpdateBlobs": refusing(codes.RESOURCE_EXHAUSTED)}, "answered RESOURCE_EXHAUSTED"),
        ({"Execute": waiting()}, "no worker matches"),
        ({"Execute": waiting(EXECUTING)}, "lost a worker"),
        ({"Execute": refusing(codes.FAILED_PRECONDITION)}, "answered FAILED_PRECONDITION"),
        ({"Execute": failing}, "could not run cicc (status 127)"),
        ({"Read": damaging}, "does not match its digest"),
        ({"Read": refusing(codes.NOT_FOUND)}, "answered NOT_FOUND"),
    ]:
        with Gateway(farm, **faults) as gateway:
            patience = "2" if "worker" in words else "100"
            objects, printed = built(fresh, "--remote", gateway.address, GENCUDA_REMOTE_PATIENCE=patience)
        assert (objects == here, printed.count("note: "), words in printed) == (True, 1, True), printed


@pytest.mark.thorough
def test_a_race_between_the_farm_and_this_machine_gives_a_whole_object(fresh, farm):
    here = built(fresh)
    assert built(fresh, "--remote", farm) == here
    assert built(fresh, "--remote", farm, GENCUDA_REMOTE_PATIENCE="0")[1].count("signal") == 0
    assert [(fresh / "build/obj/k/a.cu.o").read_bytes()] == here[0]


@pytest.mark.thorough
def test_tls_with_a_private_authority_and_a_token_that_is_never_shown(fresh, farm, tmp_path, monkeypatch):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem"
    subject = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    tools.output(tools.need("openssl"), *request.split(), *subject.split(), cwd=tmp_path)
    pair = (tmp_path / "key.pem").read_bytes(), (tmp_path / "ca.pem").read_bytes()
    with Gateway(farm, grpc.ssl_server_credentials([pair]), TOKEN) as gateway:
        assert "GENCUDA_REMOTE_CA" in fresh.gencuda("doctor", "--remote", gateway.address, status=2).out
        monkeypatch.setenv("GENCUDA_REMOTE_CA", str(tmp_path / "ca.pem"))
        refused = built(fresh, "--remote", gateway.address, GENCUDA_REMOTE_TOKEN=f"not-{TOKEN}")[1]
        assert "check GENCUDA_REMOTE_TOKEN" in refused
        monkeypatch.setenv("GENCUDA_REMOTE_TOKEN", TOKEN)
        printed = built(fresh, "--remote", gateway.address)[1] + fresh.gencuda("doctor").out
    assert sent(fresh) and "note" not in printed and "gave this machine's bytes" in printed
    files = [path for path in fresh.root.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]
    assert TOKEN not in refused + printed and files == []


@pytest.mark.thorough
def test_many_stages_are_away_at_once_the_tool_is_sent_once_and_ctrl_c_ends_it(project):
    project.write({f"{number}.cu": f"int a{number};" for number in range(8)})
    project.manifest("type: objects\nsources: '*.cu'\narches: 80")
    with tempfile.TemporaryDirectory() as folder, casd(Path(folder)) as own, Gateway(own, Execute=waiting()) as gateway:
        command = [sys.executable, "-m", "gencuda", "build", "-j1", "--remote", gateway.address, "--remote-jobs", "6"]
        variables = os.environ | {"GENCUDA_REMOTE_PATIENCE": "999"}
        with subprocess.Popen(
            command, cwd=project.root, env=variables, start_new_session=True, preexec_fn=heed_ctrl_c
        ) as build:
            deadline = time.monotonic() + 120
            while gateway.calls["Execute"] < 6 and build.poll() is None and time.monotonic() < deadline:
                time.sleep(0.05)
            time.sleep(1)
            os.killpg(build.pid, signal.SIGINT)
            assert build.wait(60) and gateway.calls["Execute"] == 6
        assert 50_000_000 < gateway.received < 140_000_000
    project.build("--remote", "off")


@pytest.mark.thorough
def test_the_launcher_uses_the_farm_even_without_a_cache(fresh, farm):
    launcher = [sys.executable, "-c", "import gencuda.launcher.main as main; exit(main.program())"]
    command = [*launcher, tools.toolkit().nvcc, "-c", "a.cu", "-o", "a.o", "--frandom-seed=a"]
    here = fresh.run(*command).err, (fresh / "a.o").read_bytes()
    with Gateway(farm) as gateway:
        printed = fresh.run(*command, env={"GENCUDA_REMOTE": gateway.address, "GENCUDA_CACHE": "off"}).err
    assert (printed, (fresh / "a.o").read_bytes()) == here and gateway.calls["Execute"] == 2


def test_settings_and_their_slips(project, monkeypatch):
    monkeypatch.setenv("GENCUDA_REMOTE_JOBS", "300")
    recorded = {"GENCUDA_REMOTE": "grpc://a", "GENCUDA_REMOTE_JOBS": "2", "GENCUDA_REMOTE_PLATFORM": "b=1,2, a=x://y"}
    settings = read_farm_settings(recorded, {"GENCUDA_REMOTE": "grpcs://[::1]/main/ci/"})
    assert settings[1:6] == ("dns:///[::1]:443", "main/ci", True, 300, (("a", "x://y"), ("b", "1,2")))
    project.manifest("sources: a.c", "a.c")
    for flag, value, words in [
        ("--remote", f"grpc://me:{TOKEN}@host", "no user, password"),
        ("--remote", "host:8980", "must look like grpc://"),
        ("--remote-jobs", "many", "a number from 0"),
        ("--remote-platform", "linux", "NAME=VALUE"),
    ]:
        said = project.call("configure", "--remote", "unix:a", flag, value).err
        assert words in said and TOKEN not in said
