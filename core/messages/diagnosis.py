"""What a diagnosis says, why it names no fault, or why it doubts the one that it names."""

from dgamon.core.messages import Code


class Diagnoses(Code):
    OVER_RANGE = "there is more {gases} than was measured, so the ratios are in doubt"
    TYPICAL = "every fault gas is within its typical level"
    STRANGE = "the mix of gases is unlike any that the model was trained on"
    TRACE = "only a trace of C2H2 is over its typical level, and it may be noise"
    FLAT = "the gases fit several kinds of fault about equally ({chances})"
    NO_GRADE = "the family is clear, but the gases fit several of its grades about equally"
    WITHIN_LIMITS = "hydrogen and the hydrocarbons are within this tank's limits"
    ONLY_A_TRACE = "only a trace of C2H2 is high, which is too little to tell the kind of fault"
    MAYBE_STRAY = "the gas may be stray gassing of the oil, and no fault"
    LITTLE_GAS = "so little gas has been added that this is uncertain"
    BAD_READING = "the reading is not reliable"
    DOUBTED_READING = "the reading is in doubt"
    EARLIER_READING = "that was before the readings came into doubt"
    ONE_READING = "this is based on only one reading"
    INVALID = "the reading is marked invalid"
    MISSING = "no value for {gases}"
    TAKEN_AS_ABSENT = "no value for {gases}; taken as absent"
    TAKEN_AS_STEADY = "no value for {gases}; taken as not rising"
    RISING_UNSEEN = "gas is rising, but there is no value for {gases} to tell how much"

    CHANCE = "{fault} {share:.0%}"
    NAMED = "{fault:fault} ({chances})"
    GRADED = "{family:fault} ({share:.0%}), most likely {named}"
    UNGRADED = "{family:fault} ({share:.0%}) of unclear grade ({chances})"
    STRAY = "stray gassing of the oil (S), or else mild overheating"
    OF_ADDED = "the added gas suggests {named}"
    OF_TOTALS = "the gases suggest {named}"
    DOUBTED = "{finding}, but {reason}"
    UNNAMED = "no fault is named: {reason}"

    OVER_TABLE = "{gas} is over {limit_ppm:g} ppm (table {table})"
    ROSE = "{gas} rose by {ppm:.4g} ppm (table 3)"
    RISES = "{gas} rises by {ppm_year:.4g} ppm a year (table 4)"
