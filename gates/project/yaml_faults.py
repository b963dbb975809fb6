"""Why text is not YAML, in the words of one who typed it. No message quotes a value: it may be a password."""

import re

import yaml

from gates.project import lookalikes

_TAB = "There is a tab here, and YAML is indented with spaces only. Replace it with spaces."
_NOT_LINED_UP = (
    "This does not fit in with the lines above. Check its indentation, and that nothing follows a closing quote."
)
_NEEDS_QUOTES = "Text that starts with the character {character} must be in quotes."
# A part of what libyaml or PyYAML says, whether the fault is where the construct began, and what we say.
_PROBLEMS = (
    ("expected ':'", True, "This line is no `key: value`. A key takes a colon and then a space."),
    (
        "mapping values are not allowed",
        False,
        "A key cannot start here. Check the indentation, and that the key above has a colon and then a space. "
        "Text that holds a colon must be in quotes.",
    ),
    ("sequence entries are not allowed", False, "A list cannot start here. Give each `-` a line of its own."),
    ("escape|hexdecimal", False, "In double quotes a backslash starts an escape. Use single quotes."),
    ("quoted scalar", True, "This quote is never closed."),
    (r"flow (sequence|mapping|node)", False, "A bracket above or here is not closed, or a comma is missing."),
    ("scanning an (alias|anchor)|scanning a (tag|directive|block scalar)", True, _NEEDS_QUOTES),
    ("cannot start any token|block node", False, _NEEDS_QUOTES),
)
_CONFLICT = re.compile(r"^(<{7}|>{7}) ", re.MULTILINE)
_CURLY = re.compile(f"(?:^[- ]*|[:,\\[{{] *)([{lookalikes.OPENING_QUOTES}])", re.MULTILINE)
_STRAIGHT = str.maketrans(dict.fromkeys(lookalikes.OPENING_QUOTES, '"'))


def explain(text: str, error: yaml.MarkedYAMLError) -> tuple[int, str]:
    """Where the fault is, and its sentence."""
    mark = error.problem_mark or error.context_mark
    at = min(mark.index if mark else 0, len(text))
    if conflict := _CONFLICT.search(text):
        return conflict.start(), "A merge left its conflict markers here. Keep one side, and delete the markers."
    if text.startswith("```", at):
        return at, "This line of backticks is Markdown's. Delete it."
    if found := _lookalike(text, at):
        return found
    for words, where_it_began, sentence in _PROBLEMS:
        if re.search(words, f"{error.problem} {error.context}"):
            at = error.context_mark.index if where_it_began and error.context_mark else at
            return at, sentence.format(character=text[at : at + 1])
    return at, _NOT_LINED_UP


def forbidden_character(text: str) -> tuple[int, str]:
    found = yaml.reader.Reader.NON_PRINTABLE.search(text)
    if found is None:
        return 0, "YAML does not allow this character."
    remedy = "The file may be binary, or UTF-16: save it as UTF-8." if found[0] == "\x00" else "Delete it."
    return found.start(), f"YAML does not allow this character (U+{ord(found[0]):04X}). {remedy}"


def _lookalike(text: str, at: int) -> tuple[int, str] | None:
    """The parser often stops a line or more after one. It is blamed if the parser gets further without it."""
    start, end = text.rfind("\n", 0, at) + 1, len(text) if text.find("\n", at) < 0 else text.find("\n", at)
    if tab := re.match(r"[- ]*\t", text[start:end]):
        return start + tab.end() - 1, _TAB
    if (odd := lookalikes.misplaced(text, end)) and _parses_past(lookalikes.with_plain_spaces(text), end):
        return odd[-1], lookalikes.sentence_for(text[odd[-1]])
    if (quotes := list(_CURLY.finditer(text[:end]))) and _parses_past(text.translate(_STRAIGHT), end):
        return quotes[-1].start(1), lookalikes.CURLY
    return None


def _parses_past(text: str, offset: int) -> bool:
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if event.start_mark and event.start_mark.index > offset:
                break
    except yaml.MarkedYAMLError as error:
        return error.problem_mark is not None and error.problem_mark.index > offset
    except yaml.YAMLError:
        return False
    return True
