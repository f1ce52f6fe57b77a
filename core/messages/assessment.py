"""Why a tank has its state and its advice."""

from dgamon.core.messages import Code


class Reasons(Code):
    QUIET = "no gas is over its limit or rising"
    ACTIVE = "much fault gas: {facts:; }"
    ROSE = "{gas} rose from {from_ppm:ppm} to {ppm:ppm} ppm within {days} days"
    ROSE_AT_LEAST = "{gas} rose from {from_ppm:ppm} to at least {ppm:ppm} ppm within {days} days"
    OVER_RANGE = "{gas} is over the measuring range, at {ppm:ppm} ppm or more; it may still be growing"
    OF_UNKNOWN_AGE = "{gas} is at {ppm:ppm} ppm, and may be new"
    RISEN = "{gas} has risen from {from_ppm:ppm} to {ppm:ppm} ppm"
    PAUSED = "{gas} rose from {from_ppm:ppm} to {ppm:ppm} ppm, and has stopped"
    FALLEN_BACK = "{gas} is back at {ppm:ppm} ppm; its alarm clears if it stays there"
    NEW = "{gas} is high at {ppm:ppm} ppm; there are too few readings to tell whether it grows"
    GROWS = "it keeps growing: {growth}"
    GROWS_ALONE = "{growth}, and not in its sister tanks {tanks}"
    LARGE = "{gas} is far over its limit at {ppm:ppm} ppm, but is not growing"
    STEADY = "{gas} is high at {ppm:ppm} ppm, but is not growing"
    PENDING = "{gases} may be rising; the next reading will tell"
    ONE_READING = "one reading showed {levels}; no second one has confirmed it"
    AT = "{gas} at {ppm:ppm} ppm"
    AT_LEAST = "{gas} at {ppm:ppm} ppm or more"
    IN_LAB = "laboratory sample of {time:date}: {reason}"
    READS_LOW = "the monitor may be reading low: the laboratory found more {gases} on {time:date}"
    CLEARED_BY_HAND = "the last sample has {gases} over the limit; its alarm was cleared by hand"
    NO_SAMPLE = "there is no sample of the present oil"
    NO_READING = "there is no reading yet"
    SILENT = "there is no recent reading; the last is of {since:time}"
    NOT_ANALYSED = "runs have waited for analysis since {since:time}"
    INSTRUMENT_FAULT = "instrument fault: {fault}"
    NOT_ASSESSED = "the stored readings are not assessed yet"


class Actions(Code):
    NONE = "Routine: the gas gives no reason to derate or switch out"
    WATCH = "Keep it under watch"
    SAMPLE = "Take a laboratory sample, or repair the monitor, within days"
    PLAN = "Derate, or plan an outage; confirm by laboratory now"
    URGENT = "Act now, and consider switching out"
