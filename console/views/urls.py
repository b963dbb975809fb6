"""Every page's route."""

from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView

from console.views import account, change_sets, new_change_set, resources, setup, sign_in, sync, tokens, warnings
from console.views.admin import access, audit, environments, git_host, groups, health, notices, people
from console.views.change_set import changes, describe, edit, overview, report, steps

_CHANGE_SET = [
    path("", overview.overview, name="change_set"),
    path("changes/", changes.changes, name="changes"),
    path("gates/", report.gates, name="gates"),
    path("impact/", report.impact, name="impact"),
    path("edit/", edit.edit_file, name="edit_file"),
    path("describe/", describe.describe, name="describe"),
    path("submit/", steps.submit, name="submit"),
    path("check-again/", steps.check_again, name="check_again"),
    path("run-whole/", steps.run_whole, name="run_whole"),
    path("approve/", steps.approve, name="approve"),
    path("apply/", steps.apply, name="apply"),
    path("request-changes/", steps.request_changes, name="request_changes"),
    path("comment/", steps.comment, name="comment"),
    path("resolve/", steps.resolve, name="resolve"),
    path("close/", steps.close, name="close"),
    path("reopen/", steps.reopen, name="reopen"),
]

_ADMIN = [
    path("", environments.environments, name="environments"),
    path("new-environment/", environments.new_environment, name="new_environment"),
    path("environments/<str:name>/", environments.environment, name="environment"),
    path("environments/<str:name>/access/", access.access, name="access"),
    path("environments/<str:name>/notices/", notices.notices, name="notices"),
    path("environments/<str:name>/git-host/", git_host.git_host, name="git_host"),
    path("people/", people.people, name="people"),
    path("people/new/", people.new_person, name="new_person"),
    path("people/<int:number>/", people.person, name="person"),
    path("groups/", groups.groups, name="groups"),
    path("tokens/", tokens.tokens, {"everyones": True}, name="all_tokens"),
    path("health/", health.health, name="health"),
    path("audit/", audit.audit_log, name="audit"),
    path("audit.csv", audit.export, {"suffix": "csv"}, name="audit_csv"),
    path("audit.json", audit.export, {"suffix": "json"}, name="audit_json"),
]

urlpatterns: list[URLPattern | URLResolver] = [
    path("", change_sets.change_sets, name="change_sets"),
    path("change-sets/", RedirectView.as_view(pattern_name="change_sets", query_string=True)),
    path("change-sets/new/", new_change_set.new_change_set, name="new_change_set"),
    path("change-sets/<str:change_set_id>/", include(_CHANGE_SET)),
    path("resources/", resources.resources, name="resources"),
    path("resources/<str:environment>/", resources.resource, name="resource"),
    path("warnings/", warnings.warnings, name="warnings"),
    path("warnings/count/", warnings.count, name="warning_count"),
    path("sync/", sync.sync, name="sync"),
    path("account/", account.account, name="account"),
    path("account/tokens/", tokens.tokens, name="tokens"),
    path("admin/", include(_ADMIN)),
    path("sign-in/", sign_in.sign_in, name="sign_in"),
    path("sign-out/", sign_in.sign_out, name="sign_out"),
    path("setup/<str:token>/", setup.setup, name="setup"),
]
