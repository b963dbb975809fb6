"""Editing a file, with its findings beside it. Whatever is refused, the typed text comes back."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from changesets.actions.editing import edit_file as save_file
from changesets.actor import Actor
from changesets.errors import Forbidden, NotFound, Refused
from changesets.queries import files
from changesets.queries.detail import detail
from console.views.change_set.frame import render_tab
from console.views.display.diff import diff_rows, folded
from console.views.display.file_changes import findings_of
from console.views.forms import Form
from console.views.page import page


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
        refused = FileForm(request.POST)
        if (status := _save(request, actor, change_set_id, path, refused)) == 200:
            messages.success(request, "Saved as a new commit on the branch.")
            return HttpResponseRedirect(request.get_full_path())
    shown = detail(actor, change_set_id)

    def context() -> dict[str, Any]:
        findings = findings_of(shown.report)
        here = [(finding, tone) for finding, tone in findings if finding.file == path]
        beside = {"path": path, "findings": here, "elsewhere": len(findings) - len(here)}
        if refused is not None:
            return beside | {"form": refused} | _conflict(actor, change_set_id, path, refused)
        file = files.read_file(actor, change_set_id, path)
        return beside | {"form": FileForm(initial={"text": file.text, "expected_head": file.head})}

    return render_tab(request, shown, "edit", context, status)


def _save(request: HttpRequest, actor: Actor, change_set_id: str, path: str, form: FileForm) -> int:
    if not form.is_valid():
        return 400
    # `replacing` is sent only by the button that stands under the newer version.
    head = request.POST.get("replacing") or form.cleaned_data["expected_head"]
    try:
        save_file(actor, change_set_id, path, form.cleaned_data["text"], head, form.cleaned_data["message"])
    except (Refused, NotFound) as refusal:
        form.add_error(None, str(refusal))
        return 403 if isinstance(refusal, Forbidden) else 409
    return 200


def _conflict(actor: Actor, change_set_id: str, path: str, form: FileForm) -> dict[str, Any]:
    """If the branch has moved: what saving the typed text would do to the file as it is now."""
    with suppress(Refused, NotFound):
        newer = files.read_file(actor, change_set_id, path)
        if newer.head != form.data.get("expected_head"):
            return {"newer": newer, "conflict": folded(diff_rows(newer.text, form.data.get("text", ""), path))}
    return {}
