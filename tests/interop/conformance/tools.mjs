// The tools that both revisions ask for, and a shorthand for adding a tool.
import { setTimeout as sleep } from "node:timers/promises";
import { fromJsonSchema } from "@modelcontextprotocol/server";
import { z } from "zod";
import { AUDIO, IMAGE, embeddedResource, text, textResult } from "./content.mjs";

// Notifications are spaced out, so that each crosses the proxy as a chunk of its own.
export const PAUSE_MS = 50;

// The suite looks for these keywords, and some of these names, in the tool list.
const CONTACT_SCHEMA = fromJsonSchema({
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  $defs: { address: { $anchor: "addressDef", type: "string" } },
  properties: { address: { $ref: "#/$defs/address" }, stamps: { type: "integer" }, fax: { type: "string" } },
  allOf: [{ anyOf: [{ required: ["address"] }, { required: ["fax"] }] }],
  if: { required: ["address"] },
  then: { required: ["stamps"] },
  else: { required: ["fax"] },
  additionalProperties: false,
});

/** Adds a tool. The suite wants every tool to have a description, but takes any. */
export function addTool(server, name, run, shape = {}) {
  server.registerTool(name, { description: `Fixture ${name}`, inputSchema: z.object(shape) }, run);
}

export function addCommonTools(server) {
  const resource = embeddedResource("test://embedded-resource");
  addTool(server, "test_simple_text", () => textResult("Some text"));
  addTool(server, "test_image_content", () => ({ content: [IMAGE] }));
  addTool(server, "test_audio_content", () => ({ content: [AUDIO] }));
  addTool(server, "test_embedded_resource", () => ({ content: [resource] }));
  addTool(server, "test_multiple_content_types", () => ({ content: [text("Three kinds"), IMAGE, resource] }));
  addTool(server, "test_error_handling", failOnPurpose);
  addTool(server, "test_tool_with_progress", reportProgress);

  const contact = { description: "Takes an address or a fax number", inputSchema: CONTACT_SCHEMA };
  server.registerTool("json_schema_2020_12_tool", contact, () => textResult("Noted"));
}

export function failOnPurpose() {
  return { ...textResult("Failed on purpose"), isError: true };
}

async function reportProgress(_args, { mcpReq }) {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return textResult("No progress was asked for");

  for (const progress of [0, 50, 100]) {
    const params = { progressToken, progress, total: 100 };
    await mcpReq.notify({ method: "notifications/progress", params });
    await sleep(PAUSE_MS);
  }
  return textResult("Reported progress");
}
