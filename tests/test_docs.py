import re

import pytest

from tests.support.processes import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


MANUAL = [page for page in PAGES if page.stem not in ("architecture", "python")]


def words(page):
    """Its sentences, with no code and no addresses."""
    return " ".join(re.sub(r"`[^`]*`|\]\([^)]*\)|[\[*]|^#+ .*", "", prose(page), flags=re.M).split())


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_a_page_says_what_a_plane_is_where_it_first_names_one(page):
    first = re.search(r"\bplanes?\b.{0,250}", words(page), re.I)
    assert first is None or "runs sql beside" in first[0].lower()


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_target_alone_is_not_a_word_of_the_manual(page):
    assert re.findall(r".{0,30}(?<!dbt )\btargets?\b(?! branch)", words(page), re.I) == []
