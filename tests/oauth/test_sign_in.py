"""The servers that a sign-in meets, and those that it must refuse."""

import base64
import json

import pytest
from aiohttp import web

from harness import free_port
from mcp_trim.base.errors import UserError
from mcp_trim.config.file import Config
from mcp_trim.net.remote import Remote
from mcp_trim.oauth.challenge import bearer_challenge
from mcp_trim.oauth.http import OAuthError, checked_url


@pytest.fixture
def refused(sign_in, store):
    async def check(words, **settings):
        with pytest.raises(UserError, match=words) as raised:
            await sign_in(**settings)
        assert not store.folder.exists()
        return raised.value.message

    return check


async def test_what_the_issuer_is_sent(hosted, sign_in):
    await sign_in(headers={"X-Tenant": "acme"})
    (registration,), (request,) = hosted.asked("/register"), hosted.asked("/authorize")
    assert registration["application_type"] == "native"
    assert registration["token_endpoint_auth_method"] == "none"
    assert registration["redirect_uris"] == [request["redirect_uri"]]
    assert (request["resource"], request["scope"], request["response_type"]) == (hosted.url, "read", "code")
    with_header = {path for path, seen in hosted.seen.items() if "X-Tenant" in seen[0][0]}
    assert with_header == {"/mcp", "/.well-known/oauth-protected-resource/mcp"}


@pytest.mark.parametrize(
    "path", ["/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-protected-resource"]
)
async def test_resource_metadata_that_is_not_announced(hosted, sign_in, path):
    hosted.challenge, hosted.resource_at = "", hosted.origin + path
    assert (await sign_in()).issuer == hosted.issuer


async def test_announced_metadata_behind_a_redirect(hosted, sign_in):
    hosted.challenge = f'Basic realm="a, b", bearer Resource_Metadata="{hosted.origin}/old"'
    hosted.resource_at = f"{hosted.origin}/new"
    hosted.once["/old"].append(web.Response(status=301, headers={"Location": "/new"}))
    assert (await sign_in()).issuer == hosted.issuer


@pytest.mark.parametrize(
    ("tenant", "path"),
    [
        ("", "/.well-known/openid-configuration"),
        ("/", "/.well-known/oauth-authorization-server"),
        ("/acme", "/.well-known/oauth-authorization-server/acme"),
        ("/acme", "/.well-known/openid-configuration/acme"),
        ("/acme", "/acme/.well-known/openid-configuration"),
    ],
)
async def test_where_issuer_metadata_may_be(hosted, sign_in, tenant, path):
    hosted.resource["authorization_servers"] = [f"{hosted.issuer}/gone", hosted.issuer + tenant]
    hosted.metadata |= {"issuer": hosted.issuer + tenant.rstrip("/"), "scopes_supported": None}
    hosted.issuer_at = hosted.issuer + path
    assert (await sign_in()).issuer == hosted.metadata["issuer"]


@pytest.mark.parametrize("published", ["its own", "a copy", "nothing"])
async def test_a_2025_03_26_server(hosted, sign_in, published):
    if published == "a copy":
        hosted.once["/.well-known/oauth-authorization-server"].append(web.json_response(hosted.metadata))
    else:
        hosted.settle(hosted.origin, hosted.origin)
    hosted.challenge, hosted.resource = "", None
    hosted.metadata = None if published == "nothing" else hosted.metadata
    login = await sign_in()
    assert (login.resource, login.token_endpoint) == (hosted.url, f"{hosted.issuer}/token")


async def test_scopes(hosted, sign_in):
    hosted.metadata["scopes_supported"] = ["read", "offline_access"]
    await sign_in()
    hosted.challenge += ', scope="list get"'
    await sign_in()
    await sign_in(oauth={"scopes": ["mine"]})
    await sign_in("write", oauth={"scopes": "mine"})
    await sign_in("erase", oauth={"scopes": "mine"})
    assert [request["scope"] for request in hosted.asked("/authorize")] == [
        "read offline_access",
        "list get offline_access",
        "mine",
        "mine write",
        "mine write erase",
    ]


async def test_a_configured_client(hosted, sign_in, monkeypatch):
    monkeypatch.setenv("APP_SECRET", "s3:cr+t")
    port = free_port()
    oauth = {"client_id": "app", "client_secret": "${APP_SECRET}", "redirect_port": port}
    hosted.once["/token"] += [web.json_response({"error": "invalid_client"}, status=401) for _ in range(2)]
    login = await sign_in(oauth=oauth | {"redirect_host": "localhost"})
    (basic, _), _, (_, posted) = hosted.seen["/token"]
    assert base64.b64decode(basic["Authorization"].removeprefix("Basic ")) == b"app:s3%3Acr%2Bt"
    assert (posted["client_secret"], login.client.auth_method) == ("s3:cr+t", "client_secret_post")
    assert posted["redirect_uri"] == f"http://localhost:{port}/callback"
    assert not hosted.asked("/register")


async def test_a_configured_client_stays_with_its_issuer(hosted, sign_in):
    await sign_in(oauth={"client_id": "app"})
    hosted.settle(hosted.origin, hosted.origin)
    with pytest.raises(UserError, match=r"another issuer.*`mcp-trim logout notes`"):
        await sign_in(oauth={"client_id": "app"})


async def test_a_registration_with_a_secret(hosted, sign_in):
    hosted.metadata["token_endpoint_auth_methods_supported"] = ["private_key_jwt", "client_secret_post"]
    hosted.client_changes = {"client_secret": "issued", "token_endpoint_auth_method": None}
    await sign_in()
    assert hosted.asked("/token")[0]["client_secret"] == "issued"


async def test_a_form_encoded_token_reply(hosted, sign_in):
    hosted.once["/token"].append(web.Response(text="access_token=abc&token_type=bearer&expires_in=90"))
    tokens = (await sign_in()).tokens
    assert (tokens.access, round(tokens.expires_at - tokens.issued_at)) == ("abc", 90)


@pytest.mark.parametrize("promised", [True, False])
async def test_iss(hosted, sign_in, refused, promised):
    hosted.metadata["authorization_response_iss_parameter_supported"] = promised
    hosted.redirect_changes = {"iss": hosted.issuer + "/", "error": "server_error"}
    assert "server_error" not in await refused("`iss`")
    if promised:
        hosted.redirect_changes = {}
        await refused("`iss`")
    assert not hosted.asked("/token")
    hosted.redirect_changes = {"iss": hosted.issuer}
    assert (await sign_in()).tokens.access in hosted.access


@pytest.mark.parametrize("other", ["/mc", "/mcp/admin", "/other", "/mcp?tenant=2"])
async def test_metadata_for_another_path(hosted, refused, other):
    hosted.resource["resource"] = hosted.origin + other
    await refused("for another resource")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"issuer": "someone else"}, "metadata for another issuer"),
        ({"token_endpoint": None}, "no valid token_endpoint"),
        ({"registration_endpoint": None}, "set the upstream's oauth.client_id"),
        ({"code_challenge_methods_supported": None}, "PKCE"),
        ({"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        ({"authorization_endpoint": "authorize"}, "no web URL"),
    ],
)
async def test_unusable_issuer_metadata(hosted, refused, changes, words):
    hosted.metadata |= changes
    await refused(words)
    assert not hosted.asked("/authorize")


async def test_assume_pkce(hosted, sign_in):
    del hosted.metadata["code_challenge_methods_supported"]
    assert (await sign_in(oauth={"assume_pkce": True})).tokens.access in hosted.access


@pytest.mark.parametrize("endpoint", ["authorization_endpoint", "token_endpoint", "registration_endpoint"])
async def test_each_endpoint_must_be_secure(hosted, refused, endpoint):
    hosted.metadata[endpoint] = hosted.metadata[endpoint].replace("http:", "ftp:")
    await refused("only https is safe")
    assert not hosted.asked("/authorize")


@pytest.mark.parametrize(
    ("upstream", "endpoint", "allowed"),
    [
        ("https://notes.test", "https://issuer.test", True),
        ("http://localhost", "http://127.0.0.1", True),
        ("http://localhost", "http://issuer.test", False),
        ("http://notes.test", "http://notes.test", False),
        ("https://notes.test", "http://127.0.0.1", False),
        ("https://notes.test", "https://issuer.test/\x1b[2J", False),
    ],
)
def test_plain_http_only_on_loopback(upstream, endpoint, allowed):
    remote = Remote("", Config().given_url(upstream, {}), client=None)
    if allowed:
        assert str(checked_url(remote, endpoint)) == endpoint
    else:
        with pytest.raises(OAuthError):
            checked_url(remote, endpoint)


@pytest.mark.parametrize(
    ("path", "status", "body", "words"),
    [
        ("/mcp", 503, "", "answered HTTP 503"),
        ("/.well-known/oauth-protected-resource/mcp", 503, "", "answered HTTP 503"),
        ("/.well-known/oauth-authorization-server", 200, "<html>", "publishes no OAuth metadata"),
        pytest.param("/register", 200, " " * 2**21, "over the limit", id="large"),
        ("/register", 403, '{"error": "not_invited"}', "not_invited.*oauth.client_id"),
        ("/token", 400, '{"error": "invalid_grant", "error_description": "Too late"}', "Too late"),
        ("/token", 200, '{"error": "bad_code"}', "bad_code"),
        ("/token", 200, "[]", "no bearer token"),
        ("/token", 200, "7", "no bearer token"),
        ("/token", 200, '{"access_token": "two\\nlines"}', "no bearer token"),
        ("/token", 200, '{"access_token": "a", "token_type": "DPoP"}', "no bearer token"),
    ],
)
async def test_bad_replies(hosted, refused, path, status, body, words):
    hosted.once[path].append(web.Response(status=status, text=body))
    await refused(words)


async def test_a_code_follows_no_redirect_to_another_server(hosted, refused):
    hosted.once["/token"].append(web.Response(status=307, headers={"Location": f"{hosted.origin}/token"}))
    await refused("HTTP 307")
    assert len(hosted.asked("/token")) == 1


async def test_servers_with_no_oauth(hosted, refused):
    hosted.challenge, hosted.resource = "", None
    hosted.once["/register"].append(web.Response(status=404))
    await refused("If it wants an API key")
    hosted.once["/mcp"].append(web.json_response({}))
    await refused("asks for no sign-in")
    await refused("has an Authorization header", headers={"authorization": "Bearer mine"})


@pytest.mark.parametrize(
    ("content", "words"), [("{", "can't be read"), ("[]", "can't be read"), ('{"version": 2}', "newer")]
)
async def test_a_store_that_is_damaged_or_newer_is_left_alone(sign_in, store, content, words):
    await sign_in()
    store.file.write_text(content)
    with pytest.raises(UserError, match=words):
        await sign_in()
    assert store.file.read_text() == content


async def test_a_data_folder_that_cannot_be_made(sign_in, tmp_path):
    (tmp_path / "data").write_text("")
    with pytest.raises(UserError, match="set MCP_TRIM_DATA_DIR"):
        await sign_in()


async def test_two_accounts_at_one_url(sign_in, store):
    logins = [await sign_in(oauth={"account": account}) for account in ("work", "home")]
    stored = {json.loads(path.read_text())["tokens"]["access"] for path in store.folder.glob("*.json")}
    assert stored == {login.tokens.access for login in logins}


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ([], None),
        (['Basic realm="Bearer scope=a"'], None),
        (["Bearer"], {}),
        (
            ["Negotiate abc==", 'Bearer scope = "a b",error=invalid_token'],
            {"scope": "a b", "error": "invalid_token"},
        ),
        ([r'Bearer realm="say \"scope=x\"", DPoP scope="y"'], {"realm": 'say "scope=x"'}),
    ],
)
def test_challenge(headers, expected):
    assert bearer_challenge(headers) == expected
