// Tools and a prompt of 2026-07-28 that answer `input_required`, and finish when the client calls again.
import { randomBytes } from "node:crypto";
import {
  CLIENT_CAPABILITIES_META_KEY,
  acceptedContent,
  createRequestStateCodec,
  inputRequired,
} from "@modelcontextprotocol/server";
import { promptResult, samplingParams, text, textResult } from "./content.mjs";
import { addPrompt } from "./prompts.mjs";
import { addTool } from "./tools.mjs";

// Signs `requestState`, so that a change to it on the way is refused.
export const stateCodec = createRequestStateCodec({ key: randomBytes(32) });

/** An elicitation request with one field. */
export function askFor(field, type = "string") {
  const requestedSchema = { type: "object", properties: { [field]: { type } }, required: [field] };
  return inputRequired.elicit({ message: `Fill in "${field}"`, requestedSchema });
}

const ASK_MODEL = inputRequired.createMessage(samplingParams("Say something"));
const ASK_ROOTS = inputRequired.listRoots();

export function addInputRequiredFixtures(server) {
  addTool(server, "test_input_required_result_elicitation", greetUser);
  addTool(server, "test_input_required_result_sampling", echoAnswers({ capital_question: ASK_MODEL }));
  addTool(server, "test_input_required_result_list_roots", echoAnswers({ client_roots: ASK_ROOTS }));
  addTool(server, "test_input_required_result_request_state", confirmWithState);
  addTool(server, "test_input_required_result_tampered_state", confirmWithState);
  addTool(server, "test_input_required_result_multiple_inputs", askThreeAtOnce);
  addTool(server, "test_input_required_result_multi_round", askInTwoRounds);
  addTool(server, "test_input_required_result_capabilities", askWhatClientSupports);
  addTool(server, "test_streaming_elicitation", greetUser);
  // The SDK answers -32021 in place of a sampling request to a client without that capability.
  addTool(server, "test_missing_capability", echoAnswers({ reply: ASK_MODEL }));
  addPrompt(server, "test_input_required_result_prompt", promptWithContext);
}

function hasAnswers(mcpReq, inputRequests) {
  return Object.keys(inputRequests).every((key) => mcpReq.inputResponses?.[key] !== undefined);
}

/** Makes a tool that asks until it has every answer, and then returns the answers. */
function echoAnswers(inputRequests) {
  return (_args, { mcpReq }) => {
    if (!hasAnswers(mcpReq, inputRequests)) return inputRequired({ inputRequests });
    return textResult(JSON.stringify(mcpReq.inputResponses ?? {}));
  };
}

async function askWithState(inputRequests, state) {
  const requestState = await stateCodec.mint(state);
  return inputRequired({ inputRequests, requestState });
}

function greetUser(_args, { mcpReq }) {
  const user = acceptedContent(mcpReq.inputResponses, "user_name");
  if (!user) return inputRequired({ inputRequests: { user_name: askFor("name") } });
  return textResult(`Hello, ${user.name}!`);
}

function confirmWithState(_args, { mcpReq }) {
  const requests = { confirm: askFor("ok", "boolean") };
  if (mcpReq.requestState() && hasAnswers(mcpReq, requests)) return textResult("state-ok");
  return askWithState(requests, "asked");
}

function askThreeAtOnce(_args, { mcpReq }) {
  const requests = { user_name: askFor("name"), greeting: ASK_MODEL, client_roots: ASK_ROOTS };
  if (mcpReq.requestState() && hasAnswers(mcpReq, requests)) return textResult("Got all three");
  return askWithState(requests, "asked");
}

function askInTwoRounds(_args, { mcpReq }) {
  // The last call carries only the second answer, so the state holds the first.
  const user = mcpReq.requestState()?.user ?? acceptedContent(mcpReq.inputResponses, "step1");
  if (!user) return askWithState({ step1: askFor("name") }, {});

  const taste = acceptedContent(mcpReq.inputResponses, "step2");
  if (!taste) return askWithState({ step2: askFor("color") }, { user });
  return textResult(`${user.name} likes ${taste.color}`);
}

function askWhatClientSupports(args, context) {
  const capabilities = context.mcpReq.envelope[CLIENT_CAPABILITIES_META_KEY];
  const requests = {};
  if (capabilities.elicitation) requests.user_name = askFor("name");
  if (capabilities.sampling) requests.greeting = ASK_MODEL;
  return echoAnswers(requests)(args, context);
}

function promptWithContext(_args, { mcpReq }) {
  const answer = acceptedContent(mcpReq.inputResponses, "user_context");
  if (!answer) return inputRequired({ inputRequests: { user_context: askFor("context") } });
  return promptResult(text(`Bear in mind: ${answer.context}`));
}
