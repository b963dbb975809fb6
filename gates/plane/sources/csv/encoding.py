"""Opens a text file in the encoding that it was saved in."""

import codecs
import gzip
import io
import re
import zlib
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from gates.plane.sources.extract import DataFault

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_FORMATS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")
_GZIP = b"\x1f\x8b"
# gzip, bzip2, xz, zstd and 7-Zip.
_COMPRESSED = re.compile(rb"\x1f\x8b|BZh[1-9]1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf")
GZIP_FAULTS = (EOFError, zlib.error, gzip.BadGzipFile)
_CHUNK = 1 << 20
_SURVEYED_CHUNKS = 256
# What other code pages look like when read as Windows-1252: runs of accents, and signs in the middle of words.
_NOT_WESTERN = re.compile(
    r"[À-ÿ]{4}|[^\x00-\x7f]{5}|[A-Za-z][‚ƒ„†‡ˆ‰‹˜›¡¢£¤¥¦§¨©ª«¬¯±²³µ¶¸¹»¼½¾¿×÷]+[a-z]|[a-z][ŽŠŸ]|[Â-ß][\x80-¿]"
    r"|(?<![^\W\d])[^\x00-\x7f\s€£–—‘’“”…]{3}(?![^\W\d])"
)


def open_text(path: Path, shown: str, encoding: str | None) -> TextIO:
    with _open_bytes(path) as file:
        start = file.read(4096)
    if start.startswith(_OTHER_FORMATS):
        raise DataFault(f"is in {shown}, which is a workbook or another binary file: save it as CSV")
    if _COMPRESSED.match(start):
        raise DataFault(f"is in {shown}, which is compressed: unpack it, or gzip it once and end its name in .csv.gz")
    if b"\x00" * 8 in start:
        raise DataFault(f"is in {shown}, which is damaged or is no text file")
    marked = next((name for mark, name in _MARKS if start.startswith(mark)), None)
    return io.TextIOWrapper(_open_bytes(path), marked or encoding or _detect(path, shown, start), newline="")


def unknown_encoding(shown: str) -> DataFault:
    return DataFault(
        f"is in {shown}, whose encoding is neither UTF-8 nor plainly Windows-1252: "
        "save it as UTF-8, or set `csv: {encoding: NAME}` on its source"
    )


def damaged(path: Path, shown: str) -> DataFault:
    with path.open("rb") as file:
        if not _GZIP.startswith(file.read(2)):
            return DataFault(f"is in {shown}, which is not a gzip file: if it is plain text, take .gz off its name")
    return DataFault(f"is in {shown}, which is cut short or damaged")


def unpacks(path: Path) -> bool:
    """gzip's checksum comes last, so damage can first show as a strange row or encoding."""
    if path.suffix.lower() != ".gz":
        return True
    try:
        with gzip.open(path) as file:
            all(file.read(_CHUNK) for _ in range(_SURVEYED_CHUNKS))
    except GZIP_FAULTS:
        return False
    return True


def _open_bytes(path: Path) -> BinaryIO:
    return cast(BinaryIO, gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def _detect(path: Path, shown: str, start: bytes) -> str:
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) // 8:
        return "utf-16-le" if odd > even else "utf-16-be"
    for encoding in ("utf-8", "cp1252"):
        if _reads_as(path, encoding):
            return encoding
    raise unknown_encoding(shown)


def _reads_as(path: Path, encoding: str) -> bool:
    decoder = codecs.getincrementaldecoder(encoding)()
    with _open_bytes(path) as file:
        for _ in range(_SURVEYED_CHUNKS):
            chunk = file.read(_CHUNK)
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError:
                return False
            if encoding == "cp1252" and not text.isascii() and _NOT_WESTERN.search(text):
                return False
            if not chunk:
                break
    return True
