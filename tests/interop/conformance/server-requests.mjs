// Tools of 2025-11-25 that send the client a request in the middle of a call.
import { z } from "zod";
import { samplingParams, textResult } from "./content.mjs";
import { addTool } from "./tools.mjs";

const ACCOUNT_FIELDS = { username: { type: "string" }, email: { type: "string" } };

// The suite compares these names and values with its own.
const FIELDS_WITH_DEFAULTS = {
  name: { type: "string", default: "John Doe" },
  age: { type: "integer", default: 30 },
  score: { type: "number", default: 95.5 },
  status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
  verified: { type: "boolean", default: true },
};

// The suite's client answers with these values whatever it is offered, and the SDK checks the answer.
const OPTIONS = ["option1", "option2"];
const TITLED_OPTIONS = [
  { const: "value1", title: "One" },
  { const: "value2", title: "Two" },
];
const ENUM_FIELDS = {
  untitledSingle: { type: "string", enum: OPTIONS },
  titledSingle: { type: "string", oneOf: TITLED_OPTIONS },
  legacyEnum: { type: "string", enum: ["opt1", "opt2"], enumNames: ["One", "Two"] },
  untitledMulti: { type: "array", items: { type: "string", enum: OPTIONS } },
  titledMulti: { type: "array", items: { anyOf: TITLED_OPTIONS } },
};

export function addServerRequestTools(server) {
  addTool(server, "test_sampling", sample, { prompt: z.string() });
  addTool(server, "test_elicitation", askForAccount, { message: z.string() });
  addTool(server, "test_elicitation_sep1034_defaults", askWithDefaults);
  addTool(server, "test_elicitation_sep1330_enums", askWithEnums);
}

async function sample({ prompt }, { mcpReq }) {
  const reply = await mcpReq.requestSampling(samplingParams(prompt), onCallStream(mcpReq));
  return textResult(`The model said: ${reply.content.text}`);
}

function askForAccount({ message }, { mcpReq }) {
  return elicit(mcpReq, message, ACCOUNT_FIELDS);
}

function askWithDefaults(_args, { mcpReq }) {
  return elicit(mcpReq, "Check your profile", FIELDS_WITH_DEFAULTS);
}

function askWithEnums(_args, { mcpReq }) {
  return elicit(mcpReq, "Choose from each list", ENUM_FIELDS);
}

async function elicit(mcpReq, message, properties) {
  const requestedSchema = { type: "object", properties };
  const reply = await mcpReq.elicitInput({ message, requestedSchema }, onCallStream(mcpReq));
  return textResult(`The user said: ${JSON.stringify(reply)}`);
}

/** Keeps a request off the GET stream, which the client may not have opened yet. */
function onCallStream(mcpReq) {
  return { relatedRequestId: mcpReq.id };
}
