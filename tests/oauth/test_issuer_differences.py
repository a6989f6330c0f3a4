"""Issuers that depart from the specifications or offer little, and that others are checked no less."""

import json
from pathlib import Path

import pytest
from aiohttp import web

from harness import LIST, call
from mcp_trim.base.errors import UserError

STANDARD = {"response_type", "client_id", "redirect_uri", "scope", "state", "resource"}
STANDARD |= {"code_challenge", "code_challenge_method"}


def extras(hosted):
    return {name: value for name, value in hosted.asked("/authorize")[-1].items() if name not in STANDARD}


def like_microsoft(hosted, tenant="organizations"):
    hosted.resource["authorization_servers"] = [f"{hosted.issuer}/{tenant}/v2.0"]
    hosted.issuer_at = f"{hosted.issuer}/{tenant}/v2.0/.well-known/openid-configuration"
    hosted.metadata = {
        "issuer": f"{hosted.issuer}/{{tenantid}}/v2.0",
        "authorization_endpoint": f"{hosted.issuer}/{tenant}/oauth2/v2.0/authorize",
        "token_endpoint": f"{hosted.issuer}/token",
        "scopes_supported": ["openid", "offline_access"],
    }


@pytest.mark.parametrize("tenant", ["common", "organizations"])
async def test_microsoft_needs_only_a_client_id(hosted, sign_in, connect, send, store, tenant):
    like_microsoft(hosted, tenant)
    hosted.redirect_changes = {"iss": f"{hosted.issuer}/0b1e-77/v2.0"}
    await sign_in(oauth={"client_id": "app"})
    store.expire_in(-1)
    assert (await send(connect()), len(hosted.refreshes)) == (200, 1)
    [request] = hosted.asked(f"/{tenant}/oauth2/v2.0/authorize")
    assert (request["scope"], set(request)) == ("read offline_access", STANDARD - {"resource"})
    assert ["resource" in form for form in hosted.asked("/token")] == [False, False]


@pytest.mark.parametrize(
    ("tenant", "named"),
    [
        ("acme", "{issuer}/{{tenantid}}/v2.0"),
        ("common", "{issuer}/acme/v2.0"),
        ("common", "{issuer}/{{tenantid}}/v1.0"),
        ("common", "{origin}/{{tenantid}}/v2.0"),
    ],
)
async def test_a_tenant_s_placeholder_excuses_no_other_difference(hosted, sign_in, tenant, named):
    like_microsoft(hosted, tenant)
    hosted.metadata["issuer"] = named.format(**vars(hosted))
    with pytest.raises(UserError, match="metadata for another issuer"):
        await sign_in(oauth={"client_id": "app"})


@pytest.mark.parametrize("iss", ["{origin}/acme/v2.0", "{issuer}/a/b/v2.0", "{issuer}/acme/v2.0/more"])
async def test_iss_must_be_a_tenant_of_that_issuer(hosted, sign_in, iss):
    like_microsoft(hosted)
    hosted.redirect_changes = {"iss": iss.format(**vars(hosted))}
    with pytest.raises(UserError, match="`iss`"):
        await sign_in(oauth={"client_id": "app"})


async def test_google_is_asked_for_offline_access_in_its_own_way(hosted, sign_in):
    hosted.metadata["authorization_endpoint"] = f"{hosted.issuer}/o/oauth2/v2/auth"
    await sign_in()
    [request] = hosted.asked("/o/oauth2/v2/auth")
    assert (request["access_type"], request["prompt"], request["scope"]) == ("offline", "consent", "read")


@pytest.mark.parametrize(
    ("offered", "expected"),
    [
        ({}, {}),
        ({"scopes_supported": ["offline_access"]}, {"prompt": "consent"}),
        ({"scopes_supported": ["offline_access"], "prompt_values_supported": ["login"]}, {}),
    ],
)
async def test_others_are_asked_only_for_what_they_offer(hosted, sign_in, offered, expected):
    hosted.metadata |= {"grant_types_supported": ["authorization_code"], **offered}
    await sign_in()
    assert extras(hosted) == expected
    assert hosted.asked("/register")[0]["grant_types"] == ["authorization_code"]


async def test_configured_parameters_add_and_remove_but_replace_none_of_the_grant_s(hosted, sign_in):
    hosted.metadata["scopes_supported"] = ["offline_access"]
    given = {"audience": "a b&c", "prompt": "", "code_challenge_method": "plain", "state": "fixed"}
    await sign_in(oauth={"authorization_parameters": given})
    assert extras(hosted) == {"audience": "a b&c"}


@pytest.mark.parametrize("where", ["redirect", "token"])
async def test_a_refused_resource_is_dropped_only_by_the_user(hosted, sign_in, connect, send, store, where):
    if where == "redirect":
        hosted.redirect_changes = {"error": "invalid_target"}
    else:
        hosted.once["/token"].append(web.json_response({"error": "invalid_target"}, status=400))
    with pytest.raises(UserError, match=r"set the upstream's oauth\.send_resource to false"):
        await sign_in()
    assert all("resource" in sent for path in ("/authorize", "/token") for sent in hosted.asked(path))

    hosted.redirect_changes = {}
    hosted.seen.clear()
    await sign_in(oauth={"send_resource": False})
    store.expire_in(-1)
    assert await send(connect()) == 200
    assert ["resource" in sent for sent in hosted.asked("/authorize") + hosted.asked("/token")] == [False] * 3


async def test_an_issuer_that_needs_the_client_id_beside_basic(hosted, sign_in, connect, send, store):
    hosted.once["/token"].append(web.json_response({"error": "invalid_request"}, status=400))
    await sign_in(oauth={"client_id": "app", "client_secret": "hush"})
    store.expire_in(-1)
    assert await send(connect()) == 200
    sent = [("Authorization" in headers, "client_id" in form) for headers, form in hosted.seen["/token"]]
    assert sent == [(True, False), (True, True), (True, True)]


async def test_each_tool_s_scope_is_added_until_logout(hosted, sign_in, connect, send, command, store):
    async def refused_call(scope):
        challenge = {"WWW-Authenticate": f'{hosted.challenge}, scope="{scope}"'}
        hosted.once["/mcp"] += [web.Response(status=401, headers=challenge) for _ in range(2)]
        with pytest.raises(UserError, match="mcp-trim login notes"):
            await send(connect(), call())
        hosted.once["/mcp"] = [web.json_response({"id": LIST["id"], "result": {}})]

    for scope in ("mail", "calendar"):
        await refused_call(scope)
        await sign_in()
    assert [request["scope"] for request in hosted.asked("/authorize")] == ["mail", "calendar mail"]
    await command("logout", "notes")
    assert {path.suffix for path in store.folder.iterdir()} <= {".lock"}


async def test_a_challenge_from_a_call_is_checked_like_any_other(hosted, sign_in, connect, send):
    with pytest.raises(UserError, match="mcp-trim login notes"):
        await send(connect(), call())
    hosted.once["/mcp"].append(web.json_response({}))
    hosted.resource["resource"] = f"{hosted.issuer}/mcp"
    with pytest.raises(UserError, match="for another resource"):
        await sign_in()


async def test_a_login_of_the_first_release_is_found_and_renewed_as_it_was(
    hosted, connect, send, store, config_file
):
    written = Path(__file__).with_name("login_version_1.json").read_text()
    login = json.loads(written)
    config_file.write_text(hosted.config(url=login["resource"], oauth={"account": "work"}))
    assert connect().login_file == store.folder / "16cb3242596ce51e3aa0b5597b98d88d.json"

    config_file.write_text(hosted.config())
    written = written.replace(login["resource"], hosted.url).replace(login["issuer"], hosted.issuer)
    store.folder.mkdir(parents=True)
    connect().login_file.write_text(written)
    hosted.refresh[login["tokens"]["refresh"]] = {"resource": hosted.url, "client_id": "app"}
    assert await send(connect()) == 200
    [(headers, form)] = hosted.seen["/token"]
    assert (headers["Authorization"], form["client_id"]) == ("Basic YXBwOnMzY3JldA==", "app")
    renewed = json.loads(store.file.read_text())
    assert renewed.pop("client").items() >= login["client"].items()
    assert {key for key, value in json.loads(written).items() if renewed.get(key) != value} == {
        "client",
        "tokens",
    }
