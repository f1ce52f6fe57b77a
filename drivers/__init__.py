"""Outside formats and protocols."""
