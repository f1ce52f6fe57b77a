"""What peaks, naming and calibration say of a run, and what technicians did to them."""

from dgamon.core.messages import Code


class Analysis(Code):
    SATURATED = "{gas} saturated the detector, so the true value is higher"
    GAP = "{gas} has lost samples inside its peak"
    CUT_OFF = "{gas} runs past the end of the trace"
    UNCERTAIN = "{gas} cannot be named with confidence"
    HIDDEN = "{gas} may be hidden under another peak"
    SECOND_LOOK = "{gas} shows only in a fit of its shape, not as a peak of its own"
    STRAY = "{gas} is missing, but an unnamed peak stands near its time"
    UNMATCHED = "{gas} cannot be named, because the peaks do not fit the known retention times"
    MISSHAPEN = "{gas} has an unusual shape, so its peak may hold something else"
    IMPRECISE = "{gas} is hard to separate from the signal around it, so its value may be over 20 % off"
    UNRECORDED = "{gas} elutes where the trace has no samples"
    OVEN = "the oven is at {oven_c:.1f} C, not {set_c:g}"
    IN_BLANK = "the blank holds {ppm:.3g} ppm of {gas}"
    STANDARD_REFUSED = "the latest standard run was refused: {reason}"
    COMMON_STEP = (
        "the gases have changed together by {change:+.0%} since the last standard run; "
        "another must show whether the oil or the instrument has changed"
    )
    DRIFTING = "the detector's sensitivity drifts, so results may be off by {change:+.0%}"
    CALIBRATION_OLD = "the calibration is over {days:g} days old; a standard run must renew it"
    MEMORY_UNKNOWN = "this sensor was calibrated by an older version; a standard run must renew that"
    CRASHED = "analysis crashed {count} times on this run"

    # Why a run is invalid
    RUN_FAILED = "the instrument reported that the run failed"
    NO_CARRIER = "carrier gas is at {kpa:.0f} kPa, under {least_kpa:g}"
    NO_CHANNEL = "the run has no channel {channel!r}"
    NO_PEAKS = "none of the method's peaks is in the trace"
    NO_FIT = "the peaks do not fit the known retention times at any flow; check the flow and the column"
    FEW_PEAKS = "hardly any of the method's peaks is in the trace"
    NOT_CALIBRATED = "no standard run has calibrated the instrument yet"
    NEW_PART_NOT_CALIBRATED = "no standard run has calibrated the new column or detector yet"

    # Why a standard run is refused
    OLD_STANDARD = "this standard was run before the bottle, column or detector was replaced"
    STANDARD_EMPTY = "the standard has no peak near any retention time of the method"
    STANDARD_LACKS = "the standard has no clear {gas} peak near {retention_s:g} s"
    STANDARD_IN_DOUBT = "a gas of the standard is in doubt: {doubt}"
    RESPONSE_CHANGED = "the response to {gas} changed by {change:+.0%}"
    NOT_IN_SAMPLES = (
        "the response to {gas} changed by {change:+.0%} since {since:date}, "
        "and the samples do not show that; the bottle may leak"
    )
    INSENSITIVE = "the detector has only {share:.0%} of its first sensitivity"
    LEVELS_CONTRADICT = "the {gas} peak does not grow from the blank through each stronger standard"
    NO_EXPONENT = "a power response for {gas} needs an exponent or a second level"

    # Where a tree or a calibration came from
    FIRST_TREE = "trained on the first standard"
    NOTHING_TO_LEARN = "no gas was named beyond doubt"
    RETRAINED = "on {runs} held-out runs its error was {loss:.3f}; that of the tree in use was {old_loss:.3f}"
    FIRST_CALIBRATION = "from the first standard"
    RECALIBRATED = "standard run; the largest change in response was {change:.1%}"
    UNCHANGED = "the response is unchanged"
    BLANK_RUN = "blank run"
    DERIVED_AGAIN = "derived again from the stored traces"
    ROLLED_BACK = "rolled back by {user}"

    # Events
    ADOPTED = "adopted {version}: {reason}"
    REFUSED = "refused: {reason}"
    OF_RUN = "run {run}: {reasons:; }"
    METHOD_EDITED = "changed from {old} to {new}; tracking and calibration carry on"
    METHOD_REPLACED = "changed from {old} to {new}; tracking and calibration start again from its standard"
    STANDARD_ASKED = "{user} asked for a standard run"
    STANDARD_DUE = "the calibration is {days:.0f} days old"
    ALL_ROSE = "every gas has risen, so the samples cannot show that the detector is unchanged"
    STANDARD_WANTED = "a standard run is wanted: {reason}"
    CERTIFIED = "{user} changed {changes}"
    GAS_CERTIFIED = "{gas} from {old_ppm:g} to {ppm:g} ppm"
    RENAMED = "{user} renamed the peak at {apex_s:.1f} s of run {run} from {old} to {new}"
    REPROCESSING = "{user} began to derive the results of {tanks} again"
    SINCE = "{work}, from {time:time}"
    UNTIL = "{work}, until {time:time}"
    WITH_METHOD = "{work}, with --method {option}"
    REPROCESSED = "{user} derived {count} results again"
    METHOD_DAMAGED = "the stored method is damaged ({error}); restart the daemon"
    METHOD_LOST = "the store has lost method {version}; restore a backup, or choose a later period"
    CASES_DAMAGED = "the cases for the next tree were damaged; collecting new ones"
    STATE_DAMAGED = "the analyser's state was damaged ({error}); rebuilt from the stored traces and models"

    # Why a correction is questioned
    FAR_FROM_GAS = "this peak is at {apex_s:.1f} s, but {gas} elutes near {retention_s:.1f} s"
    UNLIKE_GAS = "this peak is {width_s:.3g} s wide, but {gas} is about {usual_s:.3g} s wide"
    WRONG_SIGN = "this peak and the peak of {gas} point in opposite directions"
