"""Reading pages as a person would, without a browser."""

import html
import re

from django.test import Client


def text_of(markup):
    """With single spaces, and one between cells."""
    spaced = re.sub(r"</(td|th|dt|dd|p|b|li|h\d)>", " ", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())


def words(response):
    return text_of(response.text)


def tag(response, element_id):
    """The opening tag of an element, or None."""
    found = re.search(rf'<\w+ [^>]*\bid="{element_id}"[^>]*>', response.text)
    return found and found[0]


def secret(response):
    return re.search(r'id="secret">([^<]+)', response.text)[1]


class Person(Client):
    def read(self, address, /, **query):
        response = self.get(address, query)
        assert response.status_code == 200, words(response)
        return words(response)

    def send(self, address, /, **fields):
        """The text of the page that the form leads to."""
        return words(self.post(address, fields, follow=True))
