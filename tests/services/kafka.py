"""One Apache Kafka node in KRaft mode, run from the jars on Maven Central."""

import hashlib
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.services.server import Server, Unavailable, free_port, program

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "meterwatch"
USER, PASSWORD = "meterwatch", "kafka-test-password"
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


def jars():
    folder = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if not folder.is_dir():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            command = [program("mvn"), "-q", "-B", "-f", POM, "dependency:copy-dependencies"]
            command.append(f"-DoutputDirectory={scratch}/jars")
            if subprocess.run(command, capture_output=True, check=False).returncode:
                raise Unavailable("Maven could not fetch Kafka from Maven Central")
            with suppress(OSError):  # another process was first
                Path(scratch, "jars").rename(folder)
    return folder


class Kafka(Server):
    """`brokers` is plain. With certificates, `sasl_brokers` takes SASL (PLAIN or SCRAM) over TLS,
    and `tls_brokers` takes TLS with a client certificate."""

    def __init__(self, folder, port=None, certificates=None):
        super().__init__(folder, port)
        self.brokers = f"127.0.0.1:{self.port}"
        self.certificates = certificates
        self.user, self.password = USER, PASSWORD
        self.sasl_brokers = f"127.0.0.1:{free_port()}"
        self.tls_brokers = f"127.0.0.1:{free_port()}"
        self._controller = f"127.0.0.1:{free_port()}"
        self._java = [program("java"), *QUICK_JVM, "-Xmx1g", "-cp", f"{jars()}/*"]

    def properties(self):
        listeners = f"PLAINTEXT://{self.brokers},CONTROLLER://{self._controller}"
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self._controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": listeners,
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            # A killed node may register again once its earlier session has ended.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
        }
        if self.certificates:
            keystore = self.folder / "keystore.pem"
            keystore.write_text(
                self.certificates.key.read_text() + self.certificates.certificate.read_text()
            )
            login = "org.apache.kafka.common.security.{}LoginModule required {};".format
            jaas = "listener.name.sasl_ssl.{}.sasl.jaas.config".format
            properties |= {
                "listeners": f"{listeners},SASL_SSL://{self.sasl_brokers},SSL://{self.tls_brokers}",
                "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,"
                "SASL_SSL:SASL_SSL,SSL:SSL",
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": keystore,
                "ssl.truststore.type": "PEM",
                "ssl.truststore.location": self.certificates.authority,
                "listener.name.ssl.ssl.client.auth": "required",
                "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
                jaas("plain"): login("plain.Plain", f'user_{USER}="{PASSWORD}"'),
                jaas("scram-sha-256"): login("scram.Scram", ""),
                jaas("scram-sha-512"): login("scram.Scram", ""),
            }
        return properties

    def command(self):
        lines = (f"{name}={value}\n" for name, value in self.properties().items())
        (self.folder / "server.properties").write_text("".join(lines))
        if not (self.folder / "data" / "meta.properties").exists():
            command = [*self._java, "kafka.tools.StorageTool", "format", "-c", "server.properties"]
            command += ["-t", "bWV0ZXJ3YXRjaC1zdGFjaw"]
            for bits in (256, 512) if self.certificates else ():
                command += ["--add-scram", f"SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]"]
            subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        self._logged = self.log.stat().st_size
        return [*self._java, "kafka.Kafka", "server.properties"]

    def ready(self):
        return b"Kafka Server started" in self.log.read_bytes()[self._logged :]
