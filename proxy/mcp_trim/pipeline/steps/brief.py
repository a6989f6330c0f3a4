"""`level: brief`: answers `tool_details`, and lets a call that needs a key through only with it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.choices import is_hidden
from mcp_trim.listing.details import details_text, has_all, refusal_text, whole_text
from mcp_trim.listing.json_text import with_objects
from mcp_trim.listing.keys import looks_like_key, sent_keys, without_key
from mcp_trim.listing.own_names import DETAILS, own_role
from mcp_trim.listing.result import Definition, Listing
from mcp_trim.pipeline import replies
from mcp_trim.pipeline.channel import Decision, NoAnswerError
from mcp_trim.pipeline.failures import Details
from mcp_trim.pipeline.request import Request
from mcp_trim.pipeline.steps.step import RefusalError, Step, object_argument
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import member


class Brief(Step):
    """Whether a call needs a key follows the client's list, and which key follows the server's latest."""

    fails_closed = True
    own_names = (DETAILS,)

    @staticmethod
    def is_wanted(settings: UpstreamSettings) -> bool:
        return settings.serves_brief

    def recognises(self, params: object, *, was_listed: bool) -> bool:
        keys = sent_keys(member(params, "arguments"))
        has_key = bool(keys) and (was_listed or any(map(looks_like_key, keys.values())))
        return has_key or own_role(str(member(params, "name"))) == DETAILS

    async def on_call(self, request: Request) -> Decision | None:
        if request.own_tool:
            return await self._details(request)
        arguments = member(request.message, "params", "arguments")
        keys, may_be_short = sent_keys(arguments), _may_be_shortened(request)
        if not (may_be_short or keys):
            return None
        definition = await self._definition(request, keys, required=may_be_short)
        for name in keys:  # A shorter name is the server's own.
            if not definition or len(name) >= len(definition.key_parameter):
                request.body = jsonrpc.without_member(request.body, ("params", "arguments", name))
                del arguments[name]
        if definition and definition.json_as_text:
            _rewrite(request, partial(with_objects, places=definition.json_as_text))
        has_inner_key = False
        if definition and definition.key and definition.key.encode() in request.body:
            has_inner_key = _rewrite(request, partial(without_key, definition=definition))
        if not (definition and definition.shortened and may_be_short):
            return None
        sent, ask_with = keys.get(definition.key_parameter), _details_tool(request)
        request.has_read_details = has_inner_key or sent == definition.key
        if not request.has_read_details and definition.needs_key_for(arguments):
            return replies.text(request, refusal_text(request.name, definition, sent, ask_with), failed=True)
        request.details = Details(partial(whole_text, definition), ask_with or DETAILS)
        return None

    async def _definition(
        self, request: Request, keys: Mapping[str, object], required: bool
    ) -> Definition | None:
        """Of the tool that is called. It asks the server only if no list at hand can tell."""
        tools, name, listed = request.tools, request.name, request.channel.session.listed
        if known := self.lists.current(tools, request).definition(name):
            return _as_listed(known, request, name)
        # Callers may share a session, and another's list is good enough to accept a key by.
        known = self.lists.current(listed, request).definition(name) if listed else None
        if known and known.key in keys.values():
            return known
        as_given = tools.given.definition(name)
        try:
            latest = _definitions(await self._whole_list(request)).get(name)
        except NoAnswerError:
            if required and (not as_given or as_given.needs_key):
                raise
            latest = None
        return _as_listed(latest, request, name) if latest else as_given

    async def _whole_list(self, request: Request) -> list[Listing]:
        """At level `brief`, though the client may have another by now. Raises NoAnswerError."""
        tools = request.tools
        pages = self.lists.current(tools, request)
        listings = (pages.complete and pages.listings()) or (await self.lists.fetch(request)).listings
        if tools.settings.serves_brief:
            return listings
        settings = replace(tools.settings, level="brief", mode="strip", on_demand=False)
        return await self.lists.listings((each.original for each in listings), settings, request)

    async def _details(self, request: Request) -> Decision:
        asked = _names(object_argument(request.message["params"].get("arguments")))
        settings = request.channel.session.settings
        known = _definitions(self.lists.current(request.tools, request).listings())
        if not has_all(asked, known):
            known = _definitions(await self._whole_list(request))
        known = {
            name: _as_listed(each, request, name)
            for name, each in known.items()
            if each.text and not (settings.hides_tools and is_hidden(name, settings.tools))
        }
        text, found = details_text(asked, known, request.name)
        return replies.text(request, text, failed=not found, kind="details")


def _rewrite(request: Request, change: Callable[[Any], Any]) -> bool:
    """Changes a call's arguments, and says whether that made a difference. If not, no byte changes."""
    arguments = member(request.message, "params", "arguments")
    if change(arguments) == arguments:
        return False
    call = request.message = request.exact()
    call["params"]["arguments"] = change(call["params"]["arguments"])
    request.body = jsonrpc.dumps(call)
    return True


def _definitions(listings: list[Listing]) -> dict[str, Definition]:
    return {name: each for listing in reversed(listings) for name, each in listing.definitions.items()}


def _as_listed(latest: Definition, request: Request, name: str) -> Definition:
    """The server's latest text and key, for the tool as it stands in the client's list."""
    listed = request.tools.given.definition(name) if request.tools.fetched else None
    return listed._replace(text=latest.text, key=latest.key) if listed else latest


def _may_be_shortened(request: Request) -> bool:
    """False if the client's list has the tool whole, or doesn't have it."""
    given = request.tools.given
    if (
        request.unwrapped
        or not request.tools.settings.serves_brief
        or (given.from_start and not given.details_tool)
    ):
        return False
    if listed := given.definition(request.name):
        return listed.shortened
    # It may be on a page that the client got before we were started.
    return not (request.channel.session.got_untrimmed or (given.complete and given.listings()))


def _details_tool(request: Request) -> str:
    """Our tool's name in the client's list, unless a later page has a tool of that name."""
    pages = request.tools.given if request.tools.given.from_start else request.tools.latest
    return "" if pages.definition(pages.details_tool) else pages.details_tool


def _names(arguments: Mapping[str, object]) -> list[str]:
    """Models also send one name, the array as a string of JSON, or names with commas between them."""
    names = arguments.get("names", arguments.get("name"))
    if isinstance(names, str):
        names = [bare for name in names.split(",") if (bare := name.strip("[]\"' \n"))]
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise RefusalError("""'names' is not a list of tools' names. Fix: send {"names": ["a_tool"]}.""")
    return names
