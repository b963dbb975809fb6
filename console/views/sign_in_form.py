"""The sign-in form, which also stands beside text that an ended session kept from being sent."""

from django import forms

from console.views.forms import Form, password_field


class SignInForm(Form):
    username = forms.CharField(
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none", "autofocus": True})
    )
    password = password_field("Password", "current-password")
