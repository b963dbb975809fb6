import duckdb
from playwright.sync_api import expect

from tests.support.browser import access_faults


def test_a_reviewer_reads_an_example_and_takes_it_away(visit):
    page = visit("reviewer", "policy_block", "impact/", permissions=["clipboard-read", "clipboard-write"])
    example = page.locator("#examples")
    expect(example).to_contain_text("the old SQL gives 0.00 and the new SQL gives 10.00 for net_amount")
    expect(example.get_by_text("Made up", exact=True)).to_be_visible()
    expect(example.get_by_role("group", name="raw.order_items").locator("td")).to_have_text(["1", "10", "10"])
    before, after = (example.get_by_role("group", name=side).locator("mark") for side in ("Before", "After"))
    assert (before.inner_text(), after.inner_text()) == ("0.00", "10.00")
    assert before.bounding_box()["y"] == after.bounding_box()["y"]
    expect(page.locator(".change .badge")).to_have_text(["Changes results"])

    example.get_by_text("As SQL to paste: after").click()
    example.get_by_role("button", name="Copy").click()
    expect(example.get_by_role("button", name="Copied")).to_be_visible()
    pasted = duckdb.sql(page.evaluate("navigator.clipboard.readText()"))
    assert pasted.select("net_amount").fetchall() == [(10,)]
    assert access_faults(page) == []
