"""`level: brief`: answers `tool_details`, and lets a call through only with its key, which it takes out."""

from collections.abc import Collection, Mapping

from mcp_trim.listing.choices import is_hidden
from mcp_trim.listing.details import details_text, has_all, refusal_text, sent_keys
from mcp_trim.listing.own_names import DETAILS
from mcp_trim.listing.result import Definition
from mcp_trim.pipeline import replies
from mcp_trim.pipeline.channel import Decision, NoAnswerError
from mcp_trim.pipeline.request import Request
from mcp_trim.pipeline.session import Session
from mcp_trim.pipeline.steps.step import RefusalError, Step, object_argument
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import member


class Brief(Step):
    """Whether a tool needs a key follows the client's list, and which key follows the server's latest."""

    fails_closed = True
    own_tools = (DETAILS,)

    def is_on(self, session: Session) -> bool:
        return session.listed_with.serves_brief or session.may_hold_keys

    async def on_call(self, request: Request) -> Decision | None:
        if request.own_tool:
            return await self._details(request)
        if request.unwrapped:  # The model got its definition from `find_tools`.
            return None
        arguments = member(request.message, "params", "arguments")
        keys, may_need_key = sent_keys(arguments), _may_need_key(request)
        if not (may_need_key or keys):
            return None
        try:
            definition = await self._definition(request, keys.values())
        except NoAnswerError:
            if may_need_key:
                raise
            _remove(request, max(keys, key=len))  # Only we can have given it.
            return None
        if definition is None:
            return None
        if may_need_key and definition.needs_key:
            sent = member(arguments, definition.key_parameter)
            if sent != definition.key:
                text = refusal_text(request.name, definition, sent, _details_tool(request))
                return replies.text(request, text, failed=True, kind="details")
            request.definition = definition
        if definition.key_parameter in keys:  # A model goes on sending a key that is no longer needed.
            _remove(request, definition.key_parameter)
        return None

    async def _definition(self, request: Request, keys: Collection[str]) -> Definition | None:
        """Of the tool that is called. It asks the server only if the session's list can't tell."""
        current = self.catalogues.current_list(request)
        known = current.definition(request.name) if current else None
        # Callers may share a session, and another's list is good enough to accept a key by.
        if known and (known.key in keys or current is request.given):
            return known
        listed = given.definition(request.name) if (given := request.given) else None
        latest = (await self._latest(request)).get(request.name)
        return _as_listed(latest, listed) if latest else listed

    async def _latest(self, request: Request) -> Mapping[str, Definition]:
        """Raises NoAnswerError."""
        catalogue = await self.catalogues.required(request)
        return await self.catalogues.in_thread(catalogue.definitions)

    async def _details(self, request: Request) -> Decision:
        asked = _names(object_argument(request.message["params"].get("arguments")))
        session, pages = request.channel.session, given.listings() if (given := request.given) else []
        known = {name: each for page in reversed(pages) for name, each in page.definitions.items()}
        current = self.catalogues.current_list(request)
        if not (known and current and (current.complete or has_all(asked, known))):
            latest = await self._latest(request)
            known = {name: _as_listed(each, known.get(name)) for name, each in latest.items()}
        if session.hides_tools:
            known = {name: known[name] for name in known if not is_hidden(name, session.settings.tools)}
        text, found = details_text(asked, known, request.name)
        return replies.text(request, text, failed=not found, kind="details")


def _as_listed(latest: Definition, listed: Definition | None) -> Definition:
    return latest._replace(needs_key=listed.needs_key) if listed else latest


def _may_need_key(request: Request) -> bool:
    """False if the client's list has the tool whole, or doesn't have it."""
    session, given = request.channel.session, request.given
    if not session.listed_with.serves_brief or (given and given.from_start and not given.details_tool):
        return False
    if given and (listed := given.definition(request.name)):
        return listed.needs_key
    # It may be on a page that the client got before we were started.
    return not (session.got_untrimmed or (given and given.complete and given.listings()))


def _remove(request: Request, parameter: str) -> None:
    request.body = jsonrpc.without_member(request.body, ("params", "arguments", parameter))
    del request.message["params"]["arguments"][parameter]


def _details_tool(request: Request) -> str:
    """Our tool's name in the client's list, unless a later page has a tool of that name."""
    given = request.given
    return given.details_tool if given and not given.definition(given.details_tool) else ""


def _names(arguments: Mapping[str, object]) -> list[str]:
    """Models also send one name, the array as a string of JSON, or names with commas between them."""
    names = arguments.get("names", arguments.get("name"))
    if isinstance(names, str):
        names = [bare for name in names.split(",") if (bare := name.strip("[]\"' \n"))]
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise RefusalError("""'names' is not a list of tools' names. Fix: send {"names": ["a_tool"]}.""")
    return names
