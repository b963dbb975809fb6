"""Editing a file, with its findings beside it. Whatever is refused, the typed text comes back."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from changesets.access.actor import Actor
from changesets.actions.editing import edit_file as save_file
from changesets.errors import Forbidden, NotFound, Refused
from changesets.queries import editing
from changesets.queries.detail import Detail, detail
from changesets.queries.files import FileText
from console.views.change_set.frame import render_tab
from console.views.display.diff import diff_rows, folded
from console.views.display.editor_findings import placed_in
from console.views.display.file_changes import findings_of
from console.views.forms import Form
from console.views.page import is_htmx, page
from console.views.pinning import PIN, pin, pinned_url


class FileForm(Form):
    text = forms.CharField(
        strip=False,
        required=False,
        widget=forms.Textarea({"rows": 24, "wrap": "off", "spellcheck": "false", "autocapitalize": "none"}),
    )
    expected_head = forms.CharField(widget=forms.HiddenInput)
    message = forms.CharField(label="Commit message", required=False)


@page
def edit_file(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    path = request.GET.get("path", "")
    refused, status = None, 200
    if request.method == "POST":
        refused, status = FileForm(request.POST), 400
        try:
            if refused.is_valid():
                return _save(request, actor, change_set_id, path, refused)
        except (Refused, NotFound) as refusal:
            refused.add_error(None, str(refusal))
            status = 403 if isinstance(refusal, Forbidden) else 409
    shown = detail(actor, change_set_id)
    head = request.POST.get("expected_head") or request.GET.get(PIN) or shown.revision.head

    def context() -> dict[str, Any]:
        form = refused or FileForm(initial={"expected_head": head})
        shared = {"form": form, "path": path, "head": head, "form_url": pinned_url(request, head)}
        try:
            file = editing.opened_file(actor, change_set_id, path, head)
        except (Refused, NotFound) as refusal:
            # Typed text needs a box to come back into, and a panel that follows a run needs an answer.
            if refused is None and not is_htmx(request) and (PIN not in request.GET or isinstance(refusal, Forbidden)):
                raise
            return shared | {"unopened": str(refusal)} | _findings(shown, None, editing.Version(path, None))
        form.initial["text"] = file.text
        judged = editing.Version(path, None)
        with suppress(Refused):
            judged = editing.as_judged(actor, change_set_id, file) if findings_of(shown.report) else judged
        return shared | _findings(shown, file, judged) | _newer(request, actor, shown, file, refused)

    if onward := pin(request, head):
        # A file that cannot be edited is refused here, since the pinned address always shows an editor.
        editing.opened_file(actor, change_set_id, path, head)
        return onward
    return render_tab(request, shown, "edit", context, status)


def _save(request: HttpRequest, actor: Actor, change_set_id: str, path: str, form: FileForm) -> HttpResponse:
    head, removed_after = form.cleaned_data["expected_head"], ""
    # `replacing` is sent only by the button that is shown with the newer version.
    if newer_head := request.POST.get("replacing"):
        newer = editing.on_branch(
            actor, change_set_id, editing.opened_file(actor, change_set_id, path, head), newer_head
        )
        path, head, removed_after = newer.path, newer_head, head if newer.text is None else ""
    saved = save_file(
        actor,
        change_set_id,
        path,
        form.cleaned_data["text"],
        head,
        form.cleaned_data["message"],
        removed_after=removed_after,
        # The page says how many approvals it warned of.
        may_void=request.POST.get("approvals") != "0",
    )
    messages.success(request, "Saved as a new commit on the branch.")
    return HttpResponseRedirect(pinned_url(request, saved.revision.head, path=path))


def _findings(shown: Detail, file: FileText | None, judged: editing.Version) -> dict[str, Any]:
    findings = findings_of(shown.report)
    here = placed_in(file.text if file else "", judged, findings)
    return {"findings": here, "elsewhere": len(findings) - len(here)}


def _newer(request: HttpRequest, actor: Actor, shown: Detail, file: FileText, sent: FileForm | None) -> dict[str, Any]:
    """If the branch has moved: the file as it is now, and what saving the text that was sent would do to it."""
    head = shown.revision.head
    if head == file.head or shown.change_set.branch_missing:
        return {}
    with suppress(Refused, NotFound):
        newer = editing.on_branch(actor, shown.change_set.pk, file, head)
        return {
            "newer": newer,
            "newer_url": pinned_url(request, head, path=newer.path),
            "is_untouched": newer.text == file.text,
            "conflict": sent and folded(diff_rows(newer.text or "", sent.data.get("text", ""), newer.path)),
        }
    return {}
