"""What alarms and their limits say, and what readings show of their instrument."""

from dgamon.core.messages import Code


class Alarms(Code):
    OVER_LIMIT = (
        "{gas} reached {ppm:g} ppm, over its {level:@level} limit of {limit_ppm:g} ppm since {since:time}"
    )
    OVER_LIMIT_AT_LEAST = (
        "{gas} reached at least {ppm:g} ppm, over its {level:@level} limit of {limit_ppm:g} ppm"
        " since {since:time}"
    )
    RISEN = "{gas} reached {ppm:g} ppm, up from its baseline of {baseline_ppm:g} ppm since {since:date}"
    RISEN_AT_LEAST = (
        "{gas} reached at least {ppm:g} ppm, up from its baseline of {baseline_ppm:g} ppm since {since:date}"
    )
    LAST_READING = "{alarm}, in one reading after which the monitor failed"
    ONE_READING = "{alarm}, in one reading that is not confirmed yet"
    IN_LAB = "in the laboratory sample of {time:date}, {alarm}"
    EXPLAINED = "{alarm}; {finding}."
    CHANGED = "{tank} {gas} {level:@level} (no. {number}) {change:@change}"
    WORSENED = "{change}: {reason}"
    CHANGED_BY = "{change} by {user}"
    SUSPICION = "{tank}: {gases} may be rising; measuring again"
    UNCONFIRMED = "{gas} is {ppm:g} ppm, but no second reading confirms it"
    UNCONFIRMED_AT_LEAST = "{gas} is at least {ppm:g} ppm, but no second reading confirms it"

    GAP = "no readings for {days:.1f} days"
    GASES_BACK = "the gases are back; the earlier baselines apply again"
    STAYED_LOW = "most gases fell and stayed low, as after degassing; the baselines start again"


class Sensor(Code):
    NO_VALUES = "the last reading is invalid, or has no gas values"
    ALL_ZERO = "every gas reads zero"
    FELL = "most gases fell at once; if the oil was degassed, log it with `dgamon log degassed`"
    PARTLY_DOWN = "most gases fell but not all, as if a column or a detector has failed"
    AIR = "most gases fell to almost zero, as if the monitor draws air"
    STAYS_LOW = (
        "most gases fell and stay low; take a laboratory sample, or log degassing with `dgamon log degassed`"
    )
    WITH_SISTERS = "{fault}; {tanks} fell at the same time, so the monitor is the likely cause"
    FROZEN = "the readings are frozen: no gas changes"
    VANISHED = "{gases} vanished at once"
    BLANK = "no value for {gases}"
    UNSTEADY = "the monitor keeps failing and recovering"
    OTHER_OIL = "there is no reading since the work on the oil"
    SUSPECT = "the last reading is suspect"


class LimitNotes(Code):
    DEFAULT = "IEEE C57.104-2019 table 2, low O2/N2, age unknown"
    IEEE = "IEEE C57.104-2019 tables 1 and 2, {oxygen:@oxygen} O2/N2, {age_years:g} years old"
    IEEE_ANY_AGE = "IEEE C57.104-2019 tables 1 and 2, {oxygen:@oxygen} O2/N2, age unknown"
    IEC = "IEC 60599 typical values"
    IEC_OLTC = "IEC 60599 typical values, communicating tap changer"
    DLT_220 = "DL/T 722-2014, 220 kV and below"
    DLT_330 = "DL/T 722-2014, 330 kV and above"
    OWN = "{source}, with changes"
    SET = "{user} set the limits of {tank} (caution/alarm): {changes}"
    SET_GAS = "{gas} {old} to {new}"
    PAIR = "{caution}/{alarm}"
    PPM = "{ppm:g}"
    OFF = "off"
    SET_OIL = "oil to {oil_t:g} t"
    SET_NOTHING = "no value changed"
    IN_NOISE = (
        "the {level:@level} limit of {gas} lies inside the noise of its baseline,"
        " {ppm:ppm} +/- {spread_ppm:ppm} ppm"
    )
    ALREADY_OVER = "{gas} is already over its {level:@level} limit, at {ppm:ppm} ppm"
