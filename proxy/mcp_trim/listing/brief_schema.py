"""Cuts an input schema down to its parameters' names and types. It accepts every call that it did before."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from mcp_trim.listing.facts import parameter_facts
from mcp_trim.listing.json_text import AS_TEXT, OPEN_OBJECT
from mcp_trim_rules import LimitError, resolve, size

Schema = dict[str, Any]

ENUM_BYTES = 60  # A longer list of choices is left out.
READ_ENUM_BYTES = 160  # In a tool that runs without its details being read.
REQUIRED_ENUM_BYTES = 400  # Those of a required parameter, such as `action`, often say what the tool does.
# In a tool that needs a key, a parameter with more in its fields is listed without them. A small model seldom
# mends its first guess at a field's name, so a required parameter gets more room.
FIELDS_BYTES, REQUIRED_FIELDS_BYTES = 100, 900
_DEFAULT_BYTES = 40
_DEPTH = 12
_STEPS = 50_000  # References can make a small schema unfold without end.
_FIELDS_STEPS = 400  # No parameter that takes more has fields that fit.
_HEADER = "x-mcp-header"
_UNIONS = ("anyOf", "oneOf")
_NOTHING: tuple[object, ...] = (False, {"not": {}})  # Zod writes the second for an optional value.
# With any of these, a call may have names that the brief schema doesn't list.
_MORE_NAMES = ("patternProperties", "then", "else", "dependentSchemas", "dependencies")


class _Position(NamedTuple):
    """Where a schema stands."""

    depth: int = 0
    within: tuple[int, ...] = ()  # The ids of the objects around it, by which a loop is noticed.
    fields: bool = True  # Whether objects keep their fields here.
    enum_bytes: int = ENUM_BYTES
    is_nested: bool = False  # Inside a parameter.

    def deeper(self) -> "_Position":
        return self._replace(depth=self.depth + 1)


def _members(schema: Schema, keyword: str, kind: type[Any]) -> Any:
    value = schema.get(keyword)
    return value if isinstance(value, kind) else kind()


def _types(schema: Schema) -> list[Any]:
    return schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]


def _last(parts: list[Schema], keyword: str) -> Any:
    """What stands beside a reference counts before what it refers to."""
    return next((part[keyword] for part in reversed(parts) if keyword in part), None)


class _Cutter:
    def __init__(self, root: Schema, reads: bool, steps: int = _STEPS) -> None:
        self._root = root
        self._reads = reads
        self._steps_left = steps

    def _parts(self, schema: object, depth: int, *, beside_ref: bool = True) -> Iterator[Schema]:
        """A schema, and those that hold with it through `$ref` and `allOf`."""
        self._steps_left -= 1
        if self._steps_left < 0:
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

    def arguments(self) -> Schema:
        parts = list(self._parts(self._root, 0))
        return {"type": "object", "properties": {}} | self._fields(parts, _Position())

    def _fields(self, parts: list[Schema], place: _Position) -> Schema:
        names = (name for part in parts for name in _members(part, "required", list))
        required = dict.fromkeys(name for name in names if isinstance(name, str))
        inside = place.deeper()._replace(within=(*place.within, *map(id, parts)))
        properties: Schema = {}
        for part in parts:
            for name, value in _members(part, "properties", dict).items():
                if not properties.get(name):
                    properties[name] = self._parameter(value, name in required, inside)
        brief: Schema = {"properties": properties} if properties else {}
        if required or (not place.depth and any("required" in part for part in parts)):
            brief["required"] = list(required)
        unions = [_members(part, keyword, list) for part in parts for keyword in _UNIONS]
        unions = [[self._branch(each, inside) for each in union] for union in unions]
        unions = [u for u in unions if any(b.get("properties", {}).keys() - properties.keys() for b in u)]
        if unions:
            brief["anyOf"] = unions[0]
        if len(unions) > 1 or any(map(self._takes_other_names, parts)) or (place.depth and not brief):
            brief["additionalProperties"] = True  # Strict model APIs would otherwise allow no other name.
        return brief

    def _branch(self, schema: object, place: _Position) -> Schema:
        return {"type": "object"} | self._fields(list(self._parts(schema, place.depth)), place)

    def _takes_other_names(self, schema: Schema) -> bool:
        unknown = "$ref" in schema and resolve(self._root, schema["$ref"]) is None
        is_open = any(
            schema.get(f"{kind}Properties", False) is not False for kind in ("additional", "unevaluated")
        )
        return unknown or is_open or any(keyword in schema for keyword in _MORE_NAMES)

    def _parameter(self, schema: object, required: bool, place: _Position) -> Schema | bool:
        if not isinstance(schema, dict):
            return schema if isinstance(schema, bool) else {}
        room = READ_ENUM_BYTES if self._reads else ENUM_BYTES
        place = place._replace(enum_bytes=REQUIRED_ENUM_BYTES if required else room)
        if self._reads:
            brief = self._value(schema, place)
            return brief | self._facts(schema, brief)
        # Of a nested one, the parameter around it decides whether fields stay.
        bare = self._value(schema, place if place.is_nested else place._replace(fields=False))
        if bare.get("type") in ("integer", "number") and not _shows_values(bare):
            # A small model repeats its first guess along with the key, so that must be on the right scale.
            facts = parameter_facts(schema.get("description"), shows_values=False, shows_default=True)
            return bare | ({"description": facts} if facts else {})
        if place.is_nested or "additionalProperties" not in repr(bare):  # Or it holds no object.
            return bare
        place = place._replace(is_nested=True)
        try:
            brief = _Cutter(self._root, False, _FIELDS_STEPS)._value(schema, place)
        except LimitError:
            return bare
        return (
            brief
            if size(brief) <= size(bare) + (REQUIRED_FIELDS_BYTES if required else FIELDS_BYTES)
            else bare
        )

    def _facts(self, schema: Schema, brief: Schema) -> Schema:
        """A read runs at once, and a server may take a wrong value in silence."""
        parts = list(self._parts(schema, 0))
        default, kept = _last(parts, "default"), {}
        if default not in (None, False, "", [], {}) and size(default) <= _DEFAULT_BYTES:
            kept["default"] = default
        if isinstance(form := _last(parts, "format"), str) and "string" in _types(brief):
            kept["format"] = form
        description = _last(parts, "description") or _members(schema, "items", dict).get("description")
        shows_values = _shows_values(brief)
        facts = parameter_facts(description, shows_values=shows_values, shows_default=default is not None)
        return kept | ({"description": facts} if facts else {})

    def _value(self, schema: object, place: _Position) -> Schema:
        """The type of a value, with its choices, fields or items. Empty where it may be anything."""
        parts = list(self._parts(schema, place.depth, beside_ref=False))
        typed = next((part for part in parts if "type" in part), {})
        brief = ({"type": typed["type"]} if typed else {}) | _choices(parts, bool(typed), place.enum_bytes)
        has_fields = any(_members(part, "properties", dict) for part in parts)
        if "object" in _types(brief) or (has_fields and not brief):
            brief = self._object(brief, parts, place)
        elif not brief:
            brief = self._union(parts, place.deeper())
        if typed and "array" in _types(typed):
            brief |= self._items(parts, place.deeper())
        if brief and any(part.get("nullable") is True for part in parts):
            brief["nullable"] = True
        return brief | ({_HEADER: header} if (header := _last(parts, _HEADER)) else {})

    def _object(self, brief: Schema, parts: list[Schema], place: _Position) -> Schema:
        loops = any(id(part) in place.within for part in parts) or place.depth + 2 >= _DEPTH
        if place.fields and not loops:
            return brief | self._fields(parts, place)
        has_fields = any(part.get(keyword) for part in parts for keyword in ("properties", *_UNIONS))
        others = [{"type": kind} for kind in _types(brief) if kind != "object"]
        if mirrored := _headers({"properties": _last(parts, "properties")}, 0):
            return brief | mirrored
        if has_fields and brief and all(other == {"type": "null"} for other in others):
            return {"anyOf": [OPEN_OBJECT, AS_TEXT, *others]}
        return brief | {"additionalProperties": True}

    def _union(self, parts: list[Schema], place: _Position) -> Schema:
        """Always `anyOf`, since branches that differed only in their constraints are now alike."""
        for union in (_members(part, keyword, list) for part in parts for keyword in _UNIONS):
            cut = (self._value(each, place) for each in union if each not in _NOTHING)
            flat = (inner for each in cut for inner in (each["anyOf"] if [*each] == ["anyOf"] else [each]))
            branches = list({repr(branch): branch for branch in flat}.values())  # To ==, 1 is True.
            if any(branch is not AS_TEXT and "string" in _types(branch) for branch in branches):
                branches = [each for each in branches if each is not AS_TEXT]  # Text is for the server.
            if any(branches):
                return branches[0] if len(branches) == 1 else {"anyOf": branches}
        return {}

    def _items(self, parts: list[Schema], place: _Position) -> Schema:
        def cut(schemas: object) -> object:
            if isinstance(schemas, list):
                return [self._value(each, place) for each in schemas]
            return self._value(schemas, place)

        part = next((part for part in parts if "items" in part or "prefixItems" in part), {})
        leading = {"prefixItems": cut(part["prefixItems"])} if "prefixItems" in part else {}
        return leading | {"items": cut(part.get("items"))}


def _choices(parts: list[Schema], typed: bool, room: int) -> Schema:
    for part in parts:
        if allowed := [part["const"]] if "const" in part else _members(part, "enum", list):
            are_text = not typed and all(isinstance(choice, str) for choice in allowed)
            listed = {"const": part["const"]} if "const" in part else {"enum": allowed}
            return ({"type": "string"} if are_text else {}) | (listed if size(allowed) <= room else {})
    return {}


def _shows_values(brief: Schema) -> bool:
    """Whether a brief schema names every value that there is."""
    if "anyOf" in brief:
        return all(map(_shows_values, brief["anyOf"]))
    if isinstance(brief.get("items"), dict):
        return _shows_values(brief["items"])
    return "enum" in brief or "const" in brief or brief.get("type") in ("boolean", "null")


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


def brief_schema(schema: Schema, *, reads: bool = False) -> Schema:
    """A tool that `reads` keeps its facts and nested fields. Raises LimitError for too costly a schema."""
    return _Cutter(schema, reads).arguments()
