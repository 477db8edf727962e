"""How the network's scores accumulate into a theft episode."""

import math

import numpy as np
from numpy.typing import NDArray

from detectors.codes import LEVELS_PER_LOG
from detectors.days import NIGHT, YEAR, Record, Summaries, metered_between
from detectors.episodes import EXPIRED, RECOVERED, RETRACTED, THEFT, begin, close
from detectors.theft.tensor import DAYS, FEWEST_USUAL_DAYS, HALF, HIDDEN, LOGIT, ONSET, day_at
from meterwatch.compiled import lean_kernel

# A meter is scored on every third day, staggered by its id.
STRIDE = 3
# A smoothed logit below this closes an episode. Opening takes weeks above 0, so none flaps.
CLEARED = -1.5
FLOOR = -4.0
# An episode ends before its baseline leaves the year of summaries.
_LONGEST = YEAR - DAYS - 7

# What the network last said of a meter, whether or not an episode is open.
SUSPICION = np.dtype(
    [
        ("day", "<i4"),  # the last day of the tensor; 0 if the meter was never scored
        ("onset_day", "<i4"),
        ("evidence", "<f4"),
        ("logit", "<f4"),  # smoothed
        ("probability", "<f4"),
        ("hidden_wh", "<f4"),  # a day
    ],
    align=True,
)


@lean_kernel
def accumulate(evidence: float, smoothed: float, logit: float) -> tuple[float, float]:
    """The evidence and the smoothed logit after one more score.

    Evidence is a leaky CUSUM: a blatant theft opens an episode in days and a subtle one in weeks,
    while one odd week opens nothing.
    """
    evidence = max(0.9 * evidence + 0.25 * (logit - 1), 0)
    smoothed = 0.4 * max(smoothed, FLOOR) + 0.6 * logit
    return evidence if smoothed >= CLEARED else 0.0, smoothed


@lean_kernel
def weigh(
    suspicion: Record,
    outputs: NDArray[np.float32],
    day: int,
    pivot: int,
    usual_wh: float,
    rules: Record,
) -> None:
    """Take in the network's outputs: OUTPUTS. A second score of one day adds no evidence."""
    logit = float(outputs[LOGIT])
    if day == suspicion.day:
        suspicion.logit = logit
    else:
        earlier = suspicion.logit if suspicion.day else FLOOR
        suspicion.evidence, suspicion.logit = accumulate(suspicion.evidence, earlier, logit)
    odds = rules.theft_slope * suspicion.logit + rules.theft_intercept
    suspicion.probability = 1 / (1 + math.exp(-odds))
    suspicion.hidden_wh = max(outputs[HIDDEN], 0) * usual_wh
    likeliest = DAYS - 1
    for position in range(DAYS):
        if outputs[ONSET + position] > outputs[ONSET + likeliest]:
            likeliest = position
    suspicion.day, suspicion.onset_day = day, day_at(likeliest, day, pivot)


@lean_kernel
def judge_theft(
    episode: Record,
    suspicion: Record,
    threshold: float,
    revised: bool,
    baseline_day: int,
    tensor: NDArray[np.uint8],
    summaries: Summaries,
    midnight: NDArray[np.int64],
    log: Record,
) -> None:
    """`revised` says that a late reading, not a new day, led to the score."""
    if not episode.since:
        first = suspicion.onset_day
        # What a meter has done from its first days is its usual. Only its peers can question that.
        if suspicion.evidence <= max(threshold, 0) or first < baseline_day + FEWEST_USUAL_DAYS:
            return
        begin(episode, midnight[first], first, first - 1)
    elif suspicion.logit < CLEARED or suspicion.day - episode.first_day > _LONGEST:
        cleared = RETRACTED if revised else RECOVERED
        close(episode, THEFT, cleared if suspicion.logit < CLEARED else EXPIRED, summaries, log)
        suspicion.evidence = 0
        return
    episode.score = suspicion.probability
    if suspicion.logit > 0 or episode.last_day < episode.first_day:
        _, days = metered_between(summaries, episode.last_day + 1, suspicion.day)
        episode.wh += suspicion.hidden_wh * days
        episode.last_day = suspicion.day
        episode.detail = _base_load_ratio(tensor, suspicion.day - episode.first_day + 1)


@lean_kernel
def _base_load_ratio(tensor: NDArray[np.uint8], days: int) -> float:
    """The base load of the last `days` over its usual; -1 for a meter with only daily totals."""
    total = count = 0
    for position in range(DAYS - min(days, HALF), DAYS):
        value = np.int64(tensor[NIGHT * DAYS + position])
        if value:
            total, count = total + int(value) - 128, count + 1
    return math.exp(total / count / LEVELS_PER_LOG) if count else -1.0
