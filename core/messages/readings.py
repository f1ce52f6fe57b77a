"""What is said of imports, laboratory results, logged work and installed diagnosis models."""

from dgamon.core.messages import Code


class Readings(Code):
    ALL_ZERO = "every gas reads zero, which real oil never does"
    NO_GAS = "no fault gas has a value"
    NEGATIVE = "{gas} is written as {ppm:g}"
    ODD_QUALITY = "its quality is written as {word!r}"
    WITHDRAWN = "withdrawn by {user}"
    IMPORTING = "{user} is importing {count:,} readings from {files}"
    SPOILT_ROW = "a row of {table} cannot be read"

    LAB_ADDED = "{user} added the laboratory result of {tank} for {time:time}"
    LAB_REPLACED = "{user} replaced the laboratory result of {tank} for {time:time}"
    LAB_WITHDRAWN = "{user} withdrew the laboratory result of {tank} for {time:time}"
    NOTHING_NEAR = "The monitor has no valid reading within {days} days of it, on the same oil."
    LEAKING_SYRINGE = "Hydrogen escapes first from a syringe that leaks or waits: sample again."
    SAMPLE_AGAIN = "Check the tank and the time, and sample again. If it still differs, calibrate."
    UNSEEN = "The laboratory finds much {gases}, which the monitor does not measure."
    TOO_FAST = "{gases} changed too fast to compare; the exact time of sampling matters."
    LAB_C2H2 = "Only the laboratory finds acetylene. Treat it as real until a second sample has none."
    MONITOR_C2H2 = "Only the monitor finds acetylene. Treat it as real until a second sample has none."
    OTHER_FAULT = "The laboratory's gases point to {lab}, the monitor's to {monitor}."

    LOGGED = "{user} logged {work}"
    WORK = "{kind:@work} on {tanks} at {time:time}"
    NOTED_WORK = "{kind:@work} on {tanks} at {time:time}: {note}"
    BASELINES_RESTART = "Its baselines start again. They allow for gas that returns from the paper."
    CHECK_INSTRUMENT = "Check the instrument with `dgamon calibrate`."
    WHICH_BOTTLE = (
        "the certificate was rolled back, so standard runs are not used; check the bottle, then run"
        " `dgamon calibrate`, with --certificate if its values differ"
    )
    NEW_COLUMN = (
        "Samples are invalid until a standard run passes. One was requested; see `dgamon calibrations`."
    )

    MODEL_IN_USE = "{user} put diagnosis model {version} in use, in place of {previous}"
    MODEL_ROLLED_BACK = "{user} rolled the diagnosis model back from {previous} to {version}"
