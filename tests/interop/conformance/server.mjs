// An HTTP server with the tools, prompts and resources that the MCP conformance suite calls by name.
// Usage: node server.mjs   (prints its URL on stderr)
import { createServer } from "node:http";
import {
  localhostHostValidation,
  localhostOriginValidation,
  toNodeHandler,
} from "@modelcontextprotocol/node";
import { isLegacyRequest } from "@modelcontextprotocol/server";
import { serveLegacy } from "./legacy.mjs";
import { serveModern } from "./modern.mjs";

async function route(request) {
  if (await isLegacyRequest(request)) return serveLegacy(request);
  return serveModern(request);
}

const validateHost = localhostHostValidation();
const validateOrigin = localhostOriginValidation();
const handle = toNodeHandler({ fetch: route });

const listener = createServer((request, response) => {
  if (validateHost(request, response) && validateOrigin(request, response)) handle(request, response);
});
listener.listen(0, "127.0.0.1", () => console.error(`http://127.0.0.1:${listener.address().port}/mcp`));
