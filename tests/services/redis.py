"""A Redis server."""

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.services.server import Server, program

PASSWORD = "redis-test-password"


class Redis(Server):
    """With certificates it takes TLS alone, and needs a password. `options` go to the server."""

    def __init__(self, folder, port=None, certificates=None, options=("--save", "")):
        super().__init__(folder, port)
        self.certificates, self.options = certificates, options
        self.password = PASSWORD if certificates else None
        self.url = f"redis://127.0.0.1:{self.port}"
        if certificates:
            query = f"ssl_ca_certs={certificates.authority}"
            self.url = f"rediss://:{PASSWORD}@127.0.0.1:{self.port}?{query}"
        self.client = redis.Redis.from_url(self.url, retry=Retry(NoBackoff(), 1))

    def command(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", *self.options]
        if not self.certificates:
            return [*command, "--port", self.port]
        command += ["--port", 0, "--tls-port", self.port, "--requirepass", PASSWORD]
        command += ["--tls-cert-file", self.certificates.certificate]
        return [*command, "--tls-key-file", self.certificates.key, "--tls-auth-clients", "no"]

    def ready(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False
