"""Entries are data, and the folder keeps those that were used last."""

import os
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gencuda.actions.action import Result
from gencuda.actions.traces import digest
from gencuda.cache.entries import DamagedError, pack, unpack
from gencuda.cache.folder import Folder
from gencuda.cache.results import Cache
from gencuda.cache.settings import Settings, parse_size
from gencuda.engine.session import Notes

KEY = digest("key")


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(st.binary(max_size=200), st.integers(0, 400), st.binary(max_size=3), st.integers(0, 3))
def test_a_changed_entry_gives_its_contents_or_is_refused(contents, at, inserted, removed):
    entry = pack(KEY, contents)
    assert unpack(KEY, entry) == contents
    try:
        found = unpack(KEY, entry[:at] + inserted + entry[at + removed :])
    except DamagedError:
        return
    assert found == contents


@pytest.mark.parametrize(
    "entry",
    [
        pack(digest("another"), b"text"),
        b"<html>Please log in</html>\n",
        pack(KEY, b"0").partition(b"\n")[0] + b"\n" + zlib.compress(b"0" * 10_000_000),
        pack(KEY, b"").replace(b" 0 ", b" -1 "),
    ],
    ids=["of another key", "a web page", "larger than it says", "of negative size"],
)
def test_a_wrong_entry_is_refused(entry):
    with pytest.raises(DamagedError):
        unpack(KEY, entry)


@pytest.mark.parametrize("record", [b"0 ../../../victim\n", b"0\n", b"x " + KEY.encode() + b"\n", b"\xff"])
def test_a_well_packed_record_of_nonsense_is_a_miss(tmp_path, record):
    cache = Cache(Settings(str(tmp_path / "cache")), notes := Notes())
    cache.put(KEY, record)
    assert cache.load(KEY, 1) is None
    assert "damaged" in notes.take_unprinted()[0]


def test_a_file_under_another_s_digest_is_not_restored(tmp_path):
    cache = Cache(Settings(str(tmp_path)), Notes())
    cache.store(KEY, [b"right"], Result(b"said"))
    assert cache.load(KEY, 1)[0] == [b"right"]
    cache.put(digest(b"right"), b"wrong")
    assert cache.load(KEY, 1) is None


def test_the_least_recently_used_go_first(tmp_path):
    folder, keys = Folder(str(tmp_path), 10 * 4096), [digest(str(number)) for number in range(11)]
    for number, key in enumerate(keys[:10]):
        folder.put(key, b"x")
        os.utime(tmp_path / "cache-2" / key[:2] / key[2:], (number, number))
    folder.get(keys[0])
    folder.put(keys[10], b"x")
    assert [number for number, key in enumerate(keys) if not folder.get(key)] == [1, 2]


def test_sizes_as_people_write_them():
    assert {parse_size(text, "") for text in ("2G", "2g", "2GB", "2 GiB", "2048M", "2.0G", f"{2 << 30}B")} == {2 << 30}
