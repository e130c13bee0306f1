// A server on stdio that offers what a JSON file says: {tools, instructions, result, discovery}. Each call gets
// the result. `discovery` says what it makes of `server/discover`: "refused", "ignored", "fatal" or "required".
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { tools, instructions, result, discovery = "refused" } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const serverInfo = { name: "scripted", version: "1" };
const capabilities = { tools: {} };
const supported = ["2026-07-28"];

const LEGACY = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities, serverInfo, instructions }),
  ping: () => ({}),
  "tools/list": () => ({ tools }),
  "tools/call": () => result,
};

const complete = { resultType: "complete", _meta: { "io.modelcontextprotocol/serverInfo": serverInfo } };
const cacheable = { ...complete, ttlMs: 0, cacheScope: "private" };
const MODERN = {
  "server/discover": () => ({ supportedVersions: supported, capabilities, instructions, ...cacheable }),
  "tools/list": () => ({ tools, ...cacheable }),
  "tools/call": () => ({ ...result, ...complete }),
};

function reply(method, params) {
  if (method === "initialize" && discovery === "required") {
    const data = { supported, requested: params.protocolVersion };
    return { error: { code: -32022, message: "Unsupported protocol version", data } };
  }
  if (method === "tools/call" && !tools.some((tool) => tool.name === params.name)) {
    return { error: { code: -32602, message: "Unknown tool" } };
  }
  const handler = (discovery === "required" ? MODERN : LEGACY)[method];
  return handler ? { result: handler(params) } : { error: { code: -32601, message: "Method not found" } };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === "server/discover" && discovery === "fatal") process.exit(1);
  if (method === "server/discover" && discovery === "ignored") continue;
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply(method, params) }));
}
