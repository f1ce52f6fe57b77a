"""A transformer and a chromatograph with known truth, behind real ports."""
