"""Why the peak detector refuses a trace."""

from dgamon.core.messages import Code


class Peaks(Code):
    TOO_MANY = "the trace has more than {limit:,} peaks, so it is not a chromatogram"
