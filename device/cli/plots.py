"""Traces and trends, drawn in the terminal or as SVG."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from datetime import datetime
from xml.sax.saxutils import escape

import numpy as np
import plotille

from dgamon.core.messages import tr
from dgamon.core.peaks import Peak
from dgamon.core.runs import Channel, Floats
from dgamon.core.times import time_text, zoned_text

ROWS, MARGIN = 12, 10
Marks = Sequence[tuple[float, str]]


def _thinned(x: Floats, y: Floats, columns: int) -> tuple[Floats, Floats]:
    """The lowest and highest point of each column, so that no spike is lost."""
    known = np.flatnonzero(np.isfinite(y))
    parts = np.array_split(known, min(len(known), columns))
    keep = np.unique([(part[y[part].argmin()], part[y[part].argmax()]) for part in parts])
    return x[keep], y[keep]


def _draw(x: Floats, y: Floats, ends: tuple[str, str], marks: Marks = (), height: float = 0.0) -> str:
    width = min(max(shutil.get_terminal_size().columns, 50), 120) - MARGIN - 2
    x, y = _thinned(x, y, 2 * width)
    low, high, span = float(y.min()), float(y.max()), float(x[-1] - x[0]) or 1.0
    high = max(high, low + height)
    across, up = (x - x[0]) / span, (y - low) / (high - low or 1.0)
    canvas = plotille.Canvas(width, ROWS, xmax=1.005, ymax=1.03)
    for i in range(len(x)):
        canvas.line(float(across[max(i - 1, 0)]), float(up[max(i - 1, 0)]), float(across[i]), float(up[i]))
    rows = canvas.plot().splitlines()
    if "utf" not in (sys.stdout.encoding or "").lower():
        rows = ["".join(" " if dot == "\u2800" else "*" for dot in row) for row in rows]
    labels = {0: high, ROWS - 1: low}
    scale = [f"{labels[i]:.5g}" if i in labels else "" for i in range(ROWS)]
    lines = [f"{label:>{MARGIN}} |{row}" for label, row in zip(scale, rows, strict=True)]
    names: list[str] = []
    for position, name in marks:  # one that would run into its neighbour goes a line lower
        column = min(max(int((position - x[0]) / span * (width - 1)), 0), width - len(name))
        row = next((i for i, line in enumerate(names) if len(line) < column), len(names))
        names[row : row + 1] = ["".join(names[row : row + 1]).ljust(column) + name]
    below = [*names, ends[0] + ends[1].rjust(width - len(ends[0]))]
    return "\n".join([*lines, *(" " * (MARGIN + 2) + line for line in below)])


def trend(gas: str, series: Sequence[tuple[datetime, float | None]]) -> str:
    known = [(time, value) for time, value in series if value is not None]
    if not known:
        return tr(t"{gas}: no values")
    x, y = np.array([(time.timestamp(), value) for time, value in known]).T
    plot = _draw(x, y, (time_text(known[0][0]), zoned_text(known[-1][0])))
    return tr(t"{gas}, ppm (latest {known[-1][1]:ppm})") + f"\n{plot}"


def _times_s(channel: Channel) -> Floats:
    return channel.start_s + np.arange(len(channel.signal), dtype=np.float64) / channel.rate_hz


def trace_text(channel: Channel, marks: Marks, height: float = 0.0) -> str:
    if not np.isfinite(channel.signal).any():
        return tr(t"There are no samples here.")
    ends = f"{channel.start_s:g} s", f"{channel.end_s:g} s"
    return _draw(_times_s(channel), channel.signal, ends, marks, height)


def traces_text(panels: Sequence[tuple[str, Channel, Marks]]) -> str:
    """Under their titles, and all to one scale, so that a new peak shows as new."""
    levels = [channel.signal[np.isfinite(channel.signal)] for _, channel, _ in panels]
    height = max((float(np.ptp(each)) for each in levels if len(each)), default=0.0)
    return "\n".join(f"{title}\n{trace_text(channel, marks, height)}" for title, channel, marks in panels)


def trace_svg(title: str, channel: Channel, labels: Mapping[Peak, str]) -> str:
    """Two panels: the whole trace, and the ground under the peaks magnified."""
    times_s, signal = _thinned(_times_s(channel), channel.signal, 3000)
    grounds = [level for peak in labels for level in (peak.baseline_start, peak.baseline_end)] or [
        signal.min()
    ]
    room = 2 * min((abs(peak.height) for peak in labels), default=np.ptp(signal)) + 0.3 * np.ptp(grounds)
    spans = (signal.min(), signal.max()), (min(grounds) - 0.3 * room, max(grounds) + room)
    panels = [_panel(times_s, signal, labels, *span, top=40 + 330 * i) for i, span in enumerate(spans)]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1200 700"'
        ' font-family="sans-serif" font-size="12">'
        f'<rect width="1200" height="700" fill="white"/>'
        f'<text x="80" y="24" font-size="15">{escape(title)}</text>'
        f"{''.join(panels)}</svg>\n"
    )


def _panel(
    times_s: Floats, signal: Floats, labels: Mapping[Peak, str], low: float, high: float, top: int
) -> str:
    def x(time_s: float) -> float:
        return float(80 + 1100 * (time_s - times_s[0]) / (times_s[-1] - times_s[0]))

    def y(level: float) -> float:
        return top + 280 - 260 * min(max(float(level - low) / (float(high - low) or 1.0), 0.0), 1.0)

    points = " ".join(
        f"{x(time_s):.1f},{y(level):.1f}" for time_s, level in zip(times_s, signal, strict=True)
    )
    parts = [
        f'<rect x="80" y="{top}" width="1100" height="290" fill="none" stroke="#ccc"/>',
        f'<polyline points="{points}" fill="none" stroke="#15508c"/>',
        *(
            f'<text x="74" y="{y(v) + 4:.0f}" text-anchor="end">{v:.5g}</text>'
            for v in np.linspace(low, high, 4)
        ),
        *(
            f'<text x="{x(t):.0f}" y="{top + 306}" text-anchor="middle">{t:.4g} s</text>'
            for t in np.linspace(times_s[0], times_s[-1], 9)
        ),
    ]
    for peak, label in labels.items():
        start, end = (x(peak.start_s), y(peak.baseline_start)), (x(peak.end_s), y(peak.baseline_end))
        path = "M{:.1f} {:.1f}v5v-10v5L{:.1f} {:.1f}v5v-10".format(*start, *end)
        level = y(float(np.interp(peak.apex_s, times_s, signal))) + (-6 if peak.height > 0 else 14)
        parts.append(f'<path d="{path}" fill="none" stroke="#d1495b"/>')
        parts.append(
            f'<text x="{x(peak.apex_s):.1f}" y="{level:.1f}" text-anchor="middle">{escape(label)}</text>'
        )
    return "".join(parts)
