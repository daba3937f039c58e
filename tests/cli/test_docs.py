"""The docs against the code, and against each other."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"(?:\]\(|src=\")(?!http)([^)#\"]*)#?([^)\"]*)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= {*re.findall(r"docs/[\w.-]+", PAGES[0].read_text())}


def test_the_tables_of_settings_are_current(tmp_path):
    fresh = shutil.copy(page := ROOT / "docs/configuration.md", tmp_path)
    subprocess.run([sys.executable, ROOT / "docs/scripts/configuration.py", fresh], check=True)
    assert Path(fresh).read_text() == page.read_text(), "run `make generate`"
