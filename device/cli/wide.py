"""Text on a terminal, where a Chinese character takes two columns and a line may break without a space."""

import textwrap


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    import wcwidth  # slow to import

    return wcwidth.width(text)


def padded(text: str, width: int, side: str = "<") -> str:
    """Like a format of `<` or `>`, but counting columns."""
    space = " " * (width - width_of(text))
    return text + space if side == "<" else space + text


def wrap(text: str, width: int, head: str = "", margin: str = "", *, cut_words: bool = False) -> list[str]:
    """`head` starts the first line and `margin` the others."""
    if text.isascii() and head.isascii():
        wrapper = textwrap.wrap
    else:
        from wcwidth import wrap as wrapper
    return wrapper(
        text,
        width,
        initial_indent=head,
        subsequent_indent=margin,
        break_on_hyphens=False,
        break_long_words=cut_words,
    )


def shorten(text: str, width: int) -> str:
    return text if width_of(text) <= width else wrap(text, width - 3, cut_words=True)[0] + "..."
