"""Says whether a worker is alive and ready, and ends one that is alive but idle."""

import logging
import os
import time

from meterwatch.errors import ServiceError
from meterwatch.settings import Settings
from producers.kafka.client import admin_client
from streams.store.connection import connect
from streams.worker.assignment import Assignment

log = logging.getLogger("meterwatch")

SILENCE_SECONDS = 10
STALLED_STATUS = 3


class Health:
    """Its methods run on other threads, so they answer even if the event loop hangs."""

    def __init__(self, settings: Settings, assignment: Assignment) -> None:
        self._settings, self._assignment = settings, assignment
        self._excused_at = time.monotonic()

    def not_ready(self) -> str | None:
        """Why the worker is not processing and checkpointing all of its partitions, if so."""
        assignment, now = self._assignment, time.monotonic()
        owners = assignment.owners.values()
        if not assignment.settled.is_set():
            return "waiting for Kafka to assign partitions"
        if trouble := next((owner.trouble for owner in owners if owner.trouble), None):
            return trouble
        if not all(owner.partition for owner in owners):
            return "loading state"
        answered_at = max((owner.answered_at for owner in owners), default=assignment.polled_at)
        if now - answered_at > SILENCE_SECONDS + self._settings.linger_seconds:
            return f"no answer from Kafka at {self._settings.brokers}"
        return self.stalled()

    def stalled(self) -> str | None:
        """Set when a partition has long been neither advanced nor seen to be caught up."""
        assignment, limit = self._assignment, self._settings.stall_seconds
        times = (owner.progressed_at for owner in assignment.owners.values())
        progressed_at = max(min(times, default=assignment.polled_at), self._excused_at)
        return f"no progress for {limit:g} s" if time.monotonic() - progressed_at > limit else None

    def watch(self) -> None:
        """Log each change of readiness, and end the process when a restart could help."""
        said: str | None = "waiting for Kafka to assign partitions"
        while True:
            asleep_at = time.monotonic()
            time.sleep(0.5)
            # Neither a frozen process nor an outage of Kafka or Redis is this worker's fault.
            if time.monotonic() - asleep_at > 5 or (self.stalled() and not self._services_answer()):
                self._excused_at = time.monotonic()
            if stalled := self.stalled():
                log.error(
                    "%s although Kafka and Redis answer (%s); ending", stalled, said or "idle"
                )
                os._exit(STALLED_STATUS)
            if (cause := self.not_ready()) != said:
                log.info(f"not ready: {cause}" if cause else "ready")
                said = cause

    def _services_answer(self) -> bool:
        try:
            with connect(self._settings), admin_client(self._settings):
                return True
        except ServiceError:
            return False
