"""What the daemon, its board and the store say."""

from dgamon.core.messages import Code


class Device(Code):
    STARTED = "started"
    STARTED_AFTER_CRASH = "started, after a crash or a power cut"
    STOPPED = "stopped"
    STUCK = "{thread} is stuck; restart the daemon"
    SUPERVISOR = "the thread that starts the worker"
    HOUSEKEEPER = "the thread that checks the disk and the clock"
    LINK = "the link to {monitor}"

    WORKER_HUNG = "the worker stopped responding"
    WORKER_ENDED = "the worker ended with status {status}"
    WORKER_WITHOUT_STORE = "the worker could not use the database"
    DURING_RUN = "while it analysed run {run}, {failure}"
    WORKER_RESTARTED = "{failure}; it will be started again"
    ANALYSIS_STOPPED = "analysis has stopped: {failure}; see the daemon's log"

    CLOCK_UNSET = "the board's clock is not set: it says {time:date}"
    CLOCK_BEHIND = "the board's clock is behind the arrival of the last run, {time:time}"
    CLOCK_JUMPED = "the board's clock jumped from {was:time} to {now:time}"
    SET_CLOCK = "{problem}; set it with: {command}"

    DISK_FULL = "the disk is full"
    DISK_LOW = "the disk has under {free_mb:g} MB free"
    OVER_BUDGET = "the store is over its budget of {max_mb:g} MB"
    DELETING = "{problem}; old raw traces are being deleted"
    NOTHING_TO_DELETE = "{problem}; no old trace is left to delete"
    DELETED = (
        "to save space, the raw traces of {count} ordinary runs up to {time:date} were deleted;"
        " their results stay"
    )

    UNREADABLE = "you may not read {path}"
    JOIN_GROUP = "use sudo, or join the group that owns {folder}"
    NEWER_FORMAT = "{path} was written by a newer dgamon (format {number})"
    UPGRADE = "upgrade this one"
    DAMAGED = "the database is damaged ({error})"
    REPAIR = "restart the daemon, which saves what it can, or use `dgamon restore`"
    UNWRITABLE = "cannot write the database ({error})"
    CHECK_DISK = "see whether the disk is full with `dgamon doctor`"
    READ_ONLY = "you may read this data folder but not change it; run the command again with sudo"
    LOCKED = "another program has kept the database locked for 30 s; try again when it has ended"
    UNUSABLE = "cannot use the database: {error}"
    REBUILT_WHOLE = "rebuilt with {runs} runs after damage ({damage}); every row could be read"
    REBUILT_IN_PART = "rebuilt with {runs} runs after damage ({damage}); rows of {tables} were lost"
    WAS_REBUILT = "the database was damaged and has been rebuilt"
    AFTER_REBUILD = "see `dgamon events`, check the limits, then move {name} out of the data folder"

    BACKED_UP = "{user} backed up {runs} runs to {path}"
    RESTORED = "{user} restored {runs} runs from the backup of {made:time}"
    REPLACED = "{restored}; what it replaced is in {name}"
