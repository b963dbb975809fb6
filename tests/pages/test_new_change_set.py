from changesets.models import ChangeSet
from tests.support.site import view


def test_a_pushed_branch_is_offered_and_proposed(site, as_):
    site.host.push("fresh", view("fresh"), "Add a fresh view")
    author = as_("author")
    assert "fresh Add a fresh view" in author.read("/change-sets/new/")
    assert "Add a fresh view Draft" in author.send("/change-sets/new/", branch="fresh")
    assert "Every branch is merged or has a change set" in author.read("/change-sets/new/")


def test_a_missing_branch_is_named_and_the_description_is_kept(site, as_):
    page = as_("author").send("/change-sets/new/", branch="nowhere", description="Typed with care")
    assert "There is no branch nowhere" in page
    assert "Typed with care" in page
    assert not ChangeSet.objects.exists()


def test_a_repository_out_of_reach_is_said(site, as_):
    site.host.path.rename(site.folder / "gone")
    assert "no git repository at that address" in as_("author").read("/change-sets/new/")
    assert "Could not sync prod" in as_("author").send("/sync/")
