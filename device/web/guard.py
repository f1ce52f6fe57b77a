"""Who may see the page."""

import asyncio
import base64
import hmac
import logging
import os
import time
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from dgamon.core.messages import tr
from dgamon.device.settings.web import is_loopback
from dgamon.device.store.password import Hash

WINDOW_S = 60
TRIES_EACH, TRIES_IN_ALL = 5, 20  # wrong passwords within the window
MAX_KNOWN = 256

log = logging.getLogger("dgamon")


class Guard:
    def __init__(self, *, loopback: bool, clock_s: Callable[[], float] = time.monotonic) -> None:
        self._loopback, self._clock_s = loopback, clock_s
        self._secret = os.urandom(32)
        self._right = b""  # a quick digest of the password that last passed, since scrypt is slow by design
        self._wrong: dict[tuple[str, bytes], float] = {}
        self._known: set[str] = set()  # addresses that have given the right one
        self._one_at_a_time = asyncio.Lock()

    async def refusal(self, request: Request, stored: Hash | None) -> Response | None:
        # Otherwise any website could read the page through a name of its own that resolves to loopback.
        if self._loopback and not is_loopback(_host_of(request)):
            return PlainTextResponse(tr(t"Open this page as localhost or 127.0.0.1."), 421)
        if stored is None:
            unset = tr(t"This page has no password yet. Set one on the device with `dgamon password`.")
            return None if self._loopback else PlainTextResponse(unset, 403)
        address, password = request.client.host if request.client else "", _password_of(request)
        if password is not None:
            digest = hmac.digest(self._secret, stored.key + password.encode(), "sha256")
            # Strangers who guess must not keep those who are signed in waiting.
            if not self._is_barred(address) and hmac.compare_digest(digest, self._right):
                return self._admit(address)
            async with self._one_at_a_time:
                if self._is_barred(address):
                    wait = {"Retry-After": str(WINDOW_S)}
                    return PlainTextResponse(
                        tr(t"Too many wrong passwords. Try again in a minute."), 429, wait
                    )
                # A browser repeats an old password with each request; that is one try.
                if (address, digest) not in self._wrong:
                    if digest == self._right or await asyncio.to_thread(stored.matches, password):
                        self._right = digest
                        return self._admit(address)
                    self._wrong[address, digest] = self._clock_s()
                    log.warning("web: a wrong password from %s", address)
        ask = {"WWW-Authenticate": 'Basic realm="dgamon", charset="UTF-8"'}
        return PlainTextResponse(tr(t"Enter the page's password. You can use any user name."), 401, ask)

    def _admit(self, address: str) -> Response | None:
        if len(self._known) < MAX_KNOWN:
            self._known.add(address)
        return None

    def _is_barred(self, address: str) -> bool:
        now_s = self._clock_s()
        self._wrong = {key: at_s for key, at_s in self._wrong.items() if now_s - at_s < WINDOW_S}
        own = sum(who == address for who, _ in self._wrong)
        return own >= TRIES_EACH or (len(self._wrong) >= TRIES_IN_ALL and address not in self._known)


def _host_of(request: Request) -> str:
    host = request.headers.get("host", "")
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _password_of(request: Request) -> str | None:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    try:
        return base64.b64decode(credentials).decode().partition(":")[2] if scheme.lower() == "basic" else None
    except ValueError:
        return None
