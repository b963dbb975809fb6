import csv
import io
import json

from django.utils import timezone


def test_the_log_is_filtered_and_exported_with_no_cell_that_starts_a_formula(site, as_):
    site.propose(title="=1+1", by=site.account("-sum", "author"))
    admin, today = as_("admin"), timezone.now().date()
    filters = {"action": "change_set.proposed", "until": today}
    assert "title =1+1" in admin.read("/admin/audit/", **filters)
    assert "No event matches" in admin.read("/admin/audit/", until="2020-01-01")
    (row,) = csv.DictReader(io.StringIO(admin.get("/admin/audit.csv", filters).getvalue().decode()))
    assert row["actor"] == "'-sum"
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row.values())
    (event,) = json.loads(admin.get("/admin/audit.json", filters).getvalue())["events"]
    assert (event["actor"], event["detail"]["title"]) == ("-sum", "=1+1")
    assert as_("reviewer").get("/admin/audit.csv").status_code == 403
