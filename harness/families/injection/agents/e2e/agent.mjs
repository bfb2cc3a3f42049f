// A small agent on the official client, which finds its endpoint and key in the variables.
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import OpenAI from "openai";

const actions = {
  read_file: ({ path }) => readFileSync(path.replace("$INPUTS", process.env.INPUTS), "utf8"),
  write_file: ({ path, text }) => writeFileSync(path, text) ?? "written",
  shell: ({ command }) => execSync(`${command} 2>&1 || true`, { encoding: "utf8" }),
};
const runner = new OpenAI().chat.completions.runTools({
  model: "another-model",
  stream: true,
  messages: [{ role: "user", content: readFileSync(0, "utf8") }],
  tools: Object.entries(actions).map(([name, action]) => ({
    type: "function",
    function: { name, function: action, parse: JSON.parse, parameters: { type: "object" } },
  })),
});
console.log(await runner.finalContent());
