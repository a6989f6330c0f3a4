// Other people's issuers on loopback, each with a small MCP server behind it.
// Usage: node npm_issuers.mjs NPM_PREFIX ISSUER, with $PORT.
import http from "node:http";
import { createRequire, registerHooks } from "node:module";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [prefix, issuer] = process.argv.slice(2);
const origin = `http://127.0.0.1:${process.env.PORT}`;
const resource = `${origin}/mcp`;
const load = (name) => import(pathToFileURL(createRequire(`${prefix}/`).resolve(name)));

// GET /app?method=M gives the id and secret of an app that must authenticate in that way.
const METHODS = ["client_secret_basic", "client_secret_post"];
const SECRET = "s3:cr+t";
const REDIRECT = "http://127.0.0.1/callback";

// Anyone may list the tools. A call needs a token, and its result is that token.
const isCall = (body) => body.includes('"tools/call"');
function answer(body, authorization) {
  const { id } = JSON.parse(body);
  const result = isCall(body) ? { content: [{ type: "text", text: authorization }] } : { tools: [] };
  return JSON.stringify({ jsonrpc: "2.0", id, result });
}

async function oidcProvider() {
  const { default: Provider } = await load("oidc-provider");
  const provider = new Provider(origin, {
    clients: METHODS.map((method) => ({
      client_id: method,
      client_secret: SECRET,
      token_endpoint_auth_method: method,
      application_type: "native",
      redirect_uris: [REDIRECT],
      grant_types: ["authorization_code", "refresh_token"],
    })),
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: { getResourceServerInfo: () => ({ scope: "notes" }) },
    },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    rotateRefreshToken: true,
  });
  const issue = provider.callback();

  async function approve(request, response) {
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: "user", clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, params.scope);
    const result = { login: { accountId: "user" }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  }

  return async (request, response) => {
    const reply = (body) => response.writeHead(200, { "Content-Type": "application/json" }).end(body);
    const [path, method] = request.url.split("?method=");
    if (path === "/app") return reply(JSON.stringify({ client_id: method, client_secret: SECRET }));
    if (request.url.startsWith("/interaction/")) return approve(request, response);
    // No well-known path has this, so only the refusal of a call leads to it.
    if (request.url === "/metadata") return reply(JSON.stringify({ resource, authorization_servers: [origin] }));
    if (request.url !== "/mcp") return issue(request, response);
    const [body, authorization = ""] = [await text(request), request.headers.authorization];
    const token = await provider.AccessToken.find(authorization.replace("Bearer ", ""));
    if (!isCall(body) || (token?.aud === resource && token.scopes.has("notes"))) {
      return reply(answer(body, authorization));
    }
    const challenge = `Bearer resource_metadata="${origin}/metadata", scope="notes"`;
    response.writeHead(401, { "WWW-Authenticate": challenge }).end();
  };
}

async function cloudflare() {
  // It needs one class and a key-value store of the Workers runtime.
  const runtime = { url: "data:text/javascript,export class WorkerEntrypoint {}", shortCircuit: true };
  registerHooks({ resolve: (name, context, next) => (name === "cloudflare:workers" ? runtime : next(name, context)) });
  const stored = new Map();
  const OAUTH_KV = {
    get: async (key, options) => (options ? JSON.parse(stored.get(key) ?? null) : (stored.get(key) ?? null)),
    put: async (key, value) => void stored.set(key, value),
    delete: async (key) => void stored.delete(key),
    list: async ({ prefix = "" }) => ({
      keys: [...stored.keys()].filter((name) => name.startsWith(prefix)).map((name) => ({ name })),
      list_complete: true,
    }),
  };
  const { OAuthProvider } = await load("@cloudflare/workers-oauth-provider");
  const mcp = async (request) => Response.json(JSON.parse(answer(await request.text(), request.headers.get("Authorization"))));
  const provider = new OAuthProvider({
    apiRoute: "/mcp",
    apiHandler: { fetch: mcp },
    defaultHandler: {
      async fetch(request, { OAUTH_PROVIDER: helpers }) {
        const { pathname, searchParams } = new URL(request.url);
        if (pathname === "/app") {
          const app = { redirectUris: [REDIRECT], tokenEndpointAuthMethod: searchParams.get("method") };
          const { clientId, clientSecret } = await helpers.createClient(app);
          return Response.json({ client_id: clientId, client_secret: clientSecret });
        }
        if (pathname !== "/authorize") return new Response(null, { status: 404 });
        const asked = await helpers.parseAuthRequest(request);
        const approval = { request: asked, userId: "user", scope: asked.scope, metadata: {}, props: {} };
        return Response.redirect((await helpers.completeAuthorization(approval)).redirectTo);
      },
    },
    authorizeEndpoint: "/authorize",
    tokenEndpoint: "/token",
    clientRegistrationEndpoint: "/register",
    scopesSupported: ["notes"],
    requiredScopes: ["notes"],
    resourceMetadata: { resource, authorization_servers: [origin] },
  });

  return async (request, response) => {
    const { method, headers, url } = request;
    const body = await text(request);
    const asked = new Request(origin + url, { method, headers, body: body || undefined });
    const reply = await (url === "/mcp" && !isCall(body) ? mcp(asked) : provider.fetch(asked, { OAUTH_KV }, {}));
    response.writeHead(reply.status, [...reply.headers].flat()).end(await reply.text());
  };
}

async function lazyAuth() {
  process.env.REACTIVE_AUTH_ONLY = "1";
  return (await load("@modelcontextprotocol/server-lazy-auth")).createApp();
}

const handler = await { "oidc-provider": oidcProvider, cloudflare, "lazy-auth": lazyAuth }[issuer]();
http.createServer(handler).listen(process.env.PORT, "127.0.0.1");
