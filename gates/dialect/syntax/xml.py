"""The standard's XML functions, which have words among their arguments."""

from gates.dialect.syntax import expressions, types
from gates.dialect.syntax.reader import Reader

FORMS = ("xmlelement", "xmlpi", "xmlforest", "xmlparse", "xmlserialize", "xmlexists", "xmlconcat")


def form(reader: Reader) -> None:
    first, name = reader.at, reader.word
    reader.advance()
    with reader.brackets():
        if name in ("xmlelement", "xmlpi"):
            _element(reader, name)
        elif name == "xmlexists":
            expressions.operand(reader)
            reader.expect("passing")
            _passing_mode(reader)
            expressions.operand(reader)
            _passing_mode(reader)
        elif name in ("xmlparse", "xmlserialize"):
            _conversion(reader, name)
        else:
            reader.comma_list(_labelled if name == "xmlforest" else expressions.expression)
    reader.note("xml", first)


def _element(reader: Reader, name: str) -> None:
    reader.expect("name")
    reader.label()
    if name == "xmlelement" and reader.take(",", "xmlattributes"):
        with reader.brackets():
            reader.comma_list(_labelled)
    if reader.take(","):
        reader.comma_list(expressions.expression)


def _conversion(reader: Reader, name: str) -> None:
    reader.expect("document", "content")
    expressions.expression(reader)
    if name == "xmlserialize":
        reader.expect("as")
        types.type_name(reader)
    elif reader.take_any("preserve", "strip"):
        reader.expect("whitespace")


def _labelled(reader: Reader) -> None:
    expressions.expression(reader)
    if reader.take("as"):
        reader.label()


def _passing_mode(reader: Reader) -> None:
    if reader.take("by"):
        reader.expect("ref", "value")
