"""The checked-in files that are made from others. Running this rewrites them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from support import ENSEMBLE_CHART, OPERATOR_CHART, ROOT, load, run

UPDATE = "tests/packaging/run --update"

MANIFESTS_HEAD = f"""\
# The operator without Helm. Set the image, in both places, to one that your cluster can pull. Then:
#
#   kubectl apply -f crds -f deploy/operator.yaml
#
# Made from charts/zabra-operator by `{UPDATE}`.
apiVersion: v1
kind: Namespace
metadata:
  name: zabra-system
"""


def manifests() -> str:
    text = run("helm", "template", "zabra", OPERATOR_CHART, "--namespace=zabra-system", "--set=installCrd=false")
    # Versions of Helm differ in these lines.
    lines = [line for line in text.splitlines() if line and not line.startswith("# Source:")]
    return MANIFESTS_HEAD + "\n".join(lines) + "\n"


def json_schema(openapi: Any) -> Any:
    """Refuses unknown fields, which the API server may drop in silence. CEL rules are left to it."""
    left_out = ("description", "default", "format", "nullable", "x-kubernetes-")
    schema = {key: value for key, value in openapi.items() if not key.startswith(left_out)}
    for key in {"items", "additionalProperties"} & schema.keys():
        schema[key] = json_schema(schema[key])
    if "properties" in schema:
        schema["properties"] = {name: json_schema(field) for name, field in schema["properties"].items()}
        schema["additionalProperties"] = False
    if openapi.get("nullable"):
        schema["type"] = [schema["type"], "null"]
    return schema


def ensemble_schema() -> str:
    [version] = load(ROOT / "crds/zookeeperensembles.yaml")["spec"]["versions"]
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": f"Made from the CRD by `{UPDATE}`.",
        "type": "object",
        "additionalProperties": False,
        "required": ["spec"],
        "properties": {
            "spec": json_schema(version["schema"]["openAPIV3Schema"]["properties"]["spec"]),
            "annotations": {"type": "object", "additionalProperties": {"type": "string"}},
            "global": {"type": "object", "description": "Helm passes it to every subchart."},
            "enabled": {"type": "boolean", "description": "For the condition of a chart that depends on this one."},
        },
    }
    return json.dumps(schema, indent=2) + "\n"


FILES: dict[Path, Callable[[], str]] = {
    ROOT / "deploy/operator.yaml": manifests,
    ENSEMBLE_CHART / "values.schema.json": ensemble_schema,
}

if __name__ == "__main__":
    for path, content in FILES.items():
        path.write_text(content())
