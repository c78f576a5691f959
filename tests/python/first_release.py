"""The files of release 0.1.0, from the repository's history."""

import subprocess

import pytest
from support import ROOT

COMMIT = "5c4c00b"


def git(*arguments):
    return subprocess.run(["git", "-C", ROOT, *arguments], capture_output=True, check=True).stdout


def find_pages():
    try:
        names = git("ls-tree", "-r", "--name-only", COMMIT, "docs").decode().split()
    except (OSError, subprocess.CalledProcessError):
        return {}
    return {
        name.removeprefix("docs/"): git("show", f"{COMMIT}:{name}").decode() for name in names if name.endswith(".md")
    }


MANUAL = find_pages()
needs_history = pytest.mark.skipif(not MANUAL, reason=f"needs commit {COMMIT}: run `git fetch --unshallow` in a clone")


def extract(folder, *paths):
    subprocess.run(["tar", "-x", "-C", folder], input=git("archive", COMMIT, *paths), check=True)
    return folder
