"""JSON Schema and AsyncAPI documents, made from the types that the worker itself uses."""

from importlib.metadata import version
from typing import Any

import msgspec

from meterwatch.messages import Alert, IntervalReading
from meterwatch.power_messages import ApplianceWindow, PowerReading
from meterwatch.topics import Topics

# By the attribute of `Topics` that names each one's topic.
MESSAGES: dict[str, type] = {
    "interval": IntervalReading,
    "power": PowerReading,
    "alerts": Alert,
    "appliances": ApplianceWindow,
}
INPUTS = ("interval", "power")

HEADERS = {
    "alerts": {
        "ce_specversion": "CloudEvents, in binary mode: 1.0.",
        "ce_id": "The alert's `id`.",
        "ce_source": "/meterwatch/PREFIX",
        "ce_type": "meterwatch.alert.KIND.STATUS",
        "ce_subject": "The alert's `meter_id`.",
        "ce_time": "The alert's `detected_at`.",
        "content-type": "application/json",
    },
    "rejected": {
        "reason": "One word for the cause, as in the metric of rejected messages.",
        "detail": "The cause, for a person.",
        "source_topic": "Where the message was.",
        "source_partition": "Its partition there.",
        "source_offset": "Its offset there.",
        "positions": "If only part of a list was refused: those places, as a JSON array.",
        "truncated": "Present if the key or value was past its limit, and was cut.",
    },
}


def json_schema(name: str) -> dict[str, Any]:
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return draft | msgspec.json.schema(MESSAGES[name])


def asyncapi() -> dict[str, Any]:
    payloads, schemas = msgspec.json.schema_components(
        MESSAGES.values(), ref_template="#/components/schemas/{name}"
    )
    key = {"kafka": {"key": {"type": "string", "description": "The `meter_id`."}}}
    messages: dict[str, dict[str, Any]] = {
        name: {"payload": payload, "bindings": key}
        for name, payload in zip(MESSAGES, payloads, strict=True)
    }
    messages["rejected"] = {
        "description": "The original key and value of a late or unusable message.",
        "contentType": "application/octet-stream",
    }
    for name, headers in HEADERS.items():
        described = {key: {"type": "string", "description": text} for key, text in headers.items()}
        messages[name]["headers"] = {"type": "object", "properties": described}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "meterwatch worker", "version": version("meterwatch")},
        "defaultContentType": "application/json",
        "channels": {
            name: {
                "address": getattr(Topics("{prefix}"), name),
                "parameters": {"prefix": {"default": "meter"}},
                "messages": {name: message},
            }
            for name, message in messages.items()
        },
        "operations": {
            name: {
                "action": "receive" if name in INPUTS else "send",
                "channel": {"$ref": f"#/channels/{name}"},
            }
            for name in messages
        },
        "components": {"schemas": schemas},
    }
