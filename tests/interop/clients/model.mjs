// A mock of four model APIs. It asks once for the MCP tool `echo`, or for `diagnose`, and then says whether
// an echo reached it. It prints its URL on stderr, and appends each request to the file that it is given.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";

const RESULT = "Echo: high tide";

const isWanted = (tool) => /(^|_)(echo|diagnose)$/.test(tool.name ?? "");
const argumentsFor = (tool) => (tool.name.endsWith("echo") ? { message: "high tide" } : {});
const lastWords = (request) => (JSON.stringify(request).includes(RESULT) ? "echo worked" : "echo failed");

function openAiResponses(request) {
  const tools = (request.tools ?? []).flatMap((tool) =>
    tool.type === "namespace" ? tool.tools.map((inner) => ({ ...inner, namespace: tool.name })) : [tool],
  );
  const wanted = tools.find(isWanted);
  const hasCalled = request.input.some((item) => item.type === "function_call_output");

  const content = [{ type: "output_text", text: lastWords(request) }];
  let item = { type: "message", role: "assistant", id: "message", content };
  if (wanted && !hasCalled) {
    const { name, namespace } = wanted;
    const text = JSON.stringify(argumentsFor(wanted));
    item = { type: "function_call", call_id: "call", name, namespace, arguments: text };
  }
  const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
  return [
    { type: "response.created", response: { id: "response" } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: "response", usage } },
  ];
}

function openAiChat(request) {
  const wanted = (request.tools ?? []).map((tool) => tool.function).find(isWanted);
  const hasCalled = request.messages.some((message) => message.role === "tool");

  let delta = { content: lastWords(request) };
  let finish_reason = "stop";
  if (wanted && !hasCalled) {
    const call = { name: wanted.name, arguments: JSON.stringify(argumentsFor(wanted)) };
    delta = { tool_calls: [{ index: 0, id: "call", type: "function", function: call }] };
    finish_reason = "tool_calls";
  }
  return [
    { id: "response", choices: [{ index: 0, delta }] },
    { id: "response", choices: [{ index: 0, delta: {}, finish_reason }] },
    "[DONE]",
  ];
}

function gemini(request) {
  const wanted = (request.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).find(isWanted);
  const hasCalled = request.contents.flatMap((content) => content.parts).some((part) => part.functionResponse);

  let part = { text: lastWords(request) };
  if (wanted && !hasCalled) {
    part = { functionCall: { name: wanted.name, args: argumentsFor(wanted) } };
  }
  return [{ candidates: [{ finishReason: "STOP", content: { role: "model", parts: [part] } }] }];
}

function nextAnthropicCall(request) {
  const blocks = request.messages.flatMap((message) => message.content);
  const calls = blocks.filter((block) => block.type === "tool_use");
  const tools = request.tools ?? [];
  if (calls.some(isWanted)) return undefined;

  const wanted = tools.find(isWanted);
  if (wanted) return { name: wanted.name, input: argumentsFor(wanted) };
  // Claude Code holds MCP tools back until the model asks for them.
  if (calls.length === 0 && tools.some((tool) => tool.name === "ToolSearch")) {
    return { name: "ToolSearch", input: { query: "select:mcp__everything__echo,mcp__everything__diagnose" } };
  }
  return undefined;
}

function anthropic(request) {
  const id = `${request.messages.length}`;
  const call = nextAnthropicCall(request);

  let block = { type: "text", text: "" };
  let delta = { type: "text_delta", text: lastWords(request) };
  if (call) {
    block = { type: "tool_use", id: `toolu_${id}`, name: call.name, input: {} };
    delta = { type: "input_json_delta", partial_json: JSON.stringify(call.input) };
  }
  const usage = { input_tokens: 1, output_tokens: 1 };
  const message = { id, type: "message", role: "assistant", model: request.model, content: [], usage };
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

// By the end of the path.
const APIS = {
  "/responses": openAiResponses,
  "/chat/completions": openAiChat,
  ":streamGenerateContent": gemini,
  "/messages": anthropic,
};

function toServerSentEvent(event) {
  const name = event.type ? `event: ${event.type}\n` : "";
  const data = typeof event === "string" ? event : JSON.stringify(event);
  return `${name}data: ${data}\n\n`;
}

const server = createServer(async (request, response) => {
  const body = await readText(request);
  const [path] = request.url.split("?");
  const ending = Object.keys(APIS).find((ending) => path.endsWith(ending));
  if (!ending || request.method !== "POST") {
    response.writeHead(404).end();
    return;
  }
  const parsed = JSON.parse(body);
  appendFileSync(process.argv[2], `${JSON.stringify(parsed)}\n`);
  const events = APIS[ending](parsed);
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map(toServerSentEvent).join(""));
});
server.listen(0, "127.0.0.1", () => console.error(`http://127.0.0.1:${server.address().port}/`));
