"""The page's own words. After a change to them, edit page.po and run `make translations`."""

import re

import polib

from dgamon.core.locale import translations
from dgamon.device.web.app import STATIC
from tests.translations import CHINESE, TERMS

SCRIPTS = [path.read_text() for path in sorted(STATIC.glob("*.js")) if "uplot" not in path.name]


def page_sentences():
    """Each template with the tag `t`, its values numbered. A value may hold no template of its own."""
    for script in SCRIPTS:
        for template in re.findall(r"(?<![\w`])t`([^`]*)`", script):
            first, *rest = re.split(r"\$\{[^}]*\}", template)
            yield first + "".join(f"{{{number}}}{text}" for number, text in enumerate(rest))


def test_every_sentence_is_translated_with_its_values():
    chinese = {
        entry.msgid: entry.msgstr for entry in polib.pofile(str(CHINESE / "page.po")).translated_entries()
    }
    assert len(chinese) > 100
    assert chinese.keys() == set(page_sentences())
    for english, words in chinese.items():
        assert sorted(re.findall(r"\{\w*\}", words)) == sorted(re.findall(r"\{\w*\}", english)), english
        assert translations("zh", "page").gettext(english) == words, "page.mo is out of date"


def test_codes_are_of_kinds_that_are_translated():
    used = {kind for script in SCRIPTS for kind in re.findall(r'\b(?:term|tag)\([\w.]+, "(\w+)"\)', script)}
    assert {"work", "event", "flag"} < used <= TERMS.keys()
