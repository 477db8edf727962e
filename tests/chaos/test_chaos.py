from tests.chaos.scenario import run
from tests.conftest import skipping_if_unavailable

PLAN = [
    *(("crash_at", step) for step in ("sent", "published", "checkpointed")),
    ("freeze",),
    ("restart_kafka",),
    ("restart_redis",),
    ("restore_older_redis",),
    ("empty_redis",),
    ("kill",),
    ("with_no_worker_left", "older"),
    ("leave",),
    ("with_no_worker_left", "empty"),
]


def test_outputs_equal_those_of_scan_after_every_kind_of_failure(tmp_path):
    with skipping_if_unavailable():
        run(tmp_path, PLAN, seed=1, days_a_second=5, session_seconds=2)
