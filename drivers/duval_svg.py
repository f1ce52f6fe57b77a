"""Duval's triangles and pentagons as inline SVG, with a tank's samples as a path over time.

There are only presentation attributes, so a strict content security policy allows them. Lines and
text take the page's colour, and the zones are translucent, so they suit light and dark pages alike.
"""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Literal

from dgamon.core.diagnosis import duval
from dgamon.core.diagnosis.duval import Point
from dgamon.core.diagnosis.faults import complete_ppm
from dgamon.core.diagnosis.other_tanks import suits_model, triangle_of
from dgamon.core.errors import InputError
from dgamon.core.gases import Ppm
from dgamon.core.kinds import USUAL, TankKind
from dgamon.core.messages import tr

WIDTH, HEIGHT = 400, 380
MAX_POINTS = 120  # a longer path is thinned evenly

_COLOURS = {
    "PD": "#9b5de5",
    "D1": "#38bdf8",
    "D2": "#2563eb",
    "DT": "#c026d3",
    "T1": "#facc15",
    "T2": "#f97316",
    "T3": "#dc2626",
    "S": "#22c55e",
}
_COLOURS |= {"O": _COLOURS["T1"], "C": _COLOURS["T2"], "T3-H": _COLOURS["T3"]}

_COLOURS |= {"N": _COLOURS["S"], "X1": _COLOURS["T1"], "X3": _COLOURS["DT"]}

type Zones = dict[str, tuple[Point, ...]]  # their corners, in percent of C2H4 and C2H2


def main_tank_zones(d2: float, t2: float, t3: float) -> Zones:
    """Of triangle 1 or 3, from the percent of C2H4 at which these three begin."""
    return {
        "PD": ((0, 0), (2, 0), (0, 2)),
        "T1": ((2, 0), (t2, 0), (t2, 4), (0, 4), (0, 2)),
        "T2": ((t2, 0), (t3, 0), (t3, 4), (t2, 4)),
        "T3": ((t3, 0), (100, 0), (85, 15), (t3, 15)),
        "DT": ((0, 4), (t3, 4), (t3, 15), (85, 15), (71, 29), (40, 29), (40, 13), (0, 13)),
        "D1": ((0, 13), (d2, 13), (d2, 100 - d2), (0, 100)),
        "D2": ((d2, 13), (40, 13), (40, 29), (71, 29), (d2, 100 - d2)),
    }


TRIANGLE_ZONES = main_tank_zones(*duval.LINES["mineral"])
TAP_CHANGER_ZONES: Zones = {
    "N": ((6, 75), (23, 58), (23, 75), (6, 92)),
    "D1": ((0, 81), (6, 75), (6, 92), (23, 75), (23, 77), (0, 100)),
    "X1": ((0, 0), (23, 0), (23, 58), (0, 81)),
    "X3": ((23, 15), (85, 15), (23, 77)),
    "T2": ((23, 0), (50, 0), (50, 15), (23, 15)),
    "T3": ((50, 0), (100, 0), (85, 15), (50, 15)),
}
_TAP_CHANGER_LABELS = {
    "N": (14, 75),
    "D1": (3, 87),
    "X1": (11, 35),
    "X3": (43, 35),
    "T2": (36, 7),
    "T3": (70, 7),
}
_PENTAGON_LABELS = {"D1": (19, 15), "D2": (17, -7), "S": (-17, 14), "T3": (8, -25), "T2": (-9, -25)}
_PENTAGON_LABELS |= {"T1": (-21, -9), "T3-H": (11, -26), "C": (-9, -25), "O": (-22, -9)}


def triangle_svg(path: Sequence[Ppm], kind: TankKind = USUAL) -> str:
    """Samples are oldest first. One with an unknown gas, or none of the three, is left out."""
    triangle, labels = triangle_of(kind) or duval.TRIANGLE_1, dict[str, Point]()
    narrow: list[tuple[str, Point, int]] = []  # too much so to hold their names
    if triangle is duval.TRIANGLE_2:
        number, zones, labels = 2, TAP_CHANGER_ZONES, {**_TAP_CHANGER_LABELS}
    else:
        number = 1 if triangle is duval.TRIANGLE_1 else 3
        d2, t2, t3 = duval.LINES["mineral" if number == 1 else kind.fluid]
        zones = main_tank_zones(d2, t2, t3)
        labels = {"T3": (t3 / 2 + 45, 7.5), "DT": (56, 22), "D1": (d2 / 2, 52), "D2": (37, 44)}
        narrow = [("PD", (0.7, 0.7), -30), ("T1", (t2 / 2, 2), 36), ("T2", (t2 + 10, 2), 36)]
    parts = [_zone(zone, map(_on_triangle, corners)) for zone, corners in zones.items()]
    parts += [_text(_on_triangle(at), zone, bold=True) for zone, at in labels.items()]
    parts += [_pointer(_on_triangle(at), zone, shift) for zone, at, shift in narrow]
    for percent in range(20, 100, 20):
        # Each tick continues the line along which its gas is constant.
        for at, (dx, dy) in (
            ((0, 100 - percent), (-1.0, 0.0)),
            ((percent, 0), (0.5, -0.87)),
            ((100 - percent, percent), (0.5, 0.87)),
        ):
            x, y = _on_triangle(at)
            parts.append(_line([(x, y), (x + 5 * dx, y + 5 * dy)]))
            parts.append(_text((x + 14 * dx, y + 13 * dy), str(percent), size=10))
    parts += [_text((68, 172), "% CH4"), _text((335, 172), "% C2H4"), _text((200, 364), "% C2H2")]
    latest = triangle.zone_of(path[-1]) if path else None
    return _figure(tr(t"Duval triangle {number}"), latest, parts + _path(path, _triangle_point))


def pentagon_svg(path: Sequence[Ppm], number: Literal[1, 2] = 1) -> str:
    zones = duval.PENTAGON_1 if number == 1 else duval.PENTAGON_2
    parts = [_zone(zone, map(_on_pentagon, corners)) for zone, corners in zones.items()]
    parts += [
        _text(_on_pentagon(at), zone, bold=True) for zone, at in _PENTAGON_LABELS.items() if zone in zones
    ]
    parts.append(_pointer(_on_pentagon((-0.5, 26)), "PD", -26))
    for gas, (x, y) in zip(duval.PENTAGON_GASES, duval.PENTAGON_AXES, strict=True):
        parts.append(_text(_on_pentagon((45.5 * x, 43.5 * y)), gas))
    zone = duval.pentagon_zone(zones, duval.centroid(path[-1])) if path else None
    return _figure(tr(t"Duval pentagon {number}"), zone, parts + _path(path, _pentagon_point))


def figures_svg(path: Sequence[Ppm], kind: TankKind) -> list[str]:
    """Those that speak for this kind of tank: none, its triangle, or the pentagon too."""
    if suits_model(kind):
        return [triangle_svg(path), pentagon_svg(path)]
    return [triangle_svg(path, kind)] if triangle_of(kind) else []


def sheet_svg(path: Sequence[Ppm], kind: TankKind = USUAL) -> str:
    """The figures side by side on white, as a file of its own."""
    if not (drawn := figures_svg(path, kind)):
        raise InputError(t"no Duval figure is meant for this tank ({kind}); leave out --svg")
    figures = [
        figure.replace("<svg ", f'<svg x="{index * WIDTH}" width="{WIDTH}" height="{HEIGHT}" ', 1)
        for index, figure in enumerate(drawn)
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * WIDTH} {HEIGHT}" color="#111">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(figures)}</svg>\n'
    )


def _on_triangle(percent: Point) -> Point:
    c2h4, c2h2 = percent
    return 200 + 1.75 * (c2h4 - c2h2), 26 + 3.031 * (c2h4 + c2h2)


def _on_pentagon(point: Point) -> Point:
    return 200 + 4.05 * point[0], 204 - 4.05 * point[1]


def _triangle_point(sample: Ppm) -> Point | None:
    ppm = complete_ppm(sample, duval.TRIANGLE_1.gases)
    return _on_triangle((100 * ppm[1] / sum(ppm), 100 * ppm[2] / sum(ppm))) if ppm and any(ppm) else None


def _pentagon_point(sample: Ppm) -> Point | None:
    point = duval.centroid(sample)
    return _on_pentagon(point) if point else None


def _path(samples: Sequence[Ppm], place: Callable[[Ppm], Point | None]) -> list[str]:
    """Older samples are fainter. An older one is never marked in place of a latest that cannot be drawn."""
    count = min(len(samples), MAX_POINTS)
    placed = [place(samples[-1 - i * (len(samples) - 1) // max(count - 1, 1)]) for i in range(count)][::-1]
    points = [point for point in placed if point]
    parts = [_line(points, opacity=0.4)] if len(points) > 1 else []
    for index, (x, y) in enumerate(points, 1):
        opacity = 0.2 + 0.6 * index / len(points)
        parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2" fill-opacity="{opacity:.2f}"/>')
    if placed and placed[-1]:
        x, y = placed[-1]
        parts.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="6" fill="#e11d48" stroke="currentColor" stroke-width="2">'
            f"{_title(tr(t'latest sample'))}</circle>"
        )
    return parts


def _points(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _zone(zone: str, corners: Iterable[Point]) -> str:
    return (
        f'<polygon points="{_points(corners)}" fill="{_COLOURS[zone]}" fill-opacity="0.38"'
        f' stroke="currentColor" stroke-opacity="0.6" stroke-width="0.8">'
        f"{_title(tr(t'{zone}: {zone:fault}'))}</polygon>"
    )


def _line(points: Iterable[Point], opacity: float = 0.7) -> str:
    return (
        f'<polyline points="{_points(points)}" fill="none" stroke="currentColor" stroke-opacity="{opacity}"/>'
    )


def _text(at: Point, text: str, size: int = 13, *, bold: bool = False) -> str:
    weight = ' font-weight="bold"' * bold
    return f'<text x="{at[0]:.1f}" y="{at[1] + 0.35 * size:.1f}" font-size="{size}"{weight}>{text}</text>'


def _pointer(at: Point, zone: str, shift: float) -> str:
    x, y = at
    return _line([at, (x + shift - (12 if shift > 0 else -12), y)]) + _text((x + shift, y), zone, bold=True)


def _title(text: str) -> str:
    return f"<title>{escape(text)}</title>"


def _figure(name: str, zone: str | None, parts: list[str]) -> str:
    title = t"{name}: the latest sample is in zone {zone}" if zone else t"{name}: no latest sample to place"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img"'
        f' data-name="{escape(name)}"'
        ' font-family="sans-serif" text-anchor="middle" fill="currentColor" stroke-linejoin="round">'
        f"{_title(tr(title))}{''.join(parts)}</svg>"
    )
