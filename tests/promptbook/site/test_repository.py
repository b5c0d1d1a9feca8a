import subprocess

import pytest
from promptbook.site.repository import as_url, find_address


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("git@github.com:owner/book.git", "https://github.com/owner/book"),
        ("ssh://git@github.com:22/owner/book.git", "https://github.com/owner/book"),
        ("https://name:secret@github.com/owner/book/", "https://github.com/owner/book"),
        (
            "https://secret@example.org:8443/a/book.git?key=secret",
            "https://example.org:8443/a/book.git",
        ),
        ('https://example.org/a "b" {c}', "https://example.org/a%20%22b%22%20%7Bc%7D"),
        ("file:///a%20folder/book", "file:///a%20folder/book"),
    ],
)
def test_a_remote_becomes_a_url_with_no_secret(tmp_path, remote, url):
    assert as_url(remote, tmp_path) == url


def test_the_variable_comes_first_then_git_and_none_is_invented(tmp_path, monkeypatch):
    monkeypatch.delenv("BOOK_REPOSITORY", raising=False)
    assert find_address(tmp_path) == ""
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    assert find_address(tmp_path) == ""
    subprocess.run(["git", "remote", "add", "origin", "../the source"], cwd=tmp_path, check=True)
    assert find_address(tmp_path) == (tmp_path.parent / "the source").as_uri()
    monkeypatch.setenv("BOOK_REPOSITORY", "https://example.org/book")
    assert find_address(tmp_path) == "https://example.org/book"
