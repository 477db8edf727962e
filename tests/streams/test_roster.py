import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.engine import Fleet
from streams.roster import NO_ROW

NAMES = [f"meter {number}" for number in range(300)]
CHANGES = st.tuples(st.booleans(), st.lists(st.sampled_from(NAMES), max_size=120))


@settings(max_examples=40)
@given(st.lists(CHANGES, max_size=25))
def test_a_roster_agrees_with_a_dict_through_any_additions_and_removals(changes):
    fleet, rows = Fleet(), {}
    for adding, names in changes:
        names = [name for name in dict.fromkeys(names) if (name in rows) != adding]
        if adding:
            rows |= zip(names, fleet.add(names).tolist(), strict=True)
        else:
            fleet.remove(np.array([rows.pop(name) for name in names], np.int64))
        expected = [rows.get(name, NO_ROW) for name in NAMES]
        assert fleet.find([*NAMES, ""]).tolist() == [*expected, NO_ROW]
        assert len(fleet) == len(rows)
    fleet.loaded()
    assert fleet.find(list(rows)).tolist() == list(rows.values())
    assert fleet.ids(np.array(list(rows.values()), np.int64)) == list(rows)


def test_meters_that_come_and_go_never_fill_the_index():
    fleet = Fleet()
    for number in range(1000):
        fleet.remove(fleet.add([f"passing {number}"]))
    assert (len(fleet), fleet.find(["passing 7"]).tolist()) == (0, [NO_ROW])
