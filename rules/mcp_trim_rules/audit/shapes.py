"""Shapes that clients and model APIs refuse."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..schema.outline import BRANCHES, ROOT
from ..schema.references import resolve
from ..schema.walk import Node, escape
from .advice import in_python
from .audited_tool import AuditedTool, has
from .findings import Finding, finding, quoted

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_CONDITIONS = BRANCHES | {"if", "then", "else", "not", "dependentSchemas", "dependencies"}
_PORTABLE_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_KINDS = {"properties": dict, "required": list, "enum": list, "description": str}
_KIND_NAMES = {dict: "an object", list: "an array", str: "a string"}


def name_of(tool: object) -> str:
    name = tool.get("name") if isinstance(tool, dict) else None
    return name if isinstance(name, str) else ""


def names_and_roots(tools: Sequence[Any]) -> Iterator[Finding]:
    """What must hold before a tool's schema can be read."""
    first: dict[str, int] = {}
    for number, tool in enumerate(tools, 1):
        if not (name := name_of(tool)):
            message = f"Entry {number} of the list is not a tool with a name."
            yield finding("malformed", "", "/name", message, "Make it an object with a `name` string.")
            continue
        if first.setdefault(name, number) != number:
            message = f"Entries {first[name]} and {number} of the list have this name."
            yield finding("duplicate-name", name, "/name", message, "Rename one, or register it only once.")
        if not _PORTABLE_NAME.fullmatch(name):
            cause = (
                "is over 64 characters long" if len(name) > 64 else "has a character that model APIs refuse"
            )
            fix = "Use at most 64 letters, digits, `_` and `-`."
            yield finding("tool-name", name, "/name", f"The name {cause}.", fix)
        schema = tool.get("inputSchema")
        if not isinstance(schema, dict) or schema.get("type") != "object":
            message = 'It has no `inputSchema` with "type": "object".'
            fix = 'Give it one. Without parameters that is {"type": "object", "properties": {}}.'
            yield finding("malformed", name, ROOT, message, fix)


def schemas(tool: AuditedTool) -> Iterator[Finding]:
    for keyword in sorted(BRANCHES & tool.root.schema.keys()):
        message = f"The schema has `{keyword}` at its top level, which model APIs refuse."
        fix = "List every property at the top and check the combination in the server, or split the tool."
        yield tool.finding("malformed", tool.root, message, fix, f"/{keyword}")
    for node in tool.nodes:
        for check in (_keywords, _array, _reference, _required):
            yield from check(tool, node)


def _keywords(tool: AuditedTool, node: Node) -> Iterator[Finding]:
    schema = node.schema
    given = schema.get("type", []) if node.parent else []
    for kind in given if isinstance(given, list) else [given]:
        if kind not in _TYPES:
            message = f"{quoted(kind)} is not a JSON Schema type."
            yield tool.finding("malformed", node, message, f"Use {', '.join(_TYPES)}.", "/type")
    for keyword, kind in _KINDS.items():
        if keyword in schema and not isinstance(schema[keyword], kind):
            message = f"`{keyword}` is {quoted(schema[keyword])}, but must be {_KIND_NAMES[kind]}."
            fix = f"Make it {_KIND_NAMES[kind]}, or leave it out."
            if keyword == "required":
                fix = "List the required names in an array, on the object that has the properties."
            yield tool.finding("malformed", node, message, fix, f"/{keyword}")
    properties = schema.get("properties")
    for name, value in properties.items() if isinstance(properties, dict) else ():
        if not isinstance(value, dict | bool):
            message = f"The property {quoted(name)} is {quoted(value)}, which is not a schema."
            fix = 'Write a schema, such as {"type": "string"}, or move this key out of `properties`.'
            yield tool.finding("malformed", node, message, fix, f"/properties/{escape(name)}")


def _array(tool: AuditedTool, node: Node) -> Iterator[Finding]:
    kind = node.schema.get("type")
    if "array" in (kind if isinstance(kind, list) else [kind]) and "items" not in node.schema:
        if "prefixItems" in node.schema:
            message = "The tuple has `prefixItems` but no `items`, which some model APIs insist on."
        else:
            message = "The array has no `items`, which some model APIs insist on."
        fix = f"Add `items` with the schema of an item. {in_python(node, 'list[TYPE]')}"
        yield tool.finding("array-without-items", node, message, fix)


def _reference(tool: AuditedTool, node: Node) -> Iterator[Finding]:
    ref = node.schema.get("$ref")
    if "$ref" not in node.schema or tool.target(node) or resolve(tool.root.schema, ref) is not None:
        return
    if not isinstance(ref, str) or (ref.partition("#")[0] or ref) not in tool.anchors:
        message = f"{quoted(ref)} is not in this tool's schema."
        fix = "Put the definition under this schema's own `$defs`, or write it in place."
        yield tool.finding("dangling-ref", node, message, fix, "/$ref")


def _required(tool: AuditedTool, node: Node) -> Iterator[Finding]:
    required = node.schema.get("required")
    if not isinstance(required, list) or not required:
        return
    holders = [node]  # A branch or a condition may require what its object declares.
    while holders[-1].keyword in _CONDITIONS and (parent := holders[-1].parent):
        holders.append(parent)
    outermost = holders[-1]
    is_map = has(holders, "patternProperties") or outermost.schema.get("additionalProperties")
    if is_map or not (outermost.parent is None or tool.declared(outermost)):
        return
    for index, name in enumerate(required):
        if not (isinstance(name, str) and any(name in tool.declared(holder) for holder in holders)):
            message = f"{quoted(name)} is required, but is not among the properties."
            fix = "Declare the property, or take the name out of `required`."
            yield tool.finding("unknown-required", node, message, fix, f"/required/{index}")
