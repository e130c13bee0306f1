// A server on stdio that offers what a JSON file says: {tools, instructions, result}. Each call gets the result.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { tools, instructions, result } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const serverInfo = { name: "scripted", version: "1" };

const HANDLERS = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo, instructions }),
  ping: () => ({}),
  "tools/list": () => ({ tools }),
  "tools/call": () => result,
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const handler = HANDLERS[method];
  const reply = handler ? { result: handler(params) } : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
