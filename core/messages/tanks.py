"""Kinds of tank, and what is said of water, air, paper and load."""

from dgamon.core.messages import Code


class KindLimits(Code):
    NATURAL_ESTER = "natural ester: twice IEEE C57.155's typical values, or mineral oil's limits if higher"
    SYNTHETIC_ESTER = "synthetic ester: twice its typical values, or mineral oil's limits if higher"
    SILICONE = "silicone: mineral oil's limits, with more CO and CO2"
    TAP_CHANGER = "tap changer: heating gas, and unusual amounts of switching gas"
    BUSHING = "bushing: the top of its typical values"
    INSTRUMENT_TRANSFORMER = "instrument transformer: the top of IEC 60599's typical values"
    NONE = "none for this kind of tank"


class Tanks(Code):
    SET = "{user} described {tank}: {kind}"
    SET_IN_SETTINGS = "the settings describe {tank}: {kind}"
    KIND = "{fluid:@fluid}, {equipment:@equipment}, breathing {breathing:@breathing}"
    KIND_WITHOUT_BREATHING = "{fluid:@fluid}, {equipment:@equipment}"
    MOVED = (
        "it changed places in the settings, so it starts with no history; the earlier readings are in {name}"
    )
    GIVE_BACK = "use `dgamon tanks rename` to give them to the right tank"
    LIMITS_LOST = "its own limits were lost when the database was repaired; set them with `dgamon limits set`"
    KIND_LOST = "its kind was lost when the database was repaired; set it with `dgamon tanks set`"
    NOT_JUDGED = "dgamon cannot judge this kind of equipment or fluid; its readings are only stored"
    ONLY_HYDROGEN = (
        "this monitor sees only hydrogen among the fault gases: it cannot tell the kind of fault, and may"
        " miss a hot spot, a small arc or hot paper; take a laboratory sample every year"
    )
    LONG_STEADY = (
        "{gas} has read {ppm:ppm} ppm for {days:.0f} days; a steady value cannot show that the sensor works,"
        " so compare it with a laboratory sample"
    )
    UNSEEN = "this monitor does not measure {gases}; a laboratory sample does"
    HEAT = "HEAT is the heating gas that switching does not explain: CH4 + C2H4 + C2H6 - C2H2"
    ACETYLENE_STAYS = "C2H2 is over its limit at {ppm:ppm} ppm, and no monitor watches it"
    HARMLESS = "{reason}; this fluid makes {gas} with no fault"

    OVER_SATURATION = (
        "water reached {percent:g} % of saturation, over its {level:@level} limit of {limit:g} %"
        " since {since:time}"
    )
    SATURATION = "{percent:.0f} % of saturation"
    PPM = "{ppm:ppm} ppm"
    WATER_AT = "water at {amount}"
    WET = "the oil is wet, with water at {amounts}; look for a leak or a used-up breather, and plan drying"
    DRIER = "water is back at {amounts}; its alarm clears if it stays there"
    MAYBE_WET = "water is at {ppm:ppm} ppm, which is wet if the oil is cool; its temperature is not known"
    AIR = "air may be entering this sealed tank: O2 is at {ppm:ppm} ppm; check the seals and the sampling"

    PAPER_FAULT = (
        "CO2/CO is {ratio:.2g}, with much CO and with hydrocarbons: paper is involved; test for furans"
    )
    PAPER_MAYBE = "CO is up together with hydrocarbons, so paper may be involved"
    PAPER_AGEING = "CO2/CO is {ratio:.3g}, with much CO2: paper is ageing or mildly overheated"
    OXIDATION = "CO is up without hydrocarbons: oxidation of the oil, rather than a fault in paper"
    NO_PAPER = "CO and CO2 show no sign that paper is involved"

    FOLLOWS_LOAD = "{gases} grew faster at high load, over {days} days, so less load should slow it"
    IGNORES_LOAD = (
        "{gases} grew about as fast at low load as at high, over {days} days; less load may not help"
    )
    LOAD_UNCLEAR = "the last {days} days cannot tell whether the gassing ({gases}) follows the load"

    BY_TRIANGLE_2 = "{fault:fault} ({fault}) by Duval triangle 2"
    BY_TRIANGLE_3 = "{fault:fault} ({fault}) by Duval triangle 3"
    BY_RATIOS = "{fault:fault} ({fault}) by the gas ratios"
    SWITCHING = "the mix of gases is that of normal switching"
    NO_RATIO_FITS = "the ratios fit no known fault"
    NO_GAS_TO_PLACE = "there is no CH4, C2H4 or C2H2 to tell the kind of fault"
    HYDROGEN_ALONE = "hydrogen alone cannot tell the kind of fault"
    NOT_FOR_IEEE = "its tables are only for main tanks with mineral oil"
