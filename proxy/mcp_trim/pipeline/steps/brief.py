"""`level: brief`: answers `tool_details`, and lets a call through only with its key, which it takes out."""

from collections.abc import Mapping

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
        keys = sent_keys(arguments)
        try:
            definition = await self._definition(request, keys)
        except NoAnswerError:
            if not keys:
                raise
            _remove(request, max(keys, key=len))  # It can't be checked, and only we can have given it.
            return None
        if definition is None:
            return None
        if definition.needs_key:
            sent = member(arguments, definition.key_parameter)
            if sent != definition.key:
                text = refusal_text(request.name, definition, sent, _details_tool(request))
                return replies.text(request, text, failed=True, kind="details")
            request.definition = definition
        if definition.key_parameter in keys:  # A model goes on sending a key that is no longer needed.
            _remove(request, definition.key_parameter)
        return None

    async def _definition(self, request: Request, keys: Mapping[str, str]) -> Definition | None:
        """Waits only if the list that the session was given can't decide."""
        session, name = request.channel.session, request.name
        for page in self.catalogues.current_listings(request):
            known = page.definitions.get(name)
            if known and page.settings.serves_brief and keys.get(known.key_parameter) == known.key:
                return known
        pages = request.given_pages()
        listed = next((page.definitions[name] for page in pages if name in page.definitions), None)
        # With no word on the tool, it may be on a page that the client got before we were started.
        all_seen = session.got_untrimmed or bool(pages and session.given and session.given.complete)
        needs_key = session.listed_with.serves_brief and (listed.needs_key if listed else not all_seen)
        if not (needs_key or keys):
            return None
        if listed and self.catalogues.current_listings(request):
            return listed._replace(needs_key=needs_key)
        latest = (await self._latest(request)).get(name)
        if latest is None:  # The server has dropped the tool, and will say so.
            return listed and listed._replace(needs_key=False)
        return latest._replace(needs_key=needs_key and (bool(listed) or latest.needs_key))

    async def _latest(self, request: Request) -> Mapping[str, Definition]:
        """Raises NoAnswerError."""
        catalogue = await self.catalogues.required(request)
        return await self.catalogues.in_thread(catalogue.definitions)

    async def _details(self, request: Request) -> Decision:
        asked = _names(object_argument(request.message["params"].get("arguments")))
        session, pages = request.channel.session, request.given_pages()
        known = {name: each for page in reversed(pages) for name, each in page.definitions.items()}
        enough = known and ((session.given and session.given.complete) or has_all(asked, known))
        if not (enough and self.catalogues.current_listings(request)):
            known = {
                name: latest._replace(needs_key=known.get(name, latest).needs_key)
                for name, latest in (await self._latest(request)).items()
            }
        if session.hides_tools:
            known = {
                name: each for name, each in known.items() if not is_hidden(name, session.settings.tools)
            }
        text, found = details_text(asked, known, request.name)
        return replies.text(request, text, failed=not found, kind="details")


def _remove(request: Request, parameter: str) -> None:
    request.body = jsonrpc.without_member(request.body, ("params", "arguments", parameter))
    del request.message["params"]["arguments"][parameter]


def _details_tool(request: Request) -> str:
    """Our tool's name in the client's list, unless a later page has a tool of that name."""
    pages = request.given_pages()
    name = pages[0].details_tool if pages else ""
    return "" if any(name in page.definitions for page in pages) else name


def _names(arguments: Mapping[str, object]) -> list[str]:
    """Models also send one name, the array as a string of JSON, or names with commas between them."""
    names = arguments.get("names", arguments.get("name"))
    if isinstance(names, str):
        names = [bare for name in names.split(",") if (bare := name.strip("[]\"' \n"))]
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise RefusalError("""'names' is not a list of tools' names. Fix: send {"names": ["a_tool"]}.""")
    return names
