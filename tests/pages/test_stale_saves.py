import re

from django.urls import reverse

from changesets.access.actor import OPERATOR
from changesets.access.rights import roles_of
from changesets.actions import destinations, environments, people
from changesets.models import Destination, Token
from console.views import urls
from console.views.pinning import PIN
from tests.support.forms import form_in, forms_in
from tests.support.pages import secret, words

PROD = "/admin/environments/prod/"
ACCESS = f"{PROD}access/"
STALE = "changed after you opened the page"
# By route and button. Any other form must carry `seen`.
REPLACE_NOTHING = {
    "It only adds, and a name that is taken is refused": [
        ("new_environment", ""),
        ("new_person", ""),
        ("groups", ""),
        ("access", "grant"),
        ("notices", ""),
        ("notices", "test"),
        ("tokens", ""),
        ("all_tokens", ""),
    ],
    "It names a thing that is never edited": [("access", "revoke"), ("tokens", "revoke"), ("all_tokens", "revoke")],
    "The page shows no old value, so sends none back": [("account", ""), ("person", "password")],
    "It only reads": [("git_host", "test")],
    "The action refuses what is in use now": [("environment", "remove"), ("health", "")],
}


def test_every_form_that_replaces_something_carries_what_it_saw(site, as_):
    site.token("admin")
    destinations.add_destination(OPERATOR, "prod", "team", "email", "")
    admin, parts = as_("admin"), {"name": "prod", "number": site.author.user.pk}
    (routes,) = [each.url_patterns for each in urls.urlpatterns if str(each.pattern) == "admin/"]
    routes = [*routes, *(each for each in urls.urlpatterns if str(each.pattern).startswith("account/"))]
    unguarded = set()
    for route in routes:
        response = admin.get(reverse(route.name, kwargs={name: parts[name] for name in route.pattern.converters}))
        for form in [] if response.streaming else forms_in(response):
            unguarded |= {(route.name, button) for button in form.buttons if "seen" not in form.values}
    assert ("new_person", "") in unguarded
    assert unguarded - {each for listed in REPLACE_NOTHING.values() for each in listed} == set()


def test_a_change_sets_form_that_is_filled_with_stored_text_names_its_version_in_its_address(site, as_):
    """There a draft outlives its page, so the version cannot be a hidden field."""
    author, change, filled = as_("author"), site.propose(description="Why"), {}
    (routes,) = [each.url_patterns for each in urls.urlpatterns if "change_set_id" in str(each.pattern)]
    for route in (each for each in routes if not each.pattern.converters):
        address = reverse(route.name, args=[change])
        page = author.get(address, {"path": "views/change.sql"}, headers={"Accept": "text/html"}, follow=True)
        if re.search(r'<textarea[^>]*>\s*[^<\s]|<input type="text"[^>]* value="[^"]', page.text):
            filled[route.name] = PIN in page.wsgi_request.GET
    assert {"describe", "edit_file"} <= filled.keys()
    assert [name for name, is_pinned in filled.items() if not is_pinned] == []


def test_old_settings_do_not_lower_the_required_approvals_and_what_was_typed_is_kept(site, as_):
    admin = as_("admin")
    environments.update_environment(OPERATOR, "prod", required_approvals=2)
    old = form_in(admin.get(PROD))
    environments.update_environment(OPERATOR, "prod", required_approvals=3)
    refused = old.send(admin, metabase_stale_hours=48)
    assert (refused.status_code, "Required approvals: was 2, is now 3" in words(refused)) == (409, True)
    assert (site.environment.required_approvals, site.environment.metabase_stale_hours) == (3, 24)
    assert "settings are saved" in words(form_in(refused).send(admin))
    assert (site.environment.required_approvals, site.environment.metabase_stale_hours) == (3, 48)


def test_a_form_that_is_handed_back_for_a_typo_stays_as_old_as_it_was(site, as_):
    admin = as_("admin")
    mistyped = form_in(admin.get(PROD)).send(admin, metabase_stale_hours=0)
    environments.update_environment(OPERATOR, "prod", required_approvals=3)
    again = form_in(mistyped).send(admin, metabase_stale_hours=0)
    assert STALE in words(again)
    environments.update_environment(OPERATOR, "prod", required_approvals=4)
    assert "was 3, is now 4" in words(form_in(again).send(admin, metabase_stale_hours=5))


def test_where_both_set_one_field_the_typed_value_is_kept_and_takes_a_second_save(site, as_):
    admin = as_("admin")
    old = form_in(admin.get(PROD))
    environments.update_environment(OPERATOR, "prod", required_approvals=3)
    refused = old.send(admin, required_approvals=2)
    assert site.environment.required_approvals == 3
    form_in(refused).send(admin)
    assert site.environment.required_approvals == 2
    assert "settings are saved" in words(old.send(admin, required_approvals=2)), "it undoes nothing now"
    assert "came back incomplete" in words(old.send(admin, seen="nonsense"))


def test_an_old_page_brings_back_neither_an_account_nor_its_groups(site, as_):
    admin = as_("admin")
    for name in ("finance", "sales"):
        people.add_group(OPERATOR, name)
    old = form_in(admin.get(f"/admin/people/{site.author.user.pk}/"))
    people.update_user(OPERATOR, "author", is_active=False, groups=["finance"])
    refused = old.send(admin, email="new@example.com", groups=["analysts", "sales"])
    for said in ("Active: was on, is now off", "Groups: was analysts, is now finance"):
        assert said in words(refused)
    form_in(refused).send(admin)
    user = site.actor("author").user
    assert (user.is_active, user.email) == (False, "new@example.com")
    assert sorted(map(str, user.groups.all())) == ["finance", "sales"]


def test_a_role_that_was_given_meanwhile_is_neither_replaced_nor_removed_unseen(site, as_):
    admin = as_("admin")
    page = admin.get(ACCESS)
    for name in ("outsider", "author"):
        environments.set_role(OPERATOR, "prod", "admin", user=name)
    give = form_in(page, "give_role")
    assert "Role of outsider: was none, is now admin" in words(give.send(admin, holder="user:outsider", role="author"))
    assert "was author, is now admin" in words(form_in(page, "take_role", holder="user:author").send(admin))
    assert [list(roles_of(site.actor(name)).values()) for name in ("outsider", "author")] == [["admin"]] * 2
    assert "role is given" in words(give.send(admin, holder="user:reviewer", role="author")), "nobody changed that one"


def test_a_role_of_an_account_that_is_not_active_can_be_removed_twice(site, as_):
    admin = as_("admin")
    people.update_user(OPERATOR, "author", is_active=False)
    take = form_in(admin.get(ACCESS), "take_role", holder="user:author")
    assert ["role is taken away" in words(take.send(admin)) for _ in range(2)] == [True, True]


def test_removing_anything_twice_stays_on_its_page(site, as_):
    admin = as_("admin")
    environments.add_environment(OPERATOR, "staging", str(site.host.path))
    environments.set_role(OPERATOR, "prod", "author", group="analysts")
    destinations.add_destination(OPERATOR, "prod", "team", "email", "")
    site.token("admin")
    revoke = form_in(admin.get(ACCESS), "revoke", pattern="raw.*")
    group = form_in(admin.get("/admin/groups/"), "remove", group="analysts")
    role = form_in(admin.get(ACCESS), "take_role", holder="group:analysts")
    others = [form_in(admin.get(page), "remove") for page in (f"{PROD}notices/", "/admin/environments/staging/")]
    for form in (revoke, role, *others, form_in(admin.get("/admin/tokens/"), "revoke")):
        assert [form.send(admin).status_code for _ in range(2)] == [200, 200], form
    assert "Grants: was marts.* in prod, raw.* in prod, is now marts.* in prod" in words(group.send(admin))
    people.remove_group(OPERATOR, "analysts")
    for form in (group, role, revoke):
        assert "nothing left to remove" in words(form.send(admin))


def test_a_form_makes_one_secret_which_only_the_next_page_shows(site, as_):
    admin = as_("admin")

    def state():
        return Token.objects.count(), site.environment.webhook_secret, Destination.objects.count()

    for address, button, typed in [
        ("/account/tokens/", "", {"name": "laptop"}),
        ("/admin/tokens/", "", {"name": "ci", "username": "agent"}),
        (PROD, "new_secret", {}),
        (f"{PROD}notices/", "", {"name": "team", "address": "https://chat.invalid/x"}),
    ]:
        before, form = state(), form_in(admin.get(address), button)
        made = form.send(admin, **typed)
        after = state()
        assert (made.redirect_chain, after != before) == ([(address, 302)], True)
        assert secret(made) not in admin.get(address).text + str(dict(admin.session))
        assert "sent before" in words(form.send(admin, **typed))
        assert state() == after


def test_an_old_page_does_not_replace_a_webhook_secret_that_was_just_made(site, as_):
    admin = as_("admin")
    old = form_in(admin.get(PROD), "new_secret")
    theirs = environments.rotate_webhook_secret(OPERATOR, "prod")
    refused = old.send(admin)
    assert (STALE in words(refused), site.environment.webhook_secret) == (True, theirs)
    assert secret(form_in(refused, "new_secret").send(admin)) == site.environment.webhook_secret != theirs
