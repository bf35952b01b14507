"""Private sources can be fetched, and their credentials reach no file and no message."""

import json
import os
from pathlib import Path

import pytest

from tests.fetch.sources import HEADER_USER, PRINT, empty_the_cache, header, pins, printed, sha256

SECRET = "made-up-s3cret"
HEADER = b"#define VALUE 7\n"


def use_download(project, url, options="{}"):
    entry = f"{{url: '{url}', sha256: '{sha256(HEADER)}'}}"
    manifest = f"options: {options}\nfetch: {{dep: {entry}}}\nsources: main.c\ninclude_roots: $(fetch.dep)\n"
    return project.write({"main.c": PRINT}).manifest(manifest)


def leaks(project):
    files = (path for top in (project.root, Path(os.environ["XDG_CACHE_HOME"])) for path in top.rglob("*"))
    written = (path for path in files if path.is_file() and path.name != "gencuda.yaml")
    return [path for path in written if SECRET.encode() in path.read_bytes()]


def regenerate(project, **options):
    project.manifest((project / "gencuda.yaml").read_text() + "# Edited.\n")
    return project.ninja(**options)


def serve_repository(server, repository, path):
    repository.git("update-server-info")
    for file in (repository / ".git").rglob("*"):
        if file.is_file():
            server.files[f"{path}/{file.relative_to(repository / '.git')}"] = file.read_bytes()


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("url", "options", "flag", "variable"),
    [
        ("http://ci:$(env.T)@HOST/dep.h", "{}", "", SECRET),
        ("http://HOST/$(env.T)/dep.h", "{}", "", SECRET),
        ("http://HOST/dep.h?t=$(env.T)", "{}", "", SECRET),
        ("$(env.T)", "{}", "", f"http://ci:{SECRET}@HOST/dep.h"),
        ("http://ci:$(p)@HOST/dep.h", "{p: $(env.T)}", "", SECRET),
        ("http://ci:$(p)@HOST/dep.h", "{p: $(env.T)}", f"p={SECRET}", f"old-{SECRET}"),
        ("http://HOST/$(token)/dep.h", "{token: ''}", f"token={SECRET}", ""),
        ("http://HOST/dep.h?private_token=$(p)", "{p: ''}", f"p={SECRET}", ""),
        ("$(p)/dep.h", "{p: 'http://HOST'}", f"p=http://ci:{SECRET}@HOST", ""),
    ],
    ids=range(9),
)
def test_a_secret_is_used_but_never_kept_and_ninja_needs_it_only_to_fetch_again(
    project, server, monkeypatch, url, options, flag, variable
):
    server.login = f"ci:{SECRET}" if "@" in url + flag + variable else ""
    url, options, flag, variable = (text.replace("HOST", server.host) for text in (url, options, flag, variable))
    flags = ["-D", flag] if flag else []
    monkeypatch.setenv("T", variable)
    said = use_download(project, url, options).refusal(*flags)
    assert "HTTP Error 404" in said
    server.files = dict.fromkeys(["/dep.h", f"/{SECRET}/dep.h"], HEADER)
    said += "".join(project.configure(*flags)[1:]) + project.call("describe", "--json").out
    assert SECRET in server.requests[-1] + server.logins_seen[-1]
    assert leaks(project) == []

    monkeypatch.delenv("T")
    said += regenerate(project).out
    assert printed(project) == "7"
    empty_the_cache()
    assert "whose value is never recorded" in project.ninja(status=1).err
    monkeypatch.setenv("T", variable)
    said += "".join(project.gencuda("build", *flags)[1:])
    assert (SECRET in said, leaks(project)) == (False, [])


def test_a_password_in_the_manifest_is_not_repeated(project, dep, server):
    dep.commit(header(1))
    project.manifest(HEADER_USER.replace("../dep", f"'http://ci:{SECRET}@{server.host}/dep'"))
    said = project.refusal()
    server.login = f"ci:{SECRET}"
    serve_repository(server, dep, "/dep")
    said += "".join(project.configure()[1:])
    project.manifest(HEADER_USER.replace("../dep", f"'$(env.UNSET:-http://ci:{SECRET}@{server.host})/dep'"))
    said += "".join(project.configure()[1:])
    said += use_download(project, f"http://{server.host}/dep.h?token={SECRET}").refusal()
    said += use_download(project, f"http://ci:{SECRET}/more@{server.host}/dep.h").refusal()
    assert (SECRET in said, leaks(project)) == (False, [])


@pytest.mark.parametrize("address", ["http://$(env.T)@HOST/dep", "http://HOST/$(env.T)/dep"])
def test_what_git_says_is_quoted_without_the_secret(project, dep, server, monkeypatch, address):
    monkeypatch.setenv("T", SECRET)
    server.login = "someone:else" if "@" in address else ""
    said = project.manifest(HEADER_USER.replace("../dep", f"'{address.replace('HOST', server.host)}'")).refusal()
    assert "fatal: " in said
    assert SECRET not in said


def test_a_new_password_keeps_the_pin_and_reaches_a_relative_submodule(project, dep, server, monkeypatch):
    inner = dep.commit(header(1))
    serve_repository(server, dep, "/inner")
    dep.git("update-index", "--add", "--cacheinfo", f"160000,{inner},inner")
    first = dep.commit({".gitmodules": '[submodule "a"]\npath = inner\nurl = ../inner\n'})
    manifest = HEADER_USER.replace("../dep", f"'http://ci:$(env.T)@{server.host}/dep'")
    project.manifest(manifest.replace("/include", "/inner/include"))
    for number, password in enumerate((SECRET, f"{SECRET}/@#"), 2):
        monkeypatch.setenv("T", password)
        server.login = f"ci:{password}"
        serve_repository(server, dep, "/dep")
        project.configure()
        assert (printed(project), pins(project), leaks(project)) == ("1", {"dep": first}, [])
        dep.commit(header(number))
        empty_the_cache()


@pytest.mark.parametrize("place", ["url", ".netrc", "helper"])
def test_a_login_goes_to_its_own_server_and_not_where_that_redirects(project, server, other_server, home, place):
    server.login, other_server.files = f"ci:{SECRET}", {"/dep.h": HEADER}
    server.redirects["/dep.h"] = f"http://localhost:{other_server.server_port}/dep.h"
    assert "401 Unauthorized" in use_download(project, f"http://{server.host}/dep.h").refusal()
    if place == "url":
        use_download(project, f"http://{server.login}@{server.host}/dep.h")
    elif place == ".netrc":
        (home / ".netrc").write_text(f"machine 127.0.0.1 login ci password {SECRET}\n")
    else:
        (home / ".gitconfig").write_text("[credential]\nhelper = store\n")
        (home / ".git-credentials").write_text(f"http://{server.login}@{server.host}\n")
    project.configure()
    assert (printed(project), other_server.logins_seen) == ("7", [""])


def test_a_variable_that_the_build_also_uses_stays_recorded(project, server, monkeypatch):
    server.files["/2/dep.h"] = HEADER
    monkeypatch.setenv("V", "2")
    use_download(project, f"http://{server.host}/$(env.V)/dep.h").configure()
    project.manifest((project / "gencuda.yaml").read_text() + "defines: V=$(env.V)\n").ninja()
    monkeypatch.delenv("V")
    regenerate(project)
    assert "-DV=2" in (project / "build.ninja").read_text()


def test_a_secret_that_an_earlier_release_recorded_is_removed(project, server):
    server.files[f"/{SECRET}/dep.h"] = HEADER
    project.manifest("sources: main.c", "main.c").configure()
    text = (project / "build.ninja").read_text()
    (project / "build.ninja").write_text(
        text.replace('"environment": {', f'"environment": {{"T": {json.dumps(SECRET)}, ')
    )
    use_download(project, f"http://{server.host}/$(env.T)/dep.h")
    assert (printed(project), leaks(project)) == ("7", [])


@pytest.mark.parametrize("flags", [(), ("--cache", "off")])
def test_a_password_in_the_caches_url_is_neither_recorded_nor_printed(project, monkeypatch, flags):
    monkeypatch.setenv("GENCUDA_CACHE", f"http://ci:{SECRET}@127.0.0.1/cache")
    done = project.manifest("sources: main.c\npipeline: staged", "main.c").call("configure", *flags)
    assert (SECRET in done.out + done.err, leaks(project)) == (False, [])
