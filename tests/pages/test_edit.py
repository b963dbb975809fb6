from changesets.actions import proposing
from tests.support.pages import words

TYPED = "select id -- typed with care\r\nfrom raw.orders"


def test_saving_commits_and_only_the_author_may(site, as_):
    url = f"/change-sets/{site.propose()}/edit/?path=views/change.sql"
    form = {"text": TYPED, "expected_head": site.host.head("change")}
    assert [as_("reviewer").get(url).status_code, as_("reviewer").post(url, form).status_code] == [403, 403]
    assert "Saved as a new commit" in as_("author").send(url, **form)
    assert site.host.read("views/change.sql", "change") == TYPED.replace("\r", "")


def test_whatever_is_refused_the_typed_text_comes_back(site, as_):
    change_set, author = site.propose(), as_("author")
    form = {"text": TYPED, "expected_head": site.host.head("change")}

    def refusal():
        response = author.post(f"/change-sets/{change_set}/edit/?path=views/change.sql", form)
        assert response.status_code == 409
        assert f"{TYPED}</textarea>" in response.text
        return words(response)

    site.host.push("change", {"views/change.sql": None})
    assert "newer commit" in refusal()
    site.host.path.rename(site.folder / "gone")
    assert "no git repository" in refusal()
    proposing.close(site.author, change_set)
    assert "is closed" in refusal()
