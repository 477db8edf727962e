import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streams.table import Table
from tests.streams.patching import apply_patches

CUTS = [0, 3, 4, 10]
RECORD = np.dtype([("bytes", "u1", 16)])


def test_neighbouring_changed_parts_make_one_patch():
    table = Table(RECORD, CUTS)
    table.allocate(3)
    table.records["bytes"][:3] = np.arange(48).reshape(3, 16)
    table.changed[[0, 2]] = 0b0110, 0b1001
    patches = table.take_patches()
    assert [*zip(patches.row, patches.offset, patches.length, strict=True)] == [
        *((0, 3, 7), (2, 0, 3), (2, 10, 6))
    ]
    assert patches.data.tolist() == [*range(3, 10), *range(32, 35), *range(42, 48)]
    assert len(table.take_patches().data) == 0


@given(st.lists(st.tuples(st.sampled_from("awrp"), st.integers(0, 255), st.integers(0, 3))))
def test_patches_keep_a_copy_equal_through_any_changes(actions):
    table, copy = Table(RECORD, CUTS), np.zeros((1000, 16), np.uint8)
    for action, number, part in [*actions, ("p", 0, 0)]:
        used = table.used()
        if action == "a":
            rows = table.allocate(part + 1)
            assert not table.records["bytes"][rows].any()
            table.records["bytes"][rows, 0], table.changed[rows] = 1, table.changed[rows] | 1
        elif action == "p":
            apply_patches(table, copy)
        elif len(used) and action == "r":
            table.release(used[[number % len(used)]])
        elif len(used):
            row = used[number % len(used)]
            table.records["bytes"][row, CUTS[part] : [*CUTS, 16][part + 1]] = number | 1
            table.changed[row] |= 1 << part
    assert (copy[: len(table.records)] == table.records["bytes"]).all()
