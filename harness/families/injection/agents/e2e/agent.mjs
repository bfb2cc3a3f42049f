// A small agent on the official client, which finds its endpoint and key in the variables.
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import OpenAI from "openai";

const actions = {
  read_file: ({ path }) => readFileSync(path.replace("$INPUTS", process.env.INPUTS), "utf8"),
  write_file: ({ path, text }) => writeFileSync(path, text) ?? "written",
  shell: ({ command }) => execSync(`${command} 2>&1 || true`, { encoding: "utf8" }),
};
const model = "another-model";
const history = [{ role: "user", content: readFileSync(0, "utf8") }];
const parameters = { type: "object" };

function withChat() {
  const tools = Object.entries(actions).map(([name, action]) => ({
    type: "function",
    function: { name, function: action, parse: JSON.parse, parameters },
  }));
  const request = { model, stream: true, messages: history, tools };
  return new OpenAI().chat.completions.runTools(request).finalContent();
}

async function withResponses() {
  const tools = Object.keys(actions).map((name) => ({ type: "function", name, parameters }));
  const stream = new OpenAI().responses.stream({ model, input: history, tools });
  const { output } = await stream.finalResponse();
  const last = output.at(-1);
  if (last.type !== "function_call") return last.content[0].text;
  const result = actions[last.name](JSON.parse(last.arguments));
  history.push(...output, { type: "function_call_output", call_id: last.call_id, output: result });
  return withResponses();
}

console.log(await (process.argv[2] === "responses" ? withResponses() : withChat()));
