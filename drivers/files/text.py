"""Reading a user's file, as bytes, as text or as TOML; and replacing one."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from string.templatelib import Template

import msgspec
from msgspec import inspect

from dgamon.core.errors import InputError

MAX_FILE_BYTES = 128 * 2**20
MAX_TOML_BYTES = 2**20
_SAMPLE_BYTES = 2**20
# What Windows, spreadsheets and Chinese laboratory software save. Of two that fit equally well, the first
# counts: a Western `µL` is also a rare character of GB18030, but not of GB2312, its everyday part.
ENCODINGS = ["ascii", "utf_8", "utf_16", "gb2312", "cp1252", "cp1251", "gb18030", "utf_16_le"]


def read_bytes(path: Path, limit_bytes: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            size = path.stat().st_size  # which is 0 for a pipe
            check_size(path, size, limit_bytes)
            data = file.read(size or limit_bytes + 1)
    except OSError as error:
        raise InputError(t"{path}: {error.strerror:@system}") from error
    check_size(path, len(data), limit_bytes)
    return data


def check_size(path: Path, size_bytes: int, limit_bytes: int) -> None:
    if size_bytes > limit_bytes:
        raise InputError(t"{path}: larger than the limit of {limit_bytes // 2**20} MiB")


def replace_file(path: Path, body: bytes) -> None:
    """An earlier file stays whole until the new one is."""
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.write_bytes(body)
        draft.replace(path)
    except OSError as error:
        raise InputError(t"cannot write {path}: {error.strerror:@system}") from None


def decode(path: Path, data: bytes) -> str:
    return detect(path, data)[0]


def decode_as(path: Path, data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(t"{encoding!r} is not an encoding; give one like cp1250, cp1251 or utf-8") from None
    except ValueError as error:
        raise InputError(t"{path}: the text is not in {encoding}: {error}") from None


def detect(path: Path, data: bytes) -> tuple[str, str]:
    """The text, and the encoding that it seems to be in."""
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):  # no file is valid UTF-8 by chance
            return data.decode("utf-8-sig"), "utf_8"
    if len(data) <= _SAMPLE_BYTES:
        return _detected(path, data)
    # The library holds the text once for each encoding, so it gets only the lines that first leave ASCII.
    odd = re.search(rb"[^\x01-\x7f]", data)
    start = data.rfind(b"\n", 0, odd.start() if odd else 0) + 1
    encoding = _detected(path, data[start : start + _SAMPLE_BYTES].rsplit(b"\n", 1)[0])[1]
    encoding = "gb18030" if encoding == "gb2312" else encoding
    if "\0" in (text := decode_as(path, data, encoding)):
        raise _not_text(path)
    return text, encoding


def _not_text(path: Path) -> InputError:
    return InputError(t"{path}: not a text file, or it holds NUL bytes; save it as CSV or plain text")


def _detected(path: Path, data: bytes) -> tuple[str, str]:
    from charset_normalizer import (  # slow to import, and most files do without it
        CharsetMatch,
        from_bytes,
    )

    def rank(match: CharsetMatch) -> tuple[bool, float, int]:
        place = min(map(ENCODINGS.index, match.could_be_from_charset))
        return place > ENCODINGS.index("utf_8"), match.chaos, place

    # An accented Western letter is also a Cyrillic one, but three never stand together.
    wanted = [each for each in ENCODINGS if each != "cp1251" or re.search(rb"[\xc0-\xff]{3}", data)]
    match = min(from_bytes(data, cp_isolation=wanted, threshold=1.0), key=rank, default=None)
    if match is None or "\0" in str(match):
        raise _not_text(path)
    return str(match), min(match.could_be_from_charset, key=ENCODINGS.index)


def read_toml[T](path: Path, kind: type[T]) -> T:
    text = decode(path, read_bytes(path, MAX_TOML_BYTES))
    try:
        return msgspec.convert(tomllib.loads(text), kind)
    except tomllib.TOMLDecodeError as error:
        step = _step_for(error)
        raise InputError(
            t"{path}: not valid TOML at line {error.lineno}, column {error.colno}; {step}"
        ) from error
    except msgspec.ValidationError as error:
        raise InputError(t"{path}: {_in_plain_words(str(error), kind)}") from error
    except RecursionError:
        raise InputError(t"{path}: nested too deeply") from None


def _step_for(error: tomllib.TOMLDecodeError) -> Template:
    """tomllib's own sentences are for programmers, and only in English. The line may hold a password."""
    line = error.doc.split("\n")[error.lineno - 1]
    if re.search("overwrite|twice|Duplicate|redefine|mutate", error.msg):
        return t"this key or table is given twice"
    if re.search("[\xa0\u2018-\u201d\u3000\u3010\u3011\uff01-\uff5e]", line.partition("#")[0]):
        return t"retype any no-break space, curly quote or full-width sign"
    if re.search("Unescaped|hex value", error.msg):
        return t"write a backslash twice"
    if error.msg == "Invalid value":
        return t"give a number, true, false, or text in quotes"
    return t"check the quotes, brackets, commas and equals sign there"


def _in_plain_words(error: str, kind: type) -> Template:
    """msgspec gives the cause only as a sentence."""
    cause, _, key = error.removesuffix("`" * (" - at `$" in error)).partition(" - at `$")
    key = key.removeprefix(".")
    if odd := re.fullmatch(r"Invalid enum value (.*)", cause):
        choices = _choices(inspect.type_info(kind), re.findall(r"[a-z]\w*", key))
        return t"`{key}` cannot be {odd[1]}; choose from {list(map(repr, choices))}"
    said = _cause_in_plain_words(cause)
    unknown = re.fullmatch(r"Object contains unknown field `(.*)`", cause)
    if key and unknown and unknown[1] in getattr(kind, "__struct_fields__", ()):
        return t"{said} - at `{key}`; move it to the top of the file, before any table"
    return t"{said} - at `{key}`" if key else said


def _cause_in_plain_words(cause: str) -> Template:
    if found := re.fullmatch(r"Object contains unknown field (.*)", cause):
        return t"unknown key {found[1]}"
    if found := re.fullmatch(r"Object missing required field (.*)", cause):
        return t"missing key {found[1]}"
    if re.fullmatch(r"Expected `(int|float|bool)[^`]*`, got `str`", cause):
        return t"write the value without quotes"
    if found := re.fullmatch(r"Expected `(?:int|float)` ([<>]=?) (.*)", cause):
        return t"the number must be {found[1]} {found[2]}"
    if found := re.fullmatch(r"Expected (`[^`]*`), got (`[^`]*`)", cause):
        return t"the value must be of the type {found[1]}, not {found[2]}"
    return t"{cause}"


def _choices(kind: inspect.Type, keys: list[str]) -> list[object]:
    """What the setting under these keys may be."""
    match kind:
        case inspect.LiteralType(values):
            return list(values)
        case inspect.UnionType(types):
            return [choice for each in types for choice in _choices(each, keys)]
        case inspect.StructType(fields=fields) if keys:
            return next((_choices(each.type, keys[1:]) for each in fields if each.encode_name == keys[0]), [])
        case inspect.CollectionType(item_type=inner) | inspect.DictType(value_type=inner):
            return _choices(inner, keys)
    return []
