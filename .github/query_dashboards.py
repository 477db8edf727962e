"""Fails unless, within two minutes, Grafana shows alerts and has data for every panel."""

import json
import sys
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

DEADLINE_SECONDS = 120
MUST_BE_ABOVE_ZERO = ("Open episodes by kind", "Alerts published", "Throughput")


def call(url, body=None):
    data = json.dumps(body).encode() if body else None
    with urlopen(Request(url, data, {"Content-Type": "application/json"}), timeout=30) as answer:
        return json.load(answer)


def values(grafana, target):
    """Grafana's server fills in $__range and $__rate_interval; its page fills in the variables."""
    query = target | {
        "expr": target["expr"].replace("$job", "meterwatch"),
        "datasource": {"type": "prometheus", "uid": "prometheus"},
        "intervalMs": 5000,
        "maxDataPoints": 500,
    }
    answer = call(f"{grafana}/api/ds/query", {"from": "now-10m", "to": "now", "queries": [query]})
    frames = answer["results"][target["refId"]].get("frames", [])
    columns = [column for frame in frames for column in frame["data"]["values"][1:]]
    return [value for column in columns for value in column if value is not None]


def problems(grafana):
    for name in ("fleet", "pipeline"):
        for panel in call(f"{grafana}/api/dashboards/uid/meterwatch-{name}")["dashboard"]["panels"]:
            for target in panel["targets"]:
                found = values(grafana, target)
                if not found or (panel["title"] in MUST_BE_ABOVE_ZERO and not any(found)):
                    yield f"{name}: {panel['title']}: no data for {target['legendFormat']}"


def main(grafana):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while True:
        try:
            found = list(problems(grafana))
        except HTTPError as error:
            found = [f"{error.url}: {error.code} {error.read().decode()}"]
        if not found:
            return print("Every panel of both dashboards has data.")
        if time.monotonic() > deadline:
            sys.exit("\n".join(found))
        time.sleep(5)


if __name__ == "__main__":
    main(sys.argv[1])
