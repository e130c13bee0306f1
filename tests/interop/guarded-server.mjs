// An MCP server with the tool `echo`, and a mock authorization server. A token lasts for one call.
// Prints its URL on stderr, and appends each secret that it sees to `secrets.txt`.
//   --tls PEM     speak TLS, put the authorization server on a second host, and check the resource
//   --http2       with --tls: speak only HTTP/2
//   --open        want no token
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const METADATA_PATH = "/.well-known/oauth-protected-resource/mcp";
const { values: options } = parseArgs({
  options: { tls: { type: "string" }, http2: { type: "boolean" }, open: { type: "boolean" } },
});
const grants = new Set();
const tokens = new Set();

function secret(value = randomUUID()) {
  appendFileSync("secrets.txt", `${value}\n`);
  return value;
}

function issue(kind) {
  const value = secret();
  kind.add(value);
  return value;
}

function json(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function authorize(query, response) {
  const location = new URL(query.get("redirect_uri"));
  location.searchParams.set("code", issue(grants));
  if (query.has("state")) location.searchParams.set("state", query.get("state"));
  response.writeHead(302, { location: location.href }).end();
}

function giveToken(form, response) {
  if (form.has("code_verifier")) secret(form.get("code_verifier"));
  if (options.tls && form.get("resource") !== `${origin}/mcp`) {
    return json(response, 400, { error: "invalid_target" });
  }
  if (!grants.delete(form.get("code") ?? form.get("refresh_token"))) {
    return json(response, 400, { error: "invalid_grant" });
  }
  json(response, 200, { access_token: issue(tokens), refresh_token: issue(grants), token_type: "Bearer" });
}

async function answerMcp(request, response) {
  const token = request.headers.authorization?.replace("Bearer ", "");
  if (!options.open && !tokens.has(token)) {
    const challenge = `Bearer resource_metadata="${origin}${METADATA_PATH}"`;
    return response.writeHead(401, { "www-authenticate": challenge }).end();
  }
  if (request.method !== "POST") return response.writeHead(405).end();

  const server = new McpServer({ name: "guarded", version: "1.0.0" });
  const echo = { inputSchema: { message: z.string() }, annotations: { readOnlyHint: true } };
  server.registerTool("echo", { description: "Repeats a message.", ...echo }, ({ message }) => {
    tokens.delete(token);
    return { content: [{ type: "text", text: `Echo: ${message}` }] };
  });
  const transport = new StreamableHTTPServerTransport({});
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

async function answer(request, response) {
  const url = new URL(request.url, origin);
  switch (url.pathname) {
    case "/mcp":
      return answerMcp(request, response);
    case METADATA_PATH:
      return json(response, 200, { resource: `${origin}/mcp`, authorization_servers: [issuer] });
    case "/.well-known/oauth-authorization-server":
      return json(response, 200, {
        issuer,
        authorization_endpoint: `${issuer}/authorize`,
        token_endpoint: `${issuer}/token`,
        registration_endpoint: `${issuer}/register`,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      });
    case "/register":
      return json(response, 201, {
        ...JSON.parse(await text(request)),
        client_id: "harbor",
        client_secret: secret(),
      });
    case "/authorize":
      return authorize(url.searchParams, response);
    case "/token":
      return giveToken(new URLSearchParams(await text(request)), response);
    default:
      response.writeHead(404).end();
  }
}

function createServer() {
  if (!options.tls) return http.createServer(answer);
  const pem = readFileSync(options.tls);
  const create = options.http2 ? http2.createSecureServer : https.createServer;
  return create({ cert: pem, key: pem }, answer);
}

async function listen(host) {
  const listener = createServer().listen(0, host);
  await once(listener, "listening");
  return `${options.tls ? "https" : "http"}://${host}:${listener.address().port}`;
}

const origin = await listen(options.tls ? "127.0.0.2" : "127.0.0.1");
const issuer = options.tls ? await listen("127.0.0.3") : origin;
console.error(`${origin}/mcp`);
