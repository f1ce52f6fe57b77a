"""Text on its way to a terminal, a page or a log."""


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
