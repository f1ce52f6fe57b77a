"""What is said of incidents: their origins and causes, and what people did about them."""

from dgamon.core.messages import Code


class Origins(Code):
    TRANSFORMER = "the transformer"
    INSTRUMENT = "the instrument"
    WORK = "work on site"
    SITE = "the site"


class Causes(Code):
    DISCHARGE = "sparking or arcing"
    PARTIAL_DISCHARGE = "partial discharge"
    OVERHEATING = "overheating"
    PAPER = "hot or ageing paper"
    STRAY_GAS = "gas from the oil itself"
    CALIBRATION_STEP = "a step in the calibration"
    LOST_GAIN = "lost sensitivity"
    BAD_STANDARD = "a bad standard gas"
    FLOW_CHANGE = "a change of the carrier flow"
    NO_CARRIER = "no carrier gas"
    AIR = "air in the sample"
    FROZEN = "a frozen monitor"
    FAILED_RUNS = "runs that give no values"
    LOST_PEAK = "a lost or disturbed peak"
    DEGASSING = "degassing, or new oil"
    SERVICE = "service of the monitor"
    LOST_LINK = "a lost link"
    POWER_CUT = "a power cut, or a crash"
    STOPPED = "dgamon was not running"


class Incidents(Code):
    HEADLINE = "{subject}; {answer}"
    GAS = "{level:@level} for {gases} on {tanks}"
    READINGS = "readings of {tanks} in doubt"
    CONTACT = "readings of {tanks} interrupted"
    WORK = "work logged on {tanks}"
    NAMED = "{origin}: {cause} ({probability:.0%})"
    ORIGIN_ONLY = "{origin} ({probability:.0%}), cause not sure"
    LOOKS_ALIKE = "probably {origin}: {cause}; {other} looks the same, so take a laboratory sample"
    NOT_SURE = "origin not sure"
    KNOWN = "{origin}: {cause}"
    RECORDED = "{origin}: {cause}, as recorded by {user}"

    FINDING = "the diagnosis is {family:fault}"
    FELL_TO = "the gases fell to about {share:.0%} of their level"
    GAS_BESIDE = "{tank} has a gas alarm, and its gas may be what disturbs the runs"
    SILENT = "no reading has arrived in time"
    NOT_RUNNING = "no reading was fetched, because dgamon was not running"

    ACKNOWLEDGED = "{user} acknowledged incident {number}"
    CAUSE_RECORDED = "{user} recorded the cause of incident {number}: {cause}"
    NOTED = "{news}; {note}"
    MODEL_IN_USE = "{user} put incident model {version} in use, in place of {previous}"
    MODEL_ROLLED_BACK = "{user} rolled the incident model back from {previous} to {version}"
    FAILED = "incidents are not up to date ({error}); readings and alarms go on"
