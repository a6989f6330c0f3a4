// Connects as the official TypeScript SDK does when it negotiates a revision, and prints what its user sees.
// Usage: node typescript_client.mjs NPM_PREFIX URL
import { createRequire } from "node:module";

const [prefix, url] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } = createRequire(`${prefix}/`)("@modelcontextprotocol/client");
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(new StreamableHTTPClientTransport(new URL(url))).catch((error) => console.log(error.message));
await client.close();
