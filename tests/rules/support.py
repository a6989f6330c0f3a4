"""Builds small tools, and runs one rule on them with every promise checked."""

from jsonschema import Draft202012Validator

from mcp_trim_rules import RULES, Options, size, trim

NULL = {"type": "null"}
is_a_schema = Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid


def tool(name="run_job", summary="Runs a job.", /, **properties):
    schema = {"type": "object", "properties": properties}
    return {"name": name, "description": summary, "inputSchema": schema}


def with_keywords(base, **keywords):
    return base | {"inputSchema": base["inputSchema"] | keywords}


def string(description=None, **keywords):
    return {"type": "string", **({} if description is None else {"description": description}), **keywords}


def only(*rules):
    """Options under which no other rule runs."""
    assert set(rules) <= {rule.name for rule in RULES}
    return Options("compact", skip=tuple(rule.name for rule in RULES if rule.name not in rules))


def checked(tools, options):
    """The trimmed list."""
    original = repr(tools)
    result = trim(tools, options)
    assert repr(tools) == original
    assert result.failures == []
    assert sum(change.saved for change in result.changes) == size(tools) - size(result.tools)
    assert all(size(new) <= size(old) for old, new in zip(tools, result.tools, strict=True))
    assert trim(result.tools, options).changes == []
    return result.tools


def run(rule, *tools):
    """What one rule makes of a list, or of one tool."""
    trimmed = checked(list(tools), only(rule))
    return trimmed if len(tools) > 1 else trimmed[0]


def parameter(rule, schema, name="x", *, required=False, owner=("run_job", "Runs a job."), **keywords):
    """What one rule makes of one parameter's schema."""
    given = with_keywords(tool(*owner, **{name: schema}), required=[name] if required else [], **keywords)
    result = run(rule, given)["inputSchema"]
    if result != given["inputSchema"] and is_a_schema(given["inputSchema"]):
        Draft202012Validator.check_schema(result)
    return result["properties"][name]


def summary(rule, text, name="run_job", **properties):
    """What one rule makes of a tool's description."""
    return run(rule, tool(name, text, **properties))["description"]


def descriptions(trimmed):
    return {name: schema.get("description") for name, schema in trimmed["inputSchema"]["properties"].items()}
