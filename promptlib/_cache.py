"""Results that only save time, kept in SQLite. A damaged entry or file counts as absent."""

import hashlib
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress

from promptlib._files import cache_folder

NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_FULL")


def read_cached(name: str, keys: Sequence[str]) -> dict[str, bytes]:
    """{key: value} for those of `keys` that the cache `name` holds intact."""
    found = {}

    def read(database: sqlite3.Connection) -> None:
        query = "SELECT value, checksum FROM cache WHERE key = ?"
        for key in keys:
            for value, checksum in database.execute(query, [key]):
                if isinstance(value, bytes) and checksum == _checksum(key, value):
                    found[key] = value

    _transaction(name, read)
    return found


def write_cached(name: str, values: Mapping[str, bytes]) -> None:
    """Add {key: value} to the cache `name`. Several processes may do so at once."""
    rows = [(key, value, _checksum(key, value)) for key, value in values.items()]
    query = "REPLACE INTO cache VALUES (?, ?, ?)"
    _transaction(name, lambda database: database.executemany(query, rows))


def _checksum(key: str, value: bytes) -> bytes:
    return hashlib.blake2b(key.encode() + value, digest_size=8).digest()


def _transaction(name: str, work: Callable[[sqlite3.Connection], object]) -> None:
    """Run `work`, and again on a new file if this one is damaged. Failing only costs time."""
    path = cache_folder() / f"{name}.sqlite"
    with suppress(OSError):  # such as a read-only folder
        path.parent.mkdir(parents=True, exist_ok=True)
        for _ in range(2):
            try:
                with closing(sqlite3.connect(path, timeout=30)) as database, database:
                    database.execute(
                        "CREATE TABLE IF NOT EXISTS cache (key PRIMARY KEY, value, checksum)"
                    )
                    database.execute("BEGIN")
                    work(database)
                return
            # SQLite's message quotes a damaged schema, which need not be UTF-8.
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                if getattr(error, "sqlite_errorname", "").startswith(NOT_DAMAGE):
                    return
                path.unlink(missing_ok=True)
