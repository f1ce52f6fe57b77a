"""Every sentence has its Chinese. After rewording one, run `make translations` and fill in dgamon.po."""

import re
from string import Formatter

import polib
import pytest

from tests.translations import CHINESE, sentences


@pytest.fixture(scope="module")
def entries():
    return polib.pofile(str(CHINESE / "dgamon.po"))


def texts(entries):
    return {(entry.msgctxt, entry.msgid): entry.msgstr for entry in entries}


def untranslatable(text):
    """Its values with their formats, and what the reader has to type."""
    values = {field[1:] for field in Formatter().parse(text) if field[1] is not None}
    return values, set(re.findall(r"`[^`]+`|--[a-z][a-z-]*|%\(\w+\)s", text))


def test_no_translation_is_missing_or_left_over(entries):
    wanted, known = sentences().keys(), texts(entries.translated_entries()).keys()
    assert wanted - known == set()
    assert known - wanted == set()


def test_the_compiled_catalogue_is_up_to_date(entries):
    assert texts(polib.mofile(str(CHINESE / "dgamon.mo"))) == texts(entries)


def test_a_translation_keeps_the_values_commands_and_options(entries):
    assert [each.msgid for each in entries if untranslatable(each.msgid) != untranslatable(each.msgstr)] == []
