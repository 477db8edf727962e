"""Says whether a worker is alive and ready, and ends one that is alive but idle."""

import logging
import os
import time

from meterwatch.errors import MeterwatchError
from meterwatch.settings import Settings
from producers.kafka.client import admin_client
from streams.store.connection import connect
from streams.worker.assignment import Assignment

log = logging.getLogger("meterwatch")

SILENCE_SECONDS = 10
STALLED_STATUS = 3
_UNASSIGNED = "waiting for Kafka to assign partitions"


class Health:
    """Its methods run on other threads, so they answer even if the event loop hangs."""

    def __init__(self, settings: Settings, assignment: Assignment) -> None:
        self._settings, self._assignment = settings, assignment
        self._excused_at = time.monotonic()
        self._stall: str | None = None

    def not_ready(self) -> str | None:
        """Why the worker is not processing and checkpointing all of its partitions, if so."""
        assignment, now = self._assignment, time.monotonic()
        owners = assignment.owners.values()
        if assignment.stopping:
            return "stopping"
        if not assignment.settled.is_set():
            return _UNASSIGNED
        if trouble := next((owner.trouble for owner in owners if owner.trouble), None):
            return trouble
        if not all(owner.partition for owner in owners):
            return "loading state"
        answered_at = max((owner.answered_at for owner in owners), default=assignment.polled_at)
        if now - answered_at > SILENCE_SECONDS + self._settings.linger_seconds:
            return f"no answer from Kafka at {self._settings.brokers}"
        return self._stall

    def not_alive(self) -> str | None:
        """Set only when a restart could help: an outage of Kafka or Redis is waited out."""
        return self._stall

    def watch(self) -> None:
        """Look for a stall, and log each change of readiness."""
        said: str | None = _UNASSIGNED
        self._excused_at = time.monotonic()
        while True:
            asleep_at = time.monotonic()
            time.sleep(0.5)
            if time.monotonic() - asleep_at > 5:  # the whole process was frozen
                self._excused_at = time.monotonic()
            self._look_for_stall()
            if (cause := self.not_ready()) != said:
                log.info(f"not ready: {cause}" if cause else "ready")
                said = cause

    def _idle_seconds(self) -> float:
        """How long some partition has been neither advanced nor seen to be caught up."""
        assignment = self._assignment
        times = (owner.progressed_at for owner in assignment.owners.values())
        return time.monotonic() - max(min(times, default=assignment.polled_at), self._excused_at)

    def _look_for_stall(self) -> None:
        limit, idle = self._settings.stall_seconds, self._idle_seconds()
        if idle < limit / 2:
            self._stall = None
        elif idle > limit or not self._stall:
            self._stall = "making no progress" if self._services_answer() else None
            if not self._stall:
                log.warning("Kafka or Redis does not answer; waiting for them")
                self._excused_at = time.monotonic()
            elif self._idle_seconds() > limit:
                log.error("no progress for %g s, although Kafka and Redis answer; ending", limit)
                os._exit(STALLED_STATUS)

    def _services_answer(self) -> bool:
        try:
            with connect(self._settings), admin_client(self._settings):
                return True
        except MeterwatchError:
            return False
