"""Users have stored these layouts. A change to one needs a new format number and a migration."""

import hashlib

from detectors import runtime
from detectors.codes import LEVEL_OF_CODE
from detectors.faults import tensor as fault_tensor
from detectors.theft import tensor as theft_tensor
from streams.engine import state
from streams.power import homes


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def test_a_meters_records_keep_their_layout():
    layout = digest(state.METER.descr, state.RING.descr, LEVEL_OF_CODE[::64].tolist())
    assert (state.FORMAT, layout) == (1, "456f5e101cb9b130")


def test_a_homes_power_record_keeps_its_layout():
    assert (homes.FORMAT, digest(homes.home_record(300).descr)) == (1, "1f97d2620685f106")


def test_the_networks_inputs_keep_their_width():
    assert (runtime.FORMAT, fault_tensor.WIDTH, theft_tensor.WIDTH) == (1, 604, 1288)
