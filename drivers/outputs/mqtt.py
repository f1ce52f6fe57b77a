"""One connection to an MQTT broker. It queues nothing: what is not acknowledged is the caller's to resend."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from paho.mqtt.client import Client, DisconnectFlags, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from dgamon.core.messages import Message
from dgamon.core.messages.outputs import Outputs
from dgamon.drivers.outputs.credentials import password_of, tls_context
from dgamon.drivers.outputs.settings import MqttSettings

KEEPALIVE_S = 60
PATIENCE_S = 45.0  # for the broker's next answer
QOS = 1  # at least once
MAX_IN_FLIGHT = 20  # messages not acknowledged yet, unless the broker allows fewer


class Publication(NamedTuple):
    levels: tuple[str, ...]  # of the topic, below the site
    payload: bytes  # if empty and retained, it removes the topic from the broker
    retain: bool = False


class Publisher:
    """It works only while it is being called. After an OSError it is of no more use."""

    def __init__(self, settings: MqttSettings, base: Path) -> None:
        self._root = settings.root
        self._unanswered: set[int] = set()
        self._max_in_flight = MAX_IN_FLIGHT
        self._refusal: Message | None = None
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            f"dgamon-{settings.site}",
            protocol=MQTTv5 if settings.version == "5" else MQTTv311,
            reconnect_on_failure=False,
        )
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        client.on_disconnect = self._on_disconnect
        client.connect_timeout = 15.0
        client.will_set(f"{self._root}/online", b"false", QOS, retain=True)
        if context := tls_context(settings, base):
            client.tls_set_context(context)
        if settings.username:
            client.username_pw_set(settings.username, password_of(settings, base))
        client.connect(*settings.address, keepalive=KEEPALIVE_S)
        self._await(lambda: int(not client.is_connected()))
        self.deliver([Publication(("online",), b"true", retain=True)])

    def deliver(self, messages: Iterable[Publication], root: str | None = None) -> None:
        """Returns once the broker has accepted them all. `root` stands in for our prefix and site."""
        for levels, payload, retain in messages:
            topic = "/".join([root or self._root, *map(topic_level, levels)])
            self._await(lambda: int(len(self._unanswered) >= self._max_in_flight))
            self._unanswered.add(self._client.publish(topic, payload, QOS, retain).mid)
        self._await(lambda: len(self._unanswered))

    def _await(self, answers_due: Callable[[], int]) -> None:
        answered_s = time.monotonic()
        while count := answers_due():
            self.idle(1.0)
            if answers_due() < count:
                answered_s = time.monotonic()
            elif time.monotonic() - answered_s > PATIENCE_S:
                raise TimeoutError(Outputs.NO_ANSWER())

    def idle(self, timeout_s: float) -> None:
        lost = self._client.loop(timeout_s)
        if self._refusal or lost:
            raise ConnectionError(self._refusal or Outputs.CLOSED())

    def close(self) -> None:
        """With no DISCONNECT, so that the broker publishes the will."""
        with suppress(OSError):
            if connection := self._client.socket():
                connection.close()

    def _on_connect(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, limits: Properties | None
    ) -> None:
        if reason.is_failure:
            self._refusal = Outputs.CONNECTION_REFUSED(cause=str(reason))
        # MQTT 5, 4.9: a broker disconnects a client that exceeds this. paho does not heed it.
        self._max_in_flight = min(MAX_IN_FLIGHT, getattr(limits, "ReceiveMaximum", MAX_IN_FLIGHT))

    def _on_disconnect(
        self, _client: Client, _data: Any, flags: DisconnectFlags, reason: ReasonCode, _more: Any
    ) -> None:
        if flags.is_disconnect_packet_from_server and reason.is_failure:
            self._refusal = self._refusal or Outputs.DISCONNECTED(cause=str(reason))

    def _on_publish(self, _client: Client, _data: Any, mid: int, reason: ReasonCode, _more: Any) -> None:
        self._unanswered.discard(mid)
        if reason.is_failure:
            self._refusal = Outputs.MESSAGES_REFUSED(topic=self._root, cause=str(reason))


def topic_level(name: str) -> str:
    """A name as one level of a topic, with separators and wildcards written as in a URL."""
    return "".join(c if c.isprintable() and c not in "/+#%" else quote(c, safe="") for c in name)
