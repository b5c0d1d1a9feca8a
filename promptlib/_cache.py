"""Results that only save time, kept in SQLite. A damaged entry or file counts as absent."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress

from promptlib._files import cache_folder


def read_cached(name: str, keys: Sequence[str]) -> dict[str, bytes]:
    """{key: value} for those of `keys` that the cache `name` holds intact."""
    found = {}
    with _database(name) as database:
        for key in keys:
            query = "SELECT value, checksum FROM cache WHERE key = ?"
            for value, checksum in database.execute(query, [key]):
                if isinstance(value, bytes) and checksum == _checksum(key, value):
                    found[key] = value
    return found


def write_cached(name: str, values: Mapping[str, bytes]) -> None:
    """Add {key: value} to the cache `name`. Several processes may do so at once."""
    with _database(name) as database, database:
        rows = ((key, value, _checksum(key, value)) for key, value in values.items())
        database.executemany("REPLACE INTO cache VALUES (?, ?, ?)", rows)


def _checksum(key: str, value: bytes) -> bytes:
    return hashlib.blake2b(key.encode() + value, digest_size=8).digest()


@contextmanager
def _database(name: str) -> Iterator[sqlite3.Connection]:
    path = cache_folder() / f"{name}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path, timeout=30)
    except (OSError, sqlite3.Error):  # a read-only cache only costs time
        database = sqlite3.connect(":memory:")
    with closing(database):
        with suppress(sqlite3.Error):  # whatever fails here fails again below
            database.execute("CREATE TABLE IF NOT EXISTS cache (key PRIMARY KEY, value, checksum)")
        try:
            yield database
        except sqlite3.DatabaseError as error:
            if "SQLITE_BUSY" not in getattr(error, "sqlite_errorname", ""):
                database.close()
                with suppress(OSError):
                    path.unlink()
