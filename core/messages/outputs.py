"""What the SCADA outputs, MQTT, the alarm command and the page say of themselves."""

from dgamon.core.messages import Code, Message


class Outputs(Code):
    DOWN = "the {name} output is down: {trouble}"
    ENDED = "its process ended with status {status}"
    HUNG = "its process has stopped responding"
    LOW_PORT = "a port below 1024 needs CAP_NET_BIND_SERVICE; grant that, or choose a higher port"
    CANNOT_LISTEN = "cannot listen on {address}: {cause:@system}"
    NOT_ACCEPTING = "it has stopped accepting connections"
    NO_SLOT = "{count} tanks are not published: there are only {slots} slots"
    SLOT_MOVED = "{tank} has moved from slot {old} to {new}"

    BROKER_DOWN = "broker {broker}: {cause}; messages wait in the store"
    FLAPPING = "the broker keeps dropping the connection; does another computer have the same `site`?"
    NO_ANSWER = "it does not answer"
    CLOSED = "the connection was closed"
    DISCONNECTED = "it closed the connection: {cause}"
    CONNECTION_REFUSED = "it refuses the connection: {cause}"
    MESSAGES_REFUSED = "it refuses messages under {topic}: {cause}"

    COMMAND_FAILED = "{trouble}, for {tank} {gas} {level:@level} {change:@change}"
    UNKNOWN_FAILED = "{trouble}, for {tank} {change:@change}"
    WAITING = "{failure}; notifications that wait: {count}, the oldest from {time:time}"
    DROPPED = "{count} old notifications were dropped: at most {most:,} wait for the alarm command"
    KNOWN_AGAIN = "the state of the tank is known again"
    TEST_BY = "a test by {user}"
    COMMAND_TESTED = "{user} tested the alarm command: {outcome}"
    WORKED = "it worked"
    CANNOT_RUN = "{program}: {cause:@system}"
    TOO_SLOW = "it took more than {timeout_s:g} s"
    STATUS = "it ended with status {status}"
    STATUS_AND_WORDS = "it ended with status {status} ({words})"

    FORCED = "{user} forced {values} of {tank} for {minutes:g} min"
    TESTING = "the outputs show TEST values for {tanks}; `dgamon points release` ends the test"
    TIMED_OUT = "{point} of {tank} timed out"
    RELEASED = "{point} of {tank} released by {user}"
    RELEASED_BY_ALARM = "{point} of {tank} released by a real alarm"
    RELEASED_BY_START = "{point} of {tank} released by a restart"
    RELEASED_BY_STOP = "{point} of {tank} released as the daemon stopped"

    PAGE_STOPPED = "the page has stopped: {cause}; restart the daemon"
    PAGE_NO_TLS = "the page is off: {files: and }: {cause}; check [web] in the settings"
    NOT_PEM = "not a PEM certificate and its unencrypted key"
    PAGE_NO_PORT = "the page is off: {address}: {cause:@system}; set another `listen` under [web]"
    NO_PASSWORD = "the page answers no one until it has a password; set one with `dgamon password`"
    PASSWORD_SET = "{user} set the page's password"
    PASSWORD_REMOVED = "{user} removed the page's password"


def without_quotes(message: Message) -> Message:
    """For logs and support: what the alarm command printed may hold secrets of its own."""
    values = {name: without_quotes(x) if isinstance(x, Message) else x for name, x in message.values.items()}
    if message.code is Outputs.STATUS_AND_WORDS:
        return Outputs.STATUS(status=values["status"])
    return Message(message.code, values)
