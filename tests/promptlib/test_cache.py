"""The cache never gives a wrong value, never fails, and is rebuilt when damaged."""

import os
import subprocess
import sys

import pytest

from promptlib._cache import read_cached, write_cached

VALUES = {f"key {n}": f"value {n} ".encode() * (1 if n % 50 else 900) for n in range(300)}


@pytest.fixture
def file(empty_cache):
    write_cached("test", VALUES)
    return empty_cache / "test.sqlite"


def assert_rebuilt():
    """Do as a caller does: read, and write what is missing. Damage may show only in the write."""
    for _ in range(2):
        found = read_cached("test", list(VALUES))
        assert found.items() <= VALUES.items()
        write_cached("test", {key: value for key, value in VALUES.items() if key not in found})
    assert read_cached("test", list(VALUES)) == VALUES


def test_values_are_kept_by_cache_and_by_key(file):
    write_cached("test", {"key 1": b"", "007": b"a", "7": b"b"})
    assert read_cached("test", ["key 1", "007", "absent"]) == {"key 1": b"", "007": b"a"}
    assert read_cached("another", ["key 1"]) == {}


def test_four_kilobytes_of_0xff_at_any_place(file):
    whole = file.read_bytes()
    for start in [*range(0, 128, 9), *range(0, len(whole), 1024), *range(3990, 4096, 13)]:
        file.write_bytes(whole[:start] + b"\xff" * 4096 + whole[start + 4096 :])
        assert_rebuilt()


def test_a_file_cut_short_at_any_place(file):
    whole = file.read_bytes()
    for length in [1, 50, *range(0, len(whole), 3000), len(whole) - 1]:
        file.write_bytes(whole[:length])
        assert_rebuilt()


def test_a_cache_that_cannot_be_made_is_empty(empty_cache):
    empty_cache.write_text("a file where the folder should be")
    write_cached("test", VALUES)
    assert read_cached("test", list(VALUES)) == {}


def test_a_read_only_cache_is_read_and_left_alone(file):
    file.chmod(0o444)
    file.parent.chmod(0o555)
    try:
        if os.access(file.parent, os.W_OK):
            pytest.skip("this account may write to any folder")
        write_cached("test", {"new": b"value"})
        assert read_cached("test", [*VALUES, "new"]) == VALUES
        assert read_cached("another", ["new"]) == {}
    finally:
        file.parent.chmod(0o755)


WRITER = """
import sys
from promptlib._cache import read_cached, write_cached

for n in range(100):
    key = f"{sys.argv[1]} {n}"
    write_cached("test", {key: key.encode()})
    assert read_cached("test", [key]) == {key: key.encode()}
"""


def test_two_processes_lose_none_of_each_others_values(empty_cache):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    keys = [f"{name} {n}" for name in "ab" for n in range(100)]
    assert read_cached("test", keys) == {key: key.encode() for key in keys}
