"""Creates the topics that are missing. Those that exist are left as they are."""

from kafka.errors import NoError, TopicAlreadyExistsError, for_code

from meterwatch.errors import ServiceError
from meterwatch.settings.kafka import KafkaSettings
from meterwatch.topics import Topics
from producers.kafka.client import admin_client

DAY_MS = 86_400_000
# The rejected topic must hold the largest message that an input topic takes, plus headers.
INPUT_MESSAGE_BYTES = 2**20
REJECTED_MESSAGE_BYTES = 2**21


def ensure_topics(settings: KafkaSettings) -> dict[str, int]:
    """Make sure that every topic exists and has leaders. Return each one's partition count."""
    topics = Topics(settings.prefix)
    days_and_bytes = {
        topics.interval: (settings.retention_days, INPUT_MESSAGE_BYTES),
        topics.power: (settings.power_retention_days, INPUT_MESSAGE_BYTES),
        topics.alerts: (settings.retention_days, INPUT_MESSAGE_BYTES),
        topics.appliances: (settings.output_retention_days, INPUT_MESSAGE_BYTES),
        topics.rejected: (settings.output_retention_days, REJECTED_MESSAGE_BYTES),
    }
    with admin_client(settings) as admin:
        if missing := days_and_bytes.keys() - set(admin.list_topics()):
            replicas = settings.replication or min(3, len(admin.describe_cluster()["brokers"]))
            wanted = {
                name: {
                    "num_partitions": settings.partitions,
                    "replication_factor": replicas,
                    "configs": {
                        "cleanup.policy": "delete",
                        "retention.ms": str(days * DAY_MS),
                        "max.message.bytes": str(largest),
                        "min.insync.replicas": str(2 if replicas >= 3 else 1),
                    },
                }
                for name, (days, largest) in days_and_bytes.items()
                if name in missing
            }
            for topic in admin.create_topics(wanted, raise_errors=False)["topics"]:
                # Workers and feeds that start together race to create the same topics.
                if (error := for_code(topic["error_code"])) not in (
                    NoError,
                    TopicAlreadyExistsError,
                ):
                    cause = topic.get("error_message") or error.__name__
                    raise ServiceError(f"cannot create the topic {topic['name']}: {cause}")
        admin.wait_for_topics(list(days_and_bytes), timeout_ms=60_000)
        described = admin.describe_topics(list(days_and_bytes))
    return {topic["name"]: len(topic["partitions"]) for topic in described}
