from hypothesis import given
from hypothesis import strategies as st
from kafka.partitioner.default import murmur2

from streams.routing import home_partitions


@given(st.lists(st.binary(max_size=40)), st.integers(1, 1000))
def test_a_keys_home_is_where_kafka_python_sends_it(keys, partitions):
    expected = [(murmur2(key) & 0x7FFFFFFF) % partitions for key in keys]
    assert home_partitions(keys, partitions).tolist() == expected
