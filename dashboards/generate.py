"""`python -m dashboards.generate` rewrites the generated files of a checkout."""

import json
from pathlib import Path

from dashboards.contracts import MESSAGES, asyncapi, json_schema
from dashboards.grafana.build import dashboard_json
from dashboards.grafana.panels import DASHBOARDS

ROOT = Path(__file__).parents[1]


def generated() -> dict[Path, str]:
    documents = {f"{name}.schema.json": json_schema(name) for name in MESSAGES}
    documents["asyncapi.json"] = asyncapi()
    return {
        ROOT / "docs" / "schemas" / name: json.dumps(document, indent=2) + "\n"
        for name, document in documents.items()
    } | {
        ROOT / "dashboards" / "grafana" / "json" / f"{name}.json": dashboard_json(name, panels)
        for name, panels in DASHBOARDS.items()
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
        print(path.relative_to(ROOT))
