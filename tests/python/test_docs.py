"""The manual's examples run, its excerpts match their sources, and its links lead somewhere.

A code block after `<!-- tested -->` is run. One after `<!-- from PATH -->` must stand verbatim in that file.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from first_release import MANUAL, needs_history
from support import BUILD, DEMO, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TESTED = re.compile(r"<!-- tested -->\n+```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXCERPT = re.compile(r"<!-- from (\S+) -->\n+```\w*\n(.*?)^```", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]*))?\)")
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def pages_with(pattern):
    return [pytest.param(page, id=page.name) for page in PAGES if page.exists() and pattern.search(page.read_text())]


def examples():
    """Each page's blocks, in this manual and that of 0.1.0. Where the two agree, they run once and have both names."""
    pages = [(page.name, page.read_text()) for page in PAGES] + [
        (f"0.1.0-{name}", text) for name, text in MANUAL.items()
    ]
    names = {}
    for name, text in pages:
        if blocks := tuple(TESTED.findall(text)):
            names.setdefault(blocks, []).append(name)
    absent = [] if MANUAL else [pytest.param((), id="0.1.0", marks=needs_history)]
    return [pytest.param(blocks, id="+".join(pages)) for blocks, pages in names.items()] + absent


@pytest.mark.parametrize("blocks", examples())
def test_examples_run(blocks, tmp_path):
    shutil.copytree(DEMO, tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = os.pathsep.join([str(BUILD / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, code in blocks:
        result = subprocess.run(
            [*INTERPRETERS[language], code],
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, f"{code}\n{result.stdout}{result.stderr}"


@pytest.mark.parametrize("page", pages_with(EXCERPT))
def test_excerpts_match_their_sources(page):
    for source, code in EXCERPT.findall(page.read_text()):
        text = (ROOT / source).read_text()
        assert any(textwrap.indent(code, " " * depth) in text for depth in range(0, 10, 2)), f"{source}:\n{code}"


@pytest.mark.parametrize("page", pages_with(LINK))
def test_links_resolve(page):
    for name, anchor in LINK.findall(re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
