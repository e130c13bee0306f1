// Tools for the tasks extension of 2026-07-28.
import { setTimeout as sleep } from "node:timers/promises";
import { INTERNAL_ERROR, acceptedContent, inputRequired } from "@modelcontextprotocol/server";
import {
  InMemoryTaskStore,
  TasksExtension,
  declaresTasksExtension,
} from "@modelcontextprotocol/server/ext/tasks";
import { z } from "zod";
import { textResult } from "./content.mjs";
import { askFor } from "./input-required.mjs";
import { addTool, failOnPurpose } from "./tools.mjs";

// Each request gets a new server, so the tasks live here.
const store = new InMemoryTaskStore();
export const tasksExtension = new TasksExtension(store, { defaultPollIntervalMs: 100 });

export function addTaskTools(server) {
  addTool(server, "greet", ({ name }) => textResult(`Hello, ${name}!`), { name: z.string() });
  addTool(server, "slow_compute", waitAsTaskIfAble, { seconds: z.number(), label: z.string().optional() });
  addTool(server, "failing_job", (_args, context) => startTask(context, failOnPurpose));
  addTool(server, "protocol_error_job", (_args, context) => startTask(context, crash));
  addTool(server, "confirm_delete", (_args, context) => startTask(context, askOne), { filename: z.string() });
  addTool(server, "multi_input", (_args, context) => startTask(context, askTwo));
  addTool(server, "test_tool_with_task", askThenStartTask);
}

/** Returns the task's handle without waiting for `work`. Refuses a client that lacks the extension. */
async function startTask(context, work) {
  const created = await tasksExtension.create(context);
  runTask(store.handle(created.taskId), work);
  return created;
}

async function runTask(task, work) {
  try {
    const result = await work(task);
    await task.complete(result);
  } catch (error) {
    // This leaves a cancelled task as it is.
    await task.fail({ code: INTERNAL_ERROR, message: error.message });
  }
}

function waitAsTaskIfAble({ seconds }, context) {
  if (!declaresTasksExtension(context)) return wait(seconds, context.mcpReq.signal);
  return startTask(context, (task) => wait(seconds, task.signal));
}

async function wait(seconds, signal) {
  await sleep(seconds * 1000, undefined, { signal });
  return textResult(`Waited ${seconds} s`);
}

function crash() {
  throw new Error("Crashed on purpose");
}

async function askOne(task) {
  const answers = await task.requireInput({ confirm: askFor("confirm", "boolean") });
  return textResult(JSON.stringify(answers));
}

async function askTwo(task) {
  const answers = await task.requireInput({ name: askFor("name"), confirm: askFor("confirm", "boolean") });
  return textResult(JSON.stringify(answers));
}

function askThenStartTask(_args, context) {
  const user = acceptedContent(context.mcpReq.inputResponses, "user_name");
  if (!user) return inputRequired({ inputRequests: { user_name: askFor("name") } });
  return startTask(context, () => textResult(`Hello, ${user.name}!`));
}
