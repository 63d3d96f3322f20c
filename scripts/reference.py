"""Prints the field reference or the editors' JSON schema, from the CRD: reference.py fields|schema CRD"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]

# Kubernetes' own types, whose insides it documents itself.
KUBERNETES_TYPES = {
    "affinity": "Affinity",
    "conditions": "list of Condition",
    "imagePullSecrets": "list of LocalObjectReference",
    "resources": "ResourceRequirements",
    "tolerations": "list of Toleration",
}

INTRODUCTION = """# Field reference

<!-- `make generate` writes this page from the types in crds/. -->

Every field of a `BudgetCampaign` (`thinkcap.dev/v1alpha1`). On a cluster, `kubectl explain budgetcampaign.spec` gives
the same text. Accuracies, gains and rates are fractions.

For completion and checks in an editor, start a manifest with the path of
[budgetcampaign.schema.json](budgetcampaign.schema.json):

```yaml
# yaml-language-server: $schema=../docs/budgetcampaign.schema.json
```
"""


def element(schema: Schema) -> Schema:
    return schema.get("items", schema)


def kind(schema: Schema) -> str:
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"] if value is not None)
    if "items" in schema:
        most = f" (at most {schema['maxItems']})" if "maxItems" in schema else ""
        return f"list{most} of {kind(schema['items'])}"
    if "additionalProperties" in schema:
        return f"map of {kind(schema['additionalProperties'])}"
    if schema.get("maximum", 2**31) < 2**31:
        least = f"above {schema['minimum']:g}, up" if schema.get("exclusiveMinimum") else f"{schema['minimum']:g}"
        return f"{schema['type']}, {least} to {schema['maximum']:,.0f}"
    return schema["type"]


def tables(path: str, schema: Schema) -> Iterator[str]:
    """A table of this object's fields, and then the tables of the objects in it."""
    yield f"\n## `{path}`\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|"
    inner = {}
    for name, field in schema["properties"].items():
        if not field.get("description"):
            sys.exit(f"{path}.{name} has no description; give its field a doc comment in crds/")
        shown = f"`{name}`"
        default = f"`{json.dumps(field['default'])}`" if "default" in field else ""
        if name not in KUBERNETES_TYPES and "properties" in element(field):
            inner_path = f"{path}.{name}"
            inner[inner_path] = element(field)
            shown, default = f"[{shown}](#{inner_path.replace('.', '').lower()})", ""
        if name in schema.get("required", []) and path.startswith("spec"):
            default = "required"
        meaning = " ".join(field["description"].split()).replace("|", "\\|")
        yield f"| {shown} | {KUBERNETES_TYPES.get(name) or kind(field)} | {default} | {meaning} |"
    for inner_path, field in inner.items():
        yield from tables(inner_path, field)


def json_schema(schema: Schema) -> Schema:
    """Turns OpenAPI's dialect into JSON Schema, in which an unknown field is an error."""
    plain = {
        key: value for key, value in schema.items() if not key.startswith("x-") and key not in ("nullable", "format")
    }
    for bound in ("Minimum", "Maximum"):
        if plain.pop(f"exclusive{bound}", False):
            plain[f"exclusive{bound}"] = plain.pop(bound.lower())
    for key in {"items", "additionalProperties"} & plain.keys():
        plain[key] = json_schema(plain[key])
    if "properties" in plain:
        plain["properties"] = {name: json_schema(field) for name, field in plain["properties"].items()}
        plain["additionalProperties"] = False
    return plain


def main(what: str, crd_path: str) -> None:
    crd = yaml.safe_load(Path(crd_path).read_text(encoding="utf-8"))["spec"]
    version = crd["versions"][0]
    root = version["schema"]["openAPIV3Schema"]
    fields = root["properties"]
    # Only a cluster needs a store: `thinkcap run` has --store.
    fields["spec"]["required"].remove("store")
    if what == "fields":
        print(INTRODUCTION.rstrip(), *tables("spec", fields["spec"]), *tables("status", fields["status"]), sep="\n")
        return
    fields["apiVersion"] = {"const": f"{crd['group']}/{version['name']}"}
    fields["kind"] = {"const": crd["names"]["kind"]}
    fields["metadata"] = fields["status"] = {"type": "object"}
    root["required"] = ["apiVersion", "kind", "metadata", "spec"]
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", **json_schema(root)}
    print(json.dumps(schema, separators=(",", ":")))


if __name__ == "__main__":
    main(*sys.argv[1:])
