"""Made-up tool lists. The same arguments always give the same list."""

import json
import random

GATEWAY_TOOLS = 1624
FILLER = " to process"
ECHO = {
    "name": "echo",
    "description": "Returns its argument.",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}},
}

_THINGS = "parcel glacier tenant orchard runway ballot pigment ferry lecture turbine coupon reef".split()
_ACTIONS = "estimate classify locate summarize validate translate schedule inspect archive price".split()
_FIELDS = """address payload region_code since until unit language sort_order page_size seed callback_url
accountId file_name tolerance category radius_km revision mime_type keywords channel""".split()
_TERMS = ["Billed for each request.", "The first ten requests are free.", "Answers within two seconds."]


def encoded(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def gateway(count=GATEWAY_TOOLS):
    """Like a published gateway's: 2.3 parameters and about 300 bytes a tool, 28% of them filler."""
    rng = random.Random(count)
    tools = []
    for number in range(count):
        thing, action = rng.choice(_THINGS), rng.choice(_ACTIONS)
        fields = rng.sample(_FIELDS, rng.choices([1, 2, 3, 4, 5], [27, 33, 23, 12, 5])[0])
        properties = {field: {"type": "string", "description": field + FILLER} for field in fields}
        tools.append(
            {
                "name": f"api-{action}-{thing}-{number}",
                "description": f"{action.title()} one {thing}. {rng.choice(_TERMS)}",
                "inputSchema": {"type": "object", "properties": properties},
            }
        )
    return tools


def ordinary(count):
    """Like a Python server's: docstrings, generated titles, optional parameters and definitions."""
    rng = random.Random(count)
    return [_ordinary_tool(rng, number) for number in range(count)]


def _ordinary_tool(rng, number):
    thing, action = rng.choice(_THINGS), rng.choice(_ACTIONS)
    name, properties, docstring = f"{action}_{thing}_{number}", {}, []
    for field in rng.sample(_FIELDS, rng.randint(1, 8)):
        words = field.replace("_", " ")
        fact = f"Limits the {rng.choice(_THINGS)} by {words}, at most {rng.randint(2, 999)} characters."
        text = rng.choice([f"The {words}.", f"The {words} of the {thing}", fact, fact])
        optional = {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None}
        shape = rng.choice([{"type": "string"}, optional, {"$ref": "#/$defs/Window"}])
        properties[field] = {**shape, "title": words.title(), "description": text}
        docstring.append(f"    {field}: {text}")
    window = {
        "type": "object",
        "title": "Window",
        "properties": {"days": {"type": "integer", "title": "Days"}},
    }
    summary = f"{action.title()} a {thing} and its {rng.choice(_THINGS)}. {rng.choice(_TERMS)}"
    return {
        "name": name,
        "description": "\n".join([summary, "", "Args:", *docstring, "", "Returns:", f"    The {thing}."]),
        "inputSchema": {
            "type": "object",
            "title": f"{name}Arguments",
            "properties": properties,
            "required": list(properties)[:1],
            "$defs": {"Window": window},
        },
    }


def small():
    """What calls are made against, so that no peer pays for a search through a long list."""
    return [ECHO, *gateway(19)]
