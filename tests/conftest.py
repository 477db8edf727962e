import os
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings

from tests.services.certificates import issue
from tests.services.kafka import Kafka
from tests.services.redis import Redis
from tests.services.server import Unavailable

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real meter data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real meter data is not in ../shared")
    return folder


@contextmanager
def skipping_if_unavailable():
    try:
        yield
    except Unavailable as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    with skipping_if_unavailable():
        return issue(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, certificates):
    """One broker for the whole session. Tests keep apart by `prefix`."""
    with (
        skipping_if_unavailable(),
        Kafka(tmp_path_factory.mktemp("kafka"), certificates=certificates) as server,
    ):
        yield server


@pytest.fixture
def serve():
    """Starts a server, which runs to the end of the test: `serve(Prometheus(tmp_path, ...))`."""
    with ExitStack() as running:

        def start(server):
            with skipping_if_unavailable():
                return running.enter_context(server)

        yield start


@pytest.fixture
def redis(serve, tmp_path):
    """An empty Redis for this test alone."""
    return serve(Redis(tmp_path / "redis"))


@pytest.fixture
def prefix():
    return f"test{uuid4().hex[:8]}"


@pytest.fixture
def pipeline(tmp_path, kafka, redis, prefix):
    """Topics of this test's own, with workers and commands that are set up for them."""
    from tests.services.pipeline import Pipeline

    with closing(Pipeline(tmp_path, kafka, redis, prefix)) as made:
        yield made
