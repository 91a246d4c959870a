"""The manual's pages, and the commands in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^(<!-- not run: .*? -->\n)?```(\w*)\n(.*?)^```", re.M | re.S)


def scripts(page, all=False):
    """Its shell blocks; by default, less those under a comment `<!-- not run: WHY -->`."""
    blocks = _BLOCK.findall(page.read_text())
    return [text for excuse, language, text in blocks if language == "sh" and (all or not excuse)]


def prose(page):
    return _BLOCK.sub("", page.read_text())
