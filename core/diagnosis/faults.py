"""The fault types of IEC 60599."""

FAULTS = {
    "PD": "partial discharge",
    "D1": "low-energy discharge",
    "D2": "high-energy discharge",
    "T1": "thermal fault below 300 C",
    "T2": "thermal fault, 300 to 700 C",
    "T3": "thermal fault above 700 C",
}
