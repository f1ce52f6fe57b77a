"""What becomes of the files that an instrument drops into a folder."""

from dgamon.core.messages import Code


class Folders(Code):
    CANNOT_READ = "cannot read the folder {folder}: {error:@system}"
    TOO_MANY = "{folder} holds over {limit:,} files; move the old ones away"
    CANNOT_ASK = "a folder cannot be asked; start the run on the instrument"
    SET_ASIDE = "{file} is set aside: {cause}"
    WHICH_TANK = "its name must hold exactly one of {tanks}"
    OTHER_TANK = "it has readings of {tank}; if they belong here, list that name under `tanks`"
    CUT_SHORT = "the trace ends at {end_s:.0f} s, before the method's last peak at {peak_s:.0f} s"
    OTHER_VALUES = "line {line} has other values than are stored for {time:time}"
