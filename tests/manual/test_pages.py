"""Links lead somewhere, commands exist with their options, and the references are current."""

import re

import pytest

from runrig import cli
from tests.manual import references
from tests.manual.pages import PAGES, ROOT, prose, scripts

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_leads_to_each_page_and_picture():
    seen, waiting = set(), [ROOT / "README.md"]
    while waiting:
        if (page := waiting.pop()) not in seen:
            seen.add(page)
            waiting += [target for target, _ in links(page)] if page in PAGES else []
    assert {path for path in (ROOT / "docs").rglob("*") if path.is_file()} - seen == set()


@pytest.fixture(scope="module")
def commands():
    return dict(references.commands(cli.commands()))


@each_page
def test_commands_exist_with_their_options(page, commands):
    lines = [line for script in scripts(page, all=True) for line in script.replace("\\\n", " ").splitlines()]
    lines = [line.partition(" # ")[0] for line in lines if not line.startswith("#")]
    lines += re.findall(r"`(runrig [^`\n]*)`", prose(page))
    wrong = []
    for line in lines:
        for typed in re.findall(r"(?:^|[(;&|] ?|sudo |=\S+ )runrig ([a-z](?:(?! -- |[;&>)]| \| ).)*)", line):
            words = typed.split()
            name = next((it for count in (3, 2, 1) if (it := " ".join(words[:count])) in commands), None)
            known = {option for argument in commands.get(name, ((), ()))[1] for option in argument.names}
            if not name or set(re.findall(r"(?<![\w=-])--[a-z][a-z-]*", typed)) - known - {"--help"}:
                wrong.append(typed)
    assert not wrong


@pytest.mark.parametrize("name", references.PAGES)
def test_the_references_are_current(name):
    assert (ROOT / "docs" / name).read_text() == references.PAGES[name](), "run `make references`"
