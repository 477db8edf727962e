"""The engine's arrays as the messages that it publishes."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.nilm.fridge import OPENED, UPDATED, never_rests
from detectors.nilm.grid import HOUR, SLOT_SECONDS, kwh
from meterwatch.messages import Alert, Reason, Status
from meterwatch.power_messages import APPLIANCES, ApplianceUse, ApplianceWindow
from streams.engine.wording import identifier

DETECTOR = "nilm"
_ENDINGS: dict[Reason | None, str] = {
    "recovered": " It cycles again.",
    "reset": " The meter's history was started again.",
    "expired": " It is no longer followed.",
}


def _time(slot: int) -> datetime:
    return datetime.fromtimestamp(int(slot) * SLOT_SECONDS, UTC)


def appliance_window(
    meter_id: str, first_slot: int, totals: NDArray[np.float64], hop: int, version: str
) -> ApplianceWindow:
    """totals: (appliances, MAINS) x (WATT_SLOTS, RUNS, SLOTS)."""
    *uses, (mains, _, known) = totals.tolist()
    start = _time(first_slot)
    return ApplianceWindow(
        identifier(meter_id, first_slot, hop),
        meter_id,
        start,
        start + timedelta(seconds=hop * SLOT_SECONDS),
        int(known) * SLOT_SECONDS,
        kwh(mains),
        {
            name: ApplianceUse(kwh(energy), int(runs), int(on) * SLOT_SECONDS)
            for name, (energy, runs, on) in zip(APPLIANCES, uses, strict=True)
        },
        version,
    )


def fridge_alert(
    meter_id: str, watch: Any, step: int, reason: Reason | None, detected_s: int, version: str
) -> Alert:
    """`reason` is given where the step closes the episode."""
    status: Status = "opened" if step == OPENED else "updated" if step == UPDATED else "closed"
    watched, watts, period = (float(watch[name]) for name in ("watched", "watts", "period"))
    running = never_rests(watch)
    hours = watched / HOUR
    span = f"{hours:.0f} hours" if hours < 48 else f"{hours / 24:.0f} days"
    state = "seems to have run without a rest" if running else "has not cycled"
    usual = f"It usually draws {watts:.0f} W every {period * SLOT_SECONDS / 60:.0f} minutes."
    ending = _ENDINGS.get(reason, "")
    detected_at = datetime.fromtimestamp(detected_s, UTC)
    until = _time(watch["resumed"]) if reason == "recovered" else detected_at
    episode = identifier(meter_id, "appliance_fault", int(watch["since"]), int(watch["opened"]))
    return Alert(
        id=identifier(episode, status, int(watch["reported"])),
        episode=episode,
        meter_id=meter_id,
        kind="appliance_fault",
        status=status,
        since=_time(watch["since"]),
        detected_at=detected_at,
        score=round(watched / (watched + period), 3),
        expected_kwh=round(kwh(watched * watts * min(float(watch["on_slots"]) / period, 1)), 2),
        # The network sees switches, so it cannot count a compressor that never stops.
        metered_kwh=round(kwh(watched * watts if running else float(watch["metered"])), 2),
        detector=DETECTOR,
        model_version=version,
        summary=f"Suspected fault: the fridge {state} for {span}. {usual}{ending}",
        until=until if reason else None,
        reason=reason,
    )
