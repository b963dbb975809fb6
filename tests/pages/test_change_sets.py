import re

from django.db import connection
from django.db.models import OuterRef, Subquery
from django.test.utils import CaptureQueriesContext

from changesets.models import ChangeSet, Revision
from gates.models import Run
from tests.support.pages import words


def titles(response):
    return re.findall(r'<a class="plain" href="/change-sets/[^>]*>([^<]*)', response.text)


def copy_until(count):
    """Copies of the first change set, each with a revision and a run of its own."""
    first = ChangeSet.objects.earliest("created_at")
    numbers = range(ChangeSet.objects.count(), count)

    def copies(row, changes):
        columns = {field.attname: getattr(row, field.attname) for field in row._meta.fields if not field.primary_key}
        return type(row).objects.bulk_create(type(row)(**columns | each) for each in changes)

    runs = copies(first.revision.run, ({} for _ in numbers))
    made = copies(first, ({"branch": f"b{n}", "title": f"Copy {n}", "current_id": None} for n in numbers))
    copies(first.revision, ({"change_set_id": c.pk, "run_id": r.pk} for c, r in zip(made, runs, strict=True)))
    ChangeSet.objects.filter(current=None).update(
        current=Subquery(Revision.objects.filter(change_set=OuterRef("pk")).values("pk"))
    )


def test_the_inbox_search_and_filters(site, as_):
    site.propose("first", title="A draft")
    site.submitted("second", title="For review")
    reviewer = as_("reviewer")
    assert titles(reviewer.get("/")) == ["For review", "A draft"]
    assert titles(reviewer.get("/?view=waiting")) == titles(reviewer.get("/?state=submitted")) == ["For review"]
    assert titles(reviewer.get("/?text=DRAFT")) == ["A draft"]
    assert titles(reviewer.get("/?view=mine")) == titles(as_("author").get("/?view=waiting")) == []
    assert "Change sets 1 waiting for you" in reviewer.read("/")
    assert "No change set matches" in reviewer.read("/", state="nonsense")
    assert "You have no role yet" in as_("outsider").read("/")


def test_paging_keeps_the_filters_and_shows_each_once(site, as_):
    site.propose()
    copy_until(31)
    first, second = (as_("author").get("/", {"text": "Copy", "page": number}) for number in (1, 2))
    assert 'href="?text=Copy&amp;page=2"' in first.text
    assert sorted(titles(first) + titles(second)) == sorted(f"Copy {n}" for n in range(1, 31))
    assert "Next" not in words(second)


def test_pages_take_as_many_queries_at_ten_thousand_change_sets_as_at_a_hundred(site, as_):
    change_set, client = site.submitted(), as_("reviewer")
    paths = ["/", "/?view=waiting", "/?view=all&text=copy&page=2"]
    paths += [f"/change-sets/{change_set}/{tab}" for tab in ("", "changes/", "gates/", "impact/")]

    def queries(path):
        with CaptureQueriesContext(connection) as made:
            assert client.get(path).status_code == 200
        return len(made)

    copy_until(100)
    at_a_hundred = list(map(queries, paths))
    copy_until(10_000)
    assert ChangeSet.objects.count() == Run.objects.filter(revision__isnull=False).count() == 10_000
    assert list(map(queries, paths)) == at_a_hundred
