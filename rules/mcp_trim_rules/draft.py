"""The working copy of one tool. Rules edit it only through its methods, which record each change."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mcp_trim_json import size

from .keep import kept_parameters, matches
from .model import ABSENT, Change, Evidence, Level, Options
from .schema.references import References, referred_to
from .schema.walk import COMBINERS, DEFINITIONS, MAX_PATH, UNIONS, LimitError, Node, walk

MAX_DESCRIPTION = 100_000
"""Characters. The longest real ones have about 13,000."""

_SCHEMAS = (("inputSchema", "/inputSchema"), ("outputSchema", "/outputSchema"))
_LINKS = frozenset({"$ref", "$dynamicRef", "$recursiveRef", *DEFINITIONS})
_LEFT_ALONE = frozenset({"propertyNames", "dependencies", "unevaluatedItems"})
_MAY_FREEZE = _LINKS | _LEFT_ALONE | {"additionalProperties", *UNIONS}
_INVERTING = frozenset({"oneOf", "not", "if", "contains"})
_WRAPPING = frozenset({"$ref", *COMBINERS})
_SHAPES = _WRAPPING | {"type", "enum", "properties"}


class Rule(NamedTuple):
    """One kind of waste."""

    name: str
    level: Level
    summary: str
    edit_tool: Callable[["Draft"], None] | None = None
    needs: tuple[str, ...] = ()
    """`edit_tool` runs only on a tool whose schemas use one of these keywords, if any are given."""
    edit_list: Callable[[list["Draft"]], None] | None = None
    """For a rule that compares tools."""


def _at_or_below(nodes: list[Node], keywords: frozenset[str]) -> set[Node]:
    """The schemas that one of these keywords holds, at any depth. `nodes` is in the order of the walk."""
    found: set[Node] = set()
    for node in nodes:
        if node.keyword in keywords or node.parent in found:
            found.add(node)
    return found


class Draft:
    """A tool in the course of being trimmed."""

    def __init__(self, tool: dict[str, Any], options: Options) -> None:
        self.name: str = tool["name"]
        self.options = options
        self.top = Node(tool, "", None, "", None, "")
        """The tool itself as a node, so that its description is edited like any other."""
        self.description: str = tool.get("description") or ""
        self.changes: list[Change] = []
        self.rule = ""
        """The rule now running."""
        self.run_again = False
        """Set when the rules need another round, since an edit may give an earlier rule more to do."""
        self.exempt = bool(options.keep) and matches(self.name, options.keep)
        self._origins: dict[tuple[str, str], str] = {}
        if len(self.name) > MAX_PATH:
            raise LimitError(f"its name has more than {MAX_PATH:,} characters")
        self._walk()
        for text in (self.description, *[node.schema["description"] for node in self._described]):
            if len(text) > MAX_DESCRIPTION:
                raise LimitError(f"it has a description of more than {MAX_DESCRIPTION:,} characters")

    @property
    def input_nodes(self) -> list[Node]:
        return self.schemas[0]

    @property
    def is_read_only(self) -> bool:
        """Whether its server says so."""
        annotations = self.top.schema.get("annotations")
        return isinstance(annotations, dict) and annotations.get("readOnlyHint") is True

    def described(self) -> list[Node]:
        """The editable schemas that have a description."""
        return [node for node in dict.fromkeys(self._described) if "description" in node.schema]

    def unread(self) -> dict[Node, str]:
        """The descriptions that the running rule has not seen since they last changed."""
        start, self._seen_by_rule[self.rule] = self._seen_by_rule.get(self.rule, 0), len(self._described)
        if start == len(self._described):
            return {}
        return {n: n.schema["description"] for n in self._described[start:] if "description" in n.schema}

    def loosenable(self) -> list[Node]:
        """The editable schemas that can be made to accept more without making the tool refuse something.

        Under `not`, `if`, `oneOf` or `contains`, a schema that accepts more can turn a valid call invalid.
        """
        if _INVERTING.isdisjoint(self.keywords):
            return self.nodes
        every = [node for nodes in self.schemas for node in nodes]
        inverted = _at_or_below(every, _INVERTING)
        if any("$ref" in node.schema for node in inverted):
            inverted |= _at_or_below(every, frozenset(DEFINITIONS))
            if any(references.pinned or not references.understood for references in self.references):
                return []
        return [node for node in self.nodes if node not in inverted]

    def overrides(self, node: Node, key: str) -> bool:
        """Whether the node's keyword hides the same one in a schema that it wraps or refers to."""
        if _WRAPPING.isdisjoint(node.schema):
            return False
        inner = [node.schema]
        for keyword in COMBINERS:
            if isinstance(node.schema.get(keyword), list):
                inner += [branch for branch in node.schema[keyword] if isinstance(branch, dict)]
        inner += [referred_to(node, schema) for schema in inner]
        hides = any(schema.get(key, node.schema[key]) != node.schema[key] for schema in inner)
        self.run_again |= hides  # The hidden keyword may yet be removed, and then this one can go.
        return hides

    def remove(self, node: Node, key: str, evidence: Evidence = ()) -> None:
        self._remove(node.schema, key, self.path_of(node, key), evidence)
        self.is_stale |= key in DEFINITIONS

    def remove_description(self, node: Node, source: str) -> None:
        """`source` tells where the same is said."""
        self.remove(node, "description", ((node.description, source),))

    def remove_definition(self, root: Node, definition: Node) -> None:
        """The table of definitions goes with the last one."""
        table = root.schema[definition.keyword]
        if len(table) == 1:
            self.remove(root, definition.keyword)
        else:
            self._remove(table, definition.key, definition.path)
            self.is_stale = True

    def describe(self, node: Node, text: str, evidence: Evidence = ()) -> None:
        """Give a node this description, or none if `text` is empty. A tool never loses its own."""
        before = node.schema.get("description", ABSENT)
        if text == before or (node is self.top and not text.strip()):
            return
        if not text:
            self.remove(node, "description", evidence)
            return
        if before is ABSENT:
            saved = -size({"description": text}) + (1 if node.schema else 2)
        else:
            saved = size(before) - size(text)
        node.schema["description"] = text
        if node is self.top:
            self.description = text
            self._seen_by_rule.clear()  # Parameters are compared with it, so each must be looked at again.
        else:
            self._described.append(node)
        self._rewrote(self.path_of(node, "description"), before, text, saved, evidence)

    def merge(self, node: Node, key: str, body: dict[str, Any], origin: str) -> None:
        """Put the keywords of `body`, from `origin`, in the place of `key`."""
        before = node.schema.copy()
        node.schema.clear()
        for old_key, value in before.items():
            node.schema.update(body if old_key == key else {old_key: value})
        for moved in body.keys() - before.keys():
            self._origins[node.path, moved] = self._origins.get((origin, moved), origin)
        self._rewrote(node.path, before, node.schema, size(before) - size(node.schema))
        self.is_stale = True

    def refresh(self) -> None:
        """Walks again. Nodes keep the paths that they had in the original."""
        self._walk({id(node.schema): node.path for nodes in self.schemas for node in nodes})

    def path_of(self, node: Node, key: str) -> str:
        """Where this keyword stood in the original tool."""
        return f"{self._origins.get((node.path, key), node.path)}/{key}"

    def _remove(self, holder: dict[str, Any], key: str, path: str, evidence: Evidence = ()) -> None:
        before = holder.pop(key)
        saved = size(key) + size(before) + (2 if holder else 1)
        self.changes.append(Change(self.rule, self.name, path, before, ABSENT, saved, evidence))

    def _rewrote(self, path: str, before: Any, after: Any, saved: int, evidence: Evidence = ()) -> None:
        self.changes.append(Change(self.rule, self.name, path, before, after, saved, evidence))
        self.run_again = True

    def _walk(self, paths: dict[int, str] | None = None) -> None:
        tool = self.top.schema
        self.is_stale = False
        """Set by a change of structure, after which the nodes must be walked again."""
        self.schemas: list[list[Node]] = []
        """All nodes of the input schema, then those of the output schema if there is one."""
        self.nodes: list[Node] = []
        """The nodes that rules may edit."""
        self.frozen: set[Node] = set()
        """The nodes that they may not."""
        self.references: list[References] = []
        """For each schema that has references or definitions."""
        self.keywords: frozenset[str] = frozenset()
        for key, path in _SCHEMAS:
            if isinstance(tool.get(key), dict):
                nodes = walk(tool[key], path)
                tool[key] = nodes[0].schema
                if paths:
                    for node in nodes:
                        node.path = paths[id(node.source)]
                self._add(nodes)
        self._described = [node for node in self.nodes if isinstance(node.schema.get("description"), str)]
        self._seen_by_rule: dict[str, int] = {}

    def _add(self, nodes: list[Node]) -> None:
        keywords = frozenset().union(*[node.schema for node in nodes])
        self.keywords |= keywords
        self.schemas.append(nodes)
        if self.options.keep:
            self._freeze_kept(nodes)
        if not _MAY_FREEZE.isdisjoint(keywords):
            self._freeze_unsafe(nodes, keywords)
        self.nodes += [node for node in nodes if node not in self.frozen] if self.frozen else nodes

    def _freeze_kept(self, nodes: list[Node]) -> None:
        globs = kept_parameters(self.name, self.options.keep)
        kept: set[Node] = set(nodes) if self.exempt else set()
        for node in nodes:
            if node.parent in kept or (node.keyword == "properties" and matches(node.key, globs)):
                kept.add(node)
        if any("$ref" in node.schema for node in kept):
            kept |= _at_or_below(nodes, frozenset(DEFINITIONS))
        self.frozen |= kept

    def _freeze_unsafe(self, nodes: list[Node], keywords: frozenset[str]) -> None:
        if not _LINKS.isdisjoint(keywords):
            references = References(nodes)
            self.references.append(references)
            self.frozen.update(node for node in nodes if node.path in references.pinned)
        if not _LEFT_ALONE.isdisjoint(keywords):
            self.frozen |= _at_or_below(nodes, _LEFT_ALONE)
        for node in nodes:
            # A constant's description is its label, and a map's may be all that is known of its values.
            if node.keyword in UNIONS:
                if "const" in node.schema or node.schema.get("type") == "null":
                    self.frozen.add(node)
            elif node.keyword == "additionalProperties" and _SHAPES.isdisjoint(node.schema):
                self.frozen.add(node)
