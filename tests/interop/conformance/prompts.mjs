// The prompts that both revisions ask for.
import { completable } from "@modelcontextprotocol/server";
import { z } from "zod";
import { IMAGE, embeddedResource, promptResult, text } from "./content.mjs";

const WORDS = ["parcel", "parrot", "pepper", "test"];

export function addPrompt(server, name, run, shape = {}) {
  server.registerPrompt(name, { description: `Fixture ${name}`, argsSchema: z.object(shape) }, run);
}

export function addPrompts(server) {
  const word = completable(z.string(), completeWord);
  addPrompt(server, "test_simple_prompt", () => promptResult(text("Say something")));
  addPrompt(server, "test_prompt_with_image", () => promptResult(IMAGE, text("Describe the picture")));
  addPrompt(server, "test_prompt_with_arguments", compare, { arg1: word, arg2: z.string() });
  addPrompt(server, "test_prompt_with_embedded_resource", summarize, { resourceUri: z.string() });
}

function completeWord(prefix) {
  return WORDS.filter((word) => word.startsWith(prefix));
}

function compare({ arg1, arg2 }) {
  return promptResult(text(`Compare ${arg1} with ${arg2}`));
}

function summarize({ resourceUri }) {
  return promptResult(embeddedResource(resourceUri), text("Summarize the resource"));
}
