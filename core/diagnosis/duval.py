"""Duval triangle 1."""

from math import inf

# Zone, then the percent of CH4, C2H4 and C2H2 that it spans. A lower bound is inside, an upper one outside.
TRIANGLE_1 = (
    ("PD", (98, inf), (0, inf), (0, inf)),
    ("T1", (0, 98), (0, 20), (0, 4)),
    ("T2", (0, inf), (20, 50), (0, 4)),
    ("T3", (0, inf), (50, inf), (0, 15)),
    ("DT", (0, inf), (0, 50), (4, 13)),
    ("DT", (0, inf), (40, 50), (13, 29)),
    ("DT", (0, inf), (50, inf), (15, 29)),
    ("D1", (0, inf), (0, 23), (13, inf)),
    ("D2", (0, inf), (23, inf), (29, inf)),
    ("D2", (0, inf), (23, 40), (13, 29)),
)


def triangle_1(ch4: float, c2h4: float, c2h2: float) -> str | None:
    total = ch4 + c2h4 + c2h2
    if total <= 0:
        return None
    a, b, c = 100 * ch4 / total, 100 * c2h4 / total, 100 * c2h2 / total
    return next(
        zone for zone, x, y, z in TRIANGLE_1 if x[0] <= a < x[1] and y[0] <= b < y[1] and z[0] <= c < z[1]
    )
