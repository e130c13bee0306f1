// Serves 2025-11-25: a server and a transport for each session.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { McpServer, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { textResult } from "./content.mjs";
import { EventLog } from "./event-log.mjs";
import { addPrompts } from "./prompts.mjs";
import { addResources } from "./resources.mjs";
import { addServerRequestTools } from "./server-requests.mjs";
import { PAUSE_MS, addCommonTools, addTool } from "./tools.mjs";

const RETRY_MS = 100;

// Closed transports stay here, and answer 404 as an ended session must.
const transports = new Map();

export async function serveLegacy(request) {
  const sessionId = request.headers.get("mcp-session-id");
  const transport = sessionId === null ? await openSession() : transports.get(sessionId);
  if (!transport) return new Response("No such session", { status: 404 });
  return transport.handleRequest(request);
}

async function openSession() {
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (sessionId) => transports.set(sessionId, transport),
    eventStore: new EventLog(),
    retryInterval: RETRY_MS,
  });
  await buildServer().connect(transport);
  return transport;
}

function buildServer() {
  const capabilities = { logging: {}, resources: { subscribe: true } };
  const server = new McpServer({ name: "conformance-legacy", version: "1.0.0" }, { capabilities });
  addCommonTools(server);
  addServerRequestTools(server);
  addPrompts(server);
  addResources(server);
  addTool(server, "test_tool_with_logging", logThreeLines);
  addTool(server, "test_reconnection", answerAfterDisconnect);

  // No resource ever changes, so subscribers need not be remembered.
  server.server.setRequestHandler("resources/subscribe", () => ({}));
  server.server.setRequestHandler("resources/unsubscribe", () => ({}));
  return server;
}

async function logThreeLines(_args, { mcpReq }) {
  for (const line of ["first", "second", "third"]) {
    await mcpReq.log("info", line);
    await sleep(PAUSE_MS);
  }
  return textResult("Logged three lines");
}

/** Ends the call's stream early, so that the client has to resume it to get the result. */
async function answerAfterDisconnect(_args, { http }) {
  http.closeSSE();
  await sleep(RETRY_MS);
  return textResult("Resumed");
}
