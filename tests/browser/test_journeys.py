from playwright.sync_api import expect

from tests.support.browser import button, follow, press, submit_until

CATALOG_FAILED = "The Catalog gate failed. Fix what it found and push again."
POLICY_BLOCKS = "The policy blocks this change."
# With one engine the sentence goes on to say that nothing was compared.
PASSED = "passed."


def test_an_author_is_refused_by_catalog_pushes_a_fix_and_submits(demo, visit):
    demo.push(
        "by_country", {"views/c.yml": "name: marts.c\nsql: c.sql\n", "views/c.sql": "select contry from raw.customers"}
    )
    page = visit("author")
    follow(page, "New change set")
    follow(page, "by_country")
    page.get_by_label("Title").fill("List the countries")
    press(page, "Propose")

    submit_until(page, CATALOG_FAILED)
    expect(page.get_by_role("alert")).to_have_text(f"Not submitted. {CATALOG_FAILED}")
    expect(page.locator("#state")).to_have_text("Draft")
    expect(button(page, "Submit")).to_be_enabled()
    follow(page, CATALOG_FAILED)
    expect(page.locator("summary.gate-row b")).to_have_text(["Dialect", "Catalog", "Dry run", "Differential"])
    expect(page.locator("summary.gate-row .state")).to_have_text(["Passed", "Failed", "Waiting", "Waiting"])
    finding = page.locator("details[open] .finding")
    expect(finding).to_contain_text("views/c.sql:1:8")
    expect(finding.locator(".fault")).to_have_text("contry")
    expect(finding.locator(".finding-instead")).to_contain_text("country")

    demo.push("by_country", {"views/c.sql": "select country from raw.customers"})
    submit_until(page, PASSED)
    expect(page.locator("#state")).to_have_text("Submitted")


def test_a_reviewer_sees_approve_off_and_later_approves_and_applies(demo, visit, propose):
    change_set = propose("statuses", "select statos from staging.orders")
    page = visit("reviewer", change_set)
    expect(button(page, "Approve")).to_be_disabled()
    expect(button(page, "Approve")).to_have_accessible_description(CATALOG_FAILED)
    expect(page.locator("#approve-reason")).to_be_visible()

    demo.push("statuses", {"views/statuses.sql": "select status from staging.orders"})
    submit_until(visit("author", change_set), PASSED)
    follow(page, "Change sets")
    follow(page, "Waiting for me")
    page.locator(f"a[href*='{change_set}']").click()
    press(page, "Approve")
    expect(page.locator("#approvals")).to_contain_text("1 of 1")
    press(page, "Apply")

    expect(page.locator("#state")).to_have_text("Applied")
    assert demo.git("show", "main:views/statuses.sql") == "select status from staging.orders"
    expect(page.get_by_role("region", name="Verdict")).to_contain_text(demo.git("rev-parse", "main")[:8])


def test_an_admin_sees_a_warning_after_a_direct_push_and_it_blocks_nothing(demo, visit, propose):
    sql = "select ifnull(channel, 'none') as channel from staging.orders"
    demo.push("main", {"views/rushed.yml": "name: marts.rushed\nsql: rushed.sql\n", "views/rushed.sql": sql})
    page = visit("admin")
    follow(page, "Warnings")
    press(page, "Sync")
    expect(page.get_by_role("row", name="marts.rushed")).to_contain_text("Failed")
    follow(page, "marts.rushed")
    expect(page.locator("#advice")).to_contain_text("protecting the branch on the git host")
    expect(page.locator(".finding")).to_contain_text("COALESCE")

    submit_until(author := visit("author", propose("beside_a_warning")), PASSED)
    page.goto(author.url)
    press(page, "Approve")
    press(page, "Apply")
    expect(page.locator("#state")).to_have_text("Applied")
    follow(page, "Warnings")
    expect(page.get_by_role("row", name="marts.rushed")).to_be_visible()


def test_a_policy_block_refuses_submit_and_lifts_by_itself_after_an_equivalent_refactor(demo, visit):
    path = "pipelines/staging/order_items.sql"
    original = demo.git("show", f"main:{path}")
    demo.push("discounts", {path: original.replace(" - coalesce(discount, 0)", "")})
    change_set = demo.api("author", "/change-sets", {"environment": "prod", "branch": "discounts"}).json()["id"]
    page = visit("author", change_set)
    submit_until(page, POLICY_BLOCKS)
    expect(page.get_by_role("alert")).to_have_text(f"Not submitted. {POLICY_BLOCKS}")
    follow(page, POLICY_BLOCKS)
    rule = page.locator("article", has_text="guard-critical")
    expect(rule.locator(".path").first).to_contain_text("marts.daily_revenue")
    expect(rule).to_contain_text("How to clear it")
    expect(page.locator("svg.lineage .guarded")).to_contain_text("marts.daily_revenue")

    demo.push("discounts", {path: f"with lines as (\n{original}\n)\nselect * from lines\n"})
    assert demo.api("author", "/sync", {}).is_success
    page.reload()
    expect(page.locator("#decision .badge")).to_have_text("Allowed")
    expect(page.locator(".change .badge").first).to_have_text("Equivalent")
    expect(rule).to_have_count(0)
    submit_until(page, PASSED)
    expect(page.locator("#state")).to_have_text("Submitted")
