from django.contrib.auth.models import Group, User

from tests.support.site import PASSWORD


def test_an_account_is_added_put_in_a_group_given_a_password_and_deactivated(site, as_):
    admin = as_("admin")
    admin.send("/admin/groups/", name="finance")
    assert "already an account" in admin.send("/admin/people/new/", username="AUTHOR")
    admin.send("/admin/people/new/", username="newcomer", groups=["finance"])
    assert "finance newcomer" in admin.read("/admin/groups/")
    url = f"/admin/people/{User.objects.get(username='newcomer').pk}/"
    admin.send(url, do="password", password=PASSWORD, again=PASSWORD)
    user = User.objects.get(username="newcomer")
    assert (user.check_password(PASSWORD), user.is_active, user.groups.count()) == (True, True, 1)
    admin.send(url, email="")
    assert "newcomer Not active" in admin.read("/admin/people/", text="newc")
    admin.send("/admin/groups/", do="remove", group="finance")
    assert not Group.objects.filter(name="finance").exists()


def test_the_last_admin_cannot_step_down(site, as_):
    page = as_("admin").send(f"/admin/people/{site.admin.user.pk}/", is_active="on")
    assert "leave the server with no admin" in page
