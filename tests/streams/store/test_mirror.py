import numpy as np
import pytest

from meterwatch.errors import ServiceError, SettingsError
from meterwatch.readings import Readings
from meterwatch.settings import Settings
from producers.simulator import Simulation
from streams.engine import Engine, Fleet
from streams.intervals import interval_layout
from streams.store.live import live_fleets, live_settings
from streams.store.mirror import Incomplete, Mirror, Superseded

SETTINGS = Settings(timezone="Europe/London")
LAYOUT = interval_layout(SETTINGS) | {"partition count": "1"}
HOMES = Simulation(meters=100, days=40)


@pytest.fixture
def mirror(redis):
    return lambda **layout: Mirror(redis.client, "meter", "interval", 0, LAYOUT | layout)


@pytest.fixture
def stored(mirror):
    """A fleet with three days of readings, and the mirror that checkpointed it at offset 3."""
    fleet, owner = Fleet(), mirror()
    assert owner.claim(fleet) is None
    feed(fleet, range(3))
    owner.write(owner.prepare(fleet, 3))
    return fleet, owner


def feed(fleet, days, meters=None):
    Engine(SETTINGS).process(fleet, Readings.from_frame(HOMES.frame(meters, days)), 2**60, 0)


def content(fleet):
    return {name: table.records.tobytes().rstrip(b"\0") for name, table in fleet.tables.items()}


def read(mirror):
    fleet = Fleet()
    return mirror.read(fleet), content(fleet)


def test_a_checkpoint_holds_every_byte_and_writes_only_what_changed(mirror, stored):
    fleet, owner = stored
    feed(fleet, range(3, 39))
    owner.write(owner.prepare(fleet, 39))
    feed(fleet, range(39, 40), meters=range(2))
    checkpoint = owner.prepare(fleet, 40)
    owner.write(checkpoint)
    assert 0 < checkpoint.size < 2 * 1000
    assert read(mirror()) == (40, content(fleet))


def test_a_takeover_fences_the_earlier_owner(mirror, stored):
    fleet, owner = stored
    before = content(fleet)
    assert mirror().claim(Fleet()) == 3
    feed(fleet, range(3, 4))
    with pytest.raises(Superseded):
        owner.write(owner.prepare(fleet, 4))
    assert read(mirror()) == (3, before)


def test_a_checkpoint_whose_answer_was_lost_can_be_written_again(mirror, stored):
    fleet, owner = stored
    feed(fleet, range(3, 4))
    checkpoint, token = owner.prepare(fleet, 4), owner._token
    owner.write(checkpoint)
    owner._token = token
    owner.write(checkpoint)
    assert read(mirror()) == (4, content(fleet))


def test_an_older_snapshot_of_the_same_owner_takes_no_patches(mirror, stored, redis):
    fleet, owner = stored
    redis.client.save()
    feed(fleet, range(3, 4))
    owner.write(owner.prepare(fleet, 4))
    redis.kill()
    redis.start()
    with pytest.raises(Superseded):
        owner.write(owner.prepare(fleet, 4))
    owner.replace(fleet, 4)
    assert read(mirror()) == (4, content(fleet))


def test_an_evicted_page_is_noticed_by_the_owner_and_by_a_reader(mirror, stored, redis):
    fleet, owner = stored
    assert redis.client.delete("meter:interval:0:rings:1") == 1
    with pytest.raises(Superseded):
        owner.write(owner.prepare(fleet, 3))
    with pytest.raises(Incomplete):
        read(mirror())


def test_a_removed_meter_leaves_no_byte_behind(mirror, stored):
    fleet, owner = stored
    fleet.remove(np.arange(100))
    owner.write(owner.prepare(fleet, 3))
    assert read(mirror()) == (3, {"meters": b"", "rings": b""})


def test_a_meter_takes_under_10_kb_in_redis(mirror, redis):
    fleet, owner = Fleet(), mirror()
    owner.claim(fleet)
    fleet.add([f"m{number}" for number in range(5000)])
    owner.write(owner.prepare(fleet, 1))
    used = sum(redis.client.memory_usage(key) for key in redis.client.scan_iter())
    assert used / 5000 < 10_000


@pytest.mark.parametrize(
    ("fact", "remedy"),
    [
        ("time zone", "has time zone Europe/London, not other; pass --timezone Europe/London"),
        ("partition count", "under a new --prefix"),
        ("format", "run the release of meterwatch that wrote it"),
        ("store format", "run the release of meterwatch that wrote it"),
    ],
)
def test_state_that_cannot_follow_a_change_is_refused_and_left_alone(mirror, stored, fact, remedy):
    fleet, owner = stored
    with pytest.raises(SettingsError, match=remedy):
        mirror(**{fact: "other"}).claim(Fleet())
    owner.write(owner.prepare(fleet, 4))


def test_the_live_fleet_is_read_without_fencing_its_owner(stored, redis):
    fleet, owner = stored
    settings = live_settings(Settings(redis=redis.url))
    assert settings.timezone == "Europe/London"
    [live] = live_fleets(settings)
    assert content(live) == content(fleet)
    assert live.find(["sim-00007", "nobody"]).tolist() == [7, -1]
    owner.write(owner.prepare(fleet, 4))


def test_reading_a_fleet_that_is_not_there_says_so(redis):
    with pytest.raises(ServiceError, match="no meters under the prefix 'meter'"):
        list(live_fleets(Settings(redis=redis.url)))
