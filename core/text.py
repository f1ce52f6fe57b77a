"""Text on its way to a terminal, a page or a log, or from a keyboard."""

_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}


def half_width(typed: str) -> str:
    """A Chinese keyboard types wide colons, commas and digits. NFKC would also turn 10² into 102."""
    return typed.translate(_HALF_WIDTH)


def one_line(text: str) -> str:
    """Without line breaks and control characters."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(text.split())


def ppm_text(ppm: float | None) -> str:
    if ppm is None:
        return "?"
    if ppm < 0.1:
        return f"{ppm:.2g}"
    return f"{ppm:.{2 if ppm < 10 else 1 if ppm < 1000 else 0}f}"
