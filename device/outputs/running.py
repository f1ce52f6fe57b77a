"""What each output does until it is stopped. Each library takes megabytes, so only those in use load."""

import socket
from collections.abc import Callable
from contextlib import closing
from functools import partial

from dgamon.core.method import Table
from dgamon.device.outputs.feed import POLL_S, Feed
from dgamon.device.outputs.jobs import Job
from dgamon.device.settings.outputs import CommandSettings
from dgamon.device.store.database import open_database
from dgamon.device.store.space import limit_cache
from dgamon.drivers.outputs import settings as tables
from dgamon.drivers.outputs.points import Server, SitePoints


def run_output(job: Job, settings: Table, listening: socket.socket | None) -> None:
    match settings:
        case CommandSettings():
            from dgamon.device.outputs.command import follow_alarms

            follow_alarms(job, settings)
        case tables.MqttSettings():
            from dgamon.device.outputs.fleet import forward

            forward(job, settings)
        case tables.ModbusRtuSettings():
            from dgamon.drivers.outputs.modbus import RtuServer

            _serve(job, partial(RtuServer, settings))
        case tables.ModbusSettings() if listening:
            from dgamon.drivers.outputs.modbus import TcpServer

            _serve(job, partial(TcpServer, listening, settings))
        case tables.Iec61850Settings() if listening:
            from dgamon.drivers.outputs.iec61850 import Iec61850Server

            _serve(job, partial(Iec61850Server, listening, settings))
        case tables.Dnp3Settings() if listening:
            from dgamon.drivers.outputs.dnp3 import Outstation

            _serve(job, partial(Outstation, listening, settings))
        case tables.Iec104Settings() if listening:
            from dgamon.drivers.outputs.iec104 import Station

            _serve(job, partial(Station, listening, settings))
        case _:
            raise NotImplementedError(type(settings))


def _serve(job: Job, start: Callable[[SitePoints], Server]) -> None:
    with open_database(job.folder) as db:
        limit_cache(db)
        feed = Feed(db, job.folder)
        with closing(start(feed.poll()[-1])) as server:
            job.report(None)
            while not job.stopping.wait(POLL_S):
                for snapshot in feed.poll():
                    server.publish(snapshot)
                    job.report(None)
