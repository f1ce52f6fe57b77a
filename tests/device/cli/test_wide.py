import textwrap

import wcwidth
from hypothesis import given
from hypothesis import strategies as st

from dgamon.device.cli.output import print_table
from dgamon.device.cli.wide import shorten, width_of, wrap

CLOSING, OPENING = "\uff0c\u3002\uff09", "\uff08"
words = st.sampled_from(["乙炔", "达到", "主变", "C2H2", "12.5 ppm", " ", "µL/L", "e\u0301", "Бак", "--tank"])
clauses = st.tuples(st.sampled_from(["", OPENING]), words.filter(str.strip), st.sampled_from(["", *CLOSING]))
texts = st.lists(words | clauses.map("".join), max_size=40).map("".join).map(str.strip)


@given(texts)
def test_widths_are_those_of_wcwidth(text):
    assert width_of(text) == wcwidth.width(text)


@given(texts, st.integers(20, 79))
def test_wrapped_text_fits_and_loses_nothing(text, width):
    lines = wrap(text, width, "  ", "  ", cut_words=True)
    assert all(wcwidth.width(line) <= width for line in lines)
    assert "".join("".join(lines).split()) == "".join(text.split())
    assert wcwidth.width(shorten(text, width)) <= width


@given(st.lists(clauses.map(lambda each: each[0] + "油" + "".join(each[1:])), max_size=40).map("".join))
def test_no_line_starts_with_a_closing_mark_or_ends_with_an_opening_one(text):
    assert not any(line[0] in CLOSING or line[-1] in OPENING for line in wrap(text, 20))


@given(st.lists(st.text("ab-,", min_size=1, max_size=30)).map(" ".join), st.integers(10, 79))
def test_english_wraps_as_textwrap_does(text, width):
    options = {"break_on_hyphens": False, "break_long_words": False}
    expected = textwrap.wrap(text, width, initial_indent="x ", subsequent_indent="  ", **options)
    assert wrap(text, width, "x ", "  ") == expected


def test_columns_line_up(capsys):
    print_table(["油箱", "ppm", "状态"], [["一号主变", "1.5", "报警"], ["T2", "120", "ok"]], "<><")
    assert capsys.readouterr().out.splitlines() == [
        "油箱      ppm  状态",
        "一号主变  1.5  报警",
        "T2        120  ok",
    ]
