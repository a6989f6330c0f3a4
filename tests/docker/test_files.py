"""What can be checked of docker/ without building it."""

import tomllib

from aiohttp import web
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from ruamel.yaml import YAML

from harness import LIST, ROOT, free_port, list_reply


def test_every_dependency_is_pinned_to_a_version_that_the_project_accepts():
    lines = (ROOT / "docker/requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        assert pins.get(canonicalize_name(needed.name), "0") in needed.specifier, needed


async def test_the_kubernetes_sidecar_works_with_its_own_arguments(serve, mock, http):
    async def answer(_request):
        return web.Response(body=list_reply(), content_type="application/json")

    deployment, service = YAML(typ="safe").load_all(ROOT / "docker/kubernetes.yaml")
    pod = deployment["spec"]["template"]
    assert pod["spec"]["enableServiceLinks"] is False  # Or the server gets MCP_SERVER_PORT=tcp://...
    sidecar, port = pod["spec"]["containers"][1], free_port()
    arguments = [await mock(answer), *sidecar["args"][1:], "--host", "0.0.0.0", "--port", port]
    serve(*arguments, env={sidecar["env"][0]["name"]: "from-the-secret"})

    local, name = f"http://127.0.0.1:{port}", {"Host": f"{service['metadata']['name']}:8787"}
    for probe in ("readinessProbe", "livenessProbe"):
        async with http.get(local + sidecar[probe]["httpGet"]["path"], headers=name) as reply:
            assert reply.status == 200
    token = {**name, "X-MCP-Trim-Token": "from-the-secret"}
    async with http.post(f"{local}/mcp", json=LIST, headers=token) as reply:
        assert await reply.read() == list_reply(filler=False)
    scrape = local + pod["metadata"]["annotations"]["prometheus.io/path"]
    async with http.get(scrape, headers={**name, "Authorization": "Bearer from-the-secret"}) as reply:
        assert "# TYPE" in await reply.text()
