"""Cuts an input schema down to its parameters' names and types. It accepts every call that it did before."""

from collections.abc import Iterator
from typing import Any

from mcp_trim_rules import LimitError, resolve, size

Schema = dict[str, Any]

ENUM_BYTES = 80  # A longer list of choices is left out.
REQUIRED_ENUM_BYTES = 400  # Those of a required parameter, such as `action`, often say what the tool does.
_DEPTH = 12
_STEPS = 50_000  # References can make a small schema unfold without end.
_HEADER = "x-mcp-header"
_UNIONS = ("anyOf", "oneOf")
_NOTHING: tuple[object, ...] = (False, {"not": {}})  # Zod writes the second for an optional value.
# With any of these, a call may have names that the brief schema doesn't list.
_MORE_NAMES = ("patternProperties", "then", "else", "dependentSchemas", "dependencies")


def _members(schema: Schema, keyword: str, kind: type[Any]) -> Any:
    value = schema.get(keyword)
    return value if isinstance(value, kind) else kind()


def _types(schema: Schema) -> list[Any]:
    return schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]


class _Cutter:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._steps = 0

    def _parts(self, schema: object, depth: int, *, beside_ref: bool = True) -> Iterator[Schema]:
        """A schema, and those that hold with it through `$ref` and `allOf`."""
        self._steps += 1
        if self._steps > _STEPS:
            raise LimitError("its references unfold too far")
        if not isinstance(schema, dict) or depth >= _DEPTH:
            return
        if "$ref" in schema and (target := resolve(self._root, schema["$ref"])) is not None:
            yield from self._parts(target, depth + 1, beside_ref=beside_ref)
            if not beside_ref:  # Draft 7 ignores what stands there, so it must not narrow a type.
                schema = {"nullable": schema.get("nullable")}
        yield schema
        for part in _members(schema, "allOf", list):
            yield from self._parts(part, depth + 1, beside_ref=beside_ref)

    def arguments(self, schema: object, depth: int = 0) -> Schema:
        """For the whole of a call: the root, or a branch of a union there."""
        parts = list(self._parts(schema, depth))
        names = (name for part in parts for name in _members(part, "required", list))
        required = dict.fromkeys(name for name in names if isinstance(name, str))
        brief: Schema = {"type": "object", "properties": {}}
        for part in parts:
            for name, value in _members(part, "properties", dict).items():
                if not brief["properties"].get(name):
                    brief["properties"][name] = self._parameter(value, name in required)
        if any("required" in part for part in parts):
            brief["required"] = list(required)
        unions = [_members(part, keyword, list) for part in parts for keyword in _UNIONS]
        unions = [[self.arguments(branch, depth + 4) for branch in union] for union in unions]
        unions = [u for u in unions if any(b["properties"].keys() - brief["properties"].keys() for b in u)]
        if unions:
            brief["anyOf"] = unions[0]
        if len(unions) > 1 or any(map(self._takes_other_names, parts)):
            brief["additionalProperties"] = True
        return brief

    def _takes_other_names(self, schema: Schema) -> bool:
        unknown = "$ref" in schema and resolve(self._root, schema["$ref"]) is None
        is_open = any(
            schema.get(f"{kind}Properties", False) is not False for kind in ("additional", "unevaluated")
        )
        return unknown or is_open or any(keyword in schema for keyword in _MORE_NAMES)

    def _parameter(self, schema: object, required: bool) -> Schema | bool:
        if isinstance(schema, bool):
            return schema
        brief = self._value(schema, True, 0)
        if brief.keys() - {"type"}:
            plain, room = self._value(schema, False, 0), REQUIRED_ENUM_BYTES if required else ENUM_BYTES
            brief = brief if size(brief) - size(plain) <= room + len(',"enum":') else plain
        return brief | _headers(schema, 0)

    def _value(self, schema: object, choices: bool, depth: int) -> Schema:
        """The type of a value and, if asked for, its choices. Empty where it may be anything."""
        parts = list(self._parts(schema, depth, beside_ref=False))
        typed = next((part for part in parts if "type" in part), {})
        brief = {"type": typed["type"]} if typed else {}
        for part in parts:
            allowed = [part["const"]] if "const" in part else _members(part, "enum", list)
            if allowed and "type" not in brief and all(isinstance(choice, str) for choice in allowed):
                brief["type"] = "string"
            if allowed and choices:
                brief |= {"const": part["const"]} if "const" in part else {"enum": allowed}
                break
        if not brief:
            brief = self._union(parts, choices, depth)
        elif "object" in _types(brief):
            brief["additionalProperties"] = True  # Strict model APIs would otherwise allow only {}.
        if typed and "array" in _types(brief):
            brief |= self._items(parts, choices, depth + 3)
        if brief and any(part.get("nullable") is True for part in parts):
            brief["nullable"] = True
        return brief

    def _union(self, parts: list[Schema], choices: bool, depth: int) -> Schema:
        """Always `anyOf`, since branches that differed only in their fields are now alike."""
        for union in (_members(part, keyword, list) for part in parts for keyword in _UNIONS):
            branches: list[Schema] = []
            possible = (each for each in union if each not in _NOTHING)
            for branch in (self._value(each, choices, depth + 2) for each in possible):
                if not any(repr(branch) == repr(other) for other in branches):  # To ==, 1 is True.
                    branches.append(branch)
            if any(branches):
                return branches[0] if len(branches) == 1 else {"anyOf": branches}
        return {"additionalProperties": True} if any("properties" in part for part in parts) else {}

    def _items(self, parts: list[Schema], choices: bool, depth: int) -> Schema:
        def cut(schemas: object) -> object:
            if isinstance(schemas, list):
                return [self._value(each, choices, depth) for each in schemas]
            return self._value(schemas, choices, depth)

        part = next((part for part in parts if "items" in part or "prefixItems" in part), {})
        leading = {"prefixItems": cut(part["prefixItems"])} if "prefixItems" in part else {}
        return leading | {"items": cut(part.get("items"))}


def _headers(schema: object, depth: int) -> Schema:
    """A client mirrors these values in HTTP headers, so each stays at its place, however deep."""
    if not isinstance(schema, dict) or depth > 100:
        return {}
    if _HEADER in schema:
        return {key: schema[key] for key in ("type", _HEADER) if key in schema}
    inner = {name: _headers(each, depth + 1) for name, each in _members(schema, "properties", dict).items()}
    if not any(inner.values()):
        return {}
    kept = {"type": schema["type"]} if "type" in schema else {}
    return kept | {"properties": {n: s for n, s in inner.items() if s}, "additionalProperties": True}


def brief_schema(schema: Schema) -> Schema:
    """Raises LimitError for a schema that is too costly to follow."""
    return _Cutter(schema).arguments(schema)
