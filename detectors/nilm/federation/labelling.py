"""Self-labelling: the generator proposes traces, and the auxiliary classifier vouches for them."""

import numpy as np
import torch

from detectors.nilm.folders import in_torch
from detectors.nilm.gan import JUDGED_STEPS, Networks
from detectors.nilm.grid import DECODED, WINDOW
from detectors.nilm.homes import Home

SURE = 0.6
_SPAN = 2 * JUDGED_STEPS


def self_labelled(home: Home, networks: Networks) -> Home:
    """Fill the labels that the home lacks, but for spans that the classifier doubts."""
    lacking = np.isnan(home.labels) & ~np.isnan(home.mains)
    if not lacking.any():
        return home
    watts = in_torch(networks.generator).series(home.mains, DECODED // 2)
    spans = np.pad(watts, ((0, 0), (0, -watts.shape[1] % _SPAN))).reshape(len(watts), -1, _SPAN)
    for kind, own in enumerate(spans):
        running = np.flatnonzero((own > 0).any(1))
        if len(running):
            kw = torch.from_numpy(np.nan_to_num(own[running, ::2]) / 1000)
            with torch.inference_mode():
                chances = networks.discriminator(kw)[1].softmax(1)[:, kind].numpy()
            own[running[chances < SURE]] = np.nan
    proposed = spans.reshape(len(watts), -1)[:, : watts.shape[1]]
    return Home(home.name, home.mains, np.where(lacking, proposed, home.labels))


def withheld(home: Home, share: float) -> Home:
    """The home without that share of its labels, taken evenly in blocks of a window."""
    block = np.cumsum(~np.isnan(home.mains)) // WINDOW
    hidden = np.floor((block + 1) * share) > np.floor(block * share)
    return Home(home.name, home.mains, np.where(hidden, np.float32("nan"), home.labels))
