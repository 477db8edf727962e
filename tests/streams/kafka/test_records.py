import pytest
from hypothesis import given
from hypothesis import strategies as st

from meterwatch.errors import ServiceError
from streams.kafka.records import OFFSET, SLICE_BYTES, TIMESTAMP, Fetched
from tests.streams.kafka.batches import NOW_MS, batch, marker

MESSAGES = st.tuples(
    st.none() | st.binary(max_size=200), st.none() | st.binary(max_size=200), st.integers(0, 2**45)
)


def offsets_and_values(fetched):
    return [
        pair
        for part in fetched.slices()
        for pair in zip(part.fields[OFFSET].tolist(), part.values, strict=True)
    ]


@given(
    st.lists(st.tuples(st.lists(MESSAGES, min_size=1, max_size=5), st.integers(0, 4))), st.data()
)
def test_any_batches_in_any_codec_are_read_back_from_any_offset(batches, data):
    sent, fetch = [], b""
    for messages, codec in batches:
        fetch += batch(len(sent), messages, codec)
        sent += messages
    start = data.draw(st.integers(0, len(sent)))
    fetched = Fetched(fetch, start)
    [part] = fetched.slices()
    stamps = part.fields[TIMESTAMP].tolist()
    assert [(*part.original(at), stamp) for at, stamp in enumerate(stamps)] == sent[start:]
    assert part.fields[OFFSET].tolist() == list(range(start, len(sent)))
    assert part.values == [(value or b"").replace(b"\0", b"\1") for _, value, _ in sent[start:]]
    assert part.end == fetched.end == len(sent)


def test_aborted_transactions_and_markers_are_passed_over():
    fetch = [
        batch(0, [b"aborted"], producer=7),
        batch(1, [b"other"], producer=8),
        batch(2, [b"plain"]),
        marker(3, 8, commit=True),
        batch(4, [b"aborted too"], producer=7),
        marker(5, 7, commit=False),
        batch(6, [b"second try"], producer=7),
        marker(7, 7, commit=True),
        batch(8, [b"aborted again"], producer=7),
        marker(9, 7, commit=False),
    ]
    fetched = Fetched(b"".join(fetch), 0, [(7, 8), (7, 0)])
    assert offsets_and_values(fetched) == [(1, b"other"), (2, b"plain"), (6, b"second try")]
    assert fetched.end == 10
    # The broker also names a transaction that began before the fetch did.
    assert offsets_and_values(Fetched(b"".join(fetch[4:8]), 4, [(7, 0)])) == [(6, b"second try")]


def test_a_compacted_batch_ends_where_it_always_did():
    fetched = Fetched(batch(10, [b"a", b"b"], steps=[1, 4], last_step=8), 5)
    assert (offsets_and_values(fetched), fetched.end) == ([(11, b"a"), (14, b"b")], 19)


def test_the_brokers_own_timestamp_covers_the_whole_batch():
    fetch = batch(0, [(b"k", b"a", 5), (b"k", b"b", NOW_MS)], flags=8)
    [part] = Fetched(fetch, 0).slices()
    assert part.fields[TIMESTAMP].tolist() == [NOW_MS, NOW_MS]


@pytest.mark.parametrize("missing", [1, 30, 70])
def test_a_batch_that_is_cut_short_waits_for_the_next_fetch(missing):
    fetched = Fetched((batch(0, [b"a"]) + batch(1, [b"b"]))[:-missing], 0)
    assert (offsets_and_values(fetched), fetched.end) == ([(0, b"a")], 1)


def test_a_changed_byte_is_reported():
    with pytest.raises(ServiceError, match="offset 3 is corrupt"):
        Fetched(batch(3, [b"0.25"]).replace(b"0.25", b"0.75"), 3)


def test_a_fetch_that_swells_is_unpacked_a_slice_at_a_time():
    value = b"0" * (SLICE_BYTES // 5)
    fetch = b"".join(batch(2 * at, [value, value], codec=4) for at in range(10))
    assert [(len(part.values), part.end) for part in Fetched(fetch, 0).slices()] == [
        *((6, 6), (6, 12), (6, 18), (2, 20))
    ]
