"""From the outcome of each reading back to the messages that held them."""

import numpy as np
from numpy.typing import NDArray

from meterwatch.limits import FIRST_YEAR, LAST_YEAR, LATE_DAYS, MAX_ID_BYTES
from meterwatch.readings import Outcome
from streams.stream import Refusal

_EXPLANATIONS = {
    Outcome.LATE: f"more than {LATE_DAYS} days behind the meter's newest reading",
    Outcome.BAD_METER_ID: f"meter_id is longer than {MAX_ID_BYTES} bytes",
    Outcome.OUT_OF_RANGE: f"start is not between {FIRST_YEAR} and {LAST_YEAR}",
    Outcome.FUTURE: "start is more than a day after the message's Kafka timestamp",
    Outcome.OFF_GRID: "start does not fit an interval of that length",
    Outcome.NEGATIVE: "the energy is negative",
    Outcome.IMPLAUSIBLE: "the mean power is above max_kw",
    Outcome.FAR_AHEAD: "a lone reading far ahead of the meter's others",
    Outcome.TOO_MANY_METERS: "the partition already holds max_meters meters",
}


def refusals_of(meter: NDArray[np.int32], outcomes: NDArray[np.uint8]) -> list[tuple[int, Refusal]]:
    """For each message with a late or rejected reading, the cause of the first.

    meter: the index of each reading's message, ascending.
    """
    rows = np.flatnonzero(outcomes >= Outcome.LATE)
    messages, firsts = np.unique(meter[rows], return_index=True)
    begins, ends = np.searchsorted(meter, messages), np.searchsorted(meter, messages, "right")
    lasts = np.append(firsts[1:], len(rows))
    refusals = []
    for message, first, last, begin, end in np.stack(
        [messages, firsts, lasts, begins, ends], 1
    ).tolist():
        outcome = Outcome(outcomes[rows[first]])
        positions = (rows[first:last] - begin).tolist() if last - first < end - begin else ()
        refusal = Refusal(outcome.name.lower(), _EXPLANATIONS.get(outcome, ""), positions)
        refusals.append((message, refusal))
    return refusals
