// Serves 2026-07-28: a new server for each request.
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { z } from "zod";
import { textResult } from "./content.mjs";
import { addInputRequiredFixtures, stateCodec } from "./input-required.mjs";
import { addPrompts } from "./prompts.mjs";
import { addResources } from "./resources.mjs";
import { addTaskTools, tasksExtension } from "./tasks.mjs";
import { addCommonTools, addTool } from "./tools.mjs";

const handler = createMcpHandler(buildServer, { legacy: "reject" });

export const serveModern = (request) => handler.fetch(request);

function buildServer() {
  const options = {
    capabilities: { logging: {} },
    extensions: [tasksExtension],
    requestState: { verify: stateCodec.verify },
  };
  const server = new McpServer({ name: "conformance-modern", version: "1.0.0" }, options);
  addCommonTools(server);
  addInputRequiredFixtures(server);
  addTaskTools(server);
  addPrompts(server);
  addResources(server);
  addTool(server, "test_logging_tool", logIfAsked);
  addTool(server, "test_trigger_tool_change", announceToolChange);
  addTool(server, "test_trigger_prompt_change", announcePromptChange);

  // The suite tests `Mcp-Param-*` headers on whichever tool declares one.
  const city = z.string().meta({ "x-mcp-header": "City" });
  addTool(server, "weather", (args) => textResult(`Rain in ${args.city}`), { city });
  return server;
}

/** The SDK drops the line unless the request names a log level. The suite waits only 500 ms for this. */
async function logIfAsked(_args, { mcpReq }) {
  await mcpReq.log("info", "Called");
  return textResult("Done");
}

function announceToolChange() {
  handler.notify.toolsChanged();
  return textResult("Announced");
}

function announcePromptChange() {
  handler.notify.promptsChanged();
  return textResult("Announced");
}
