"""Where Microsoft's and Google's issuers depart from the specifications, which their metadata doesn't say.

Each is known by its authorization endpoint's path, since Microsoft's has many hosts. An issuer gains
nothing by taking such a path: it only changes what that same issuer is asked.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from yarl import URL

_ANY_TENANT = "/{tenantid}/"


class Quirks(NamedTuple):
    refuses_resource: bool = False
    unlisted_pkce: bool = False
    # None follows OpenID Connect, where the scope offline_access needs prompt=consent.
    parameters_for_refresh_token: Mapping[str, str] | None = None


_BY_PATH = {
    # Entra ID names the resource in each scope. With prompt=consent, it would turn away users whose
    # administrator has consented for them.
    "/oauth2/v2.0/authorize": Quirks(
        refuses_resource=True, unlisted_pkce=True, parameters_for_refresh_token={}
    ),
    # Without prompt=consent, Google gives a refresh token only at a user's first sign-in.
    "/o/oauth2/v2/auth": Quirks(parameters_for_refresh_token={"access_type": "offline", "prompt": "consent"}),
}


def quirks_of(authorization_endpoint: str) -> Quirks:
    path = URL(authorization_endpoint).path
    return next((quirks for ending, quirks in _BY_PATH.items() if path.endswith(ending)), Quirks())


def as_multi_tenant(name: str) -> str:
    """What Entra ID's metadata calls an issuer that stands for many tenants. Other names stay as they are."""
    return re.sub(r"^(https?://[^/]+)/(?:common|organizations)/", rf"\1{_ANY_TENANT}", name)


def answers_for(issuer: str, iss: str) -> bool:
    """Whether a redirect's `iss` is this issuer, or one of its tenants."""
    return bool(re.fullmatch(re.escape(issuer).replace(re.escape(_ANY_TENANT), r"/[\w-]+/", 1), iss))
