"""Bytes to text, however the editor saved them."""

import codecs

from gates.errors import PlainError


def decode(content: bytes, max_bytes: int) -> str:
    """UTF-8, or UTF-16 with its byte-order mark. The mark is dropped, and line ends are kept."""
    if len(content) > max_bytes:
        raise PlainError(f"The file is larger than the limit of {max_bytes // 2**20} MiB.")
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise PlainError(f"The file is not UTF-8 text (see line {line}). Save it as UTF-8.") from None
