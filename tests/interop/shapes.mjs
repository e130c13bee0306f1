// Asks the TypeScript SDK what it makes of messages. Reads a JSON array of {method, part, sender, value} on
// stdin, where `part` is "params" or "result". Prints an array that says of each whether the SDK accepts it.
import { json } from "node:stream/consumers";
import * as types from "@modelcontextprotocol/sdk/types.js";

const RESULTS = {
  initialize: types.InitializeResultSchema,
  ping: types.EmptyResultSchema,
  "logging/setLevel": types.EmptyResultSchema,
  "resources/subscribe": types.EmptyResultSchema,
  "tools/list": types.ListToolsResultSchema,
  "tools/call": types.CallToolResultSchema,
  "prompts/list": types.ListPromptsResultSchema,
  "prompts/get": types.GetPromptResultSchema,
  "resources/list": types.ListResourcesResultSchema,
  "resources/templates/list": types.ListResourceTemplatesResultSchema,
  "resources/read": types.ReadResourceResultSchema,
  "completion/complete": types.CompleteResultSchema,
  "tasks/get": types.GetTaskResultSchema,
  "tasks/list": types.ListTasksResultSchema,
  "roots/list": types.ListRootsResultSchema,
  "sampling/createMessage": types.CreateMessageResultWithToolsSchema,
  "elicitation/create": types.ElicitResultSchema,
};

const REQUESTS = { client: types.ClientRequestSchema, server: types.ServerRequestSchema };
const NOTIFICATIONS = { client: types.ClientNotificationSchema, server: types.ServerNotificationSchema };

function isAccepted({ method, part, sender, value }) {
  if (part === "result") return RESULTS[method].safeParse(value).success;
  const schemas = method.startsWith("notifications/") ? NOTIFICATIONS : REQUESTS;
  return schemas[sender].safeParse({ method, params: value }).success;
}

console.log(JSON.stringify((await json(process.stdin)).map(isAccepted)));
