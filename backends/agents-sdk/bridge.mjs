// Gives sandproof the sandboxes of one of the OpenAI Agents SDK's clients, for a whole run.
//
// It writes one JSON object to descriptor 3: socket, version, boundary and lifetime. Then each
// connection to that socket carries one request and one reply. A request has the number of a
// `sandbox`, and an `op` of OPERATIONS below. A failure is an object with error and remedy. When
// standard input ends, or on a signal, every sandbox is destroyed.

import { closeSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";

import { loadClient } from "./clients.mjs";
import { Failure, inTime, inWords } from "./failure.mjs";
import { Sandboxes } from "./sandboxes.mjs";

/**
 * @typedef {import("@openai/agents-core/sandbox").SandboxSession} Session
 * @typedef {{op: string, sandbox: number, command: string, path: string, content: string}} Request
 */

const GREETING = 3;
const LONGEST_SOCKET_PATH = 100;
const LARGEST_FILE = 32 * 1024 * 1024;

const text = /** @type {const} */ ({ type: "string", default: "" });
const { values: settings } = parseArgs({
  options: {
    client: text,
    options: text,
    lifetime: text,
    boundary: text,
    sdk: text,
    most: text,
    "patience-ms": text,
  },
});
const patienceMs = Number(settings["patience-ms"]);

/**
 * @param {string} method
 * @returns {never}
 */
function lack(method) {
  throw new Failure(`the client's sessions have no ${method}()`, "Use a client that has it.");
}

/**
 * Paths are relative to the vendor's workspace, where commands start. Contents are in base64.
 * @type {Record<string, (session: Session, request: Request) => Promise<object>>}
 */
const OPERATIONS = {
  async run(session, { command }) {
    // Only some clients have exec(). All have this, which puts a header before the output.
    const told = await session.execCommand?.({ cmd: command, yieldTimeMs: 2 * patienceMs });
    return { output: (told ?? lack("execCommand")).replace(/^Chunk ID: .*?\nOutput:\n/s, "") };
  },
  async write(session, { path, content }) {
    const entry = /** @type {const} */ ({ type: "file", content: Buffer.from(content, "base64") });
    await (session.materializeEntry?.({ path, entry }) ?? lack("materializeEntry"));
    // The SDK keeps each entry, and copies them all at every later write.
    delete session.state?.manifest?.entries[path];
    return {};
  },
  async read(session, { path }) {
    const content = await session.readFile?.({ path, maxBytes: LARGEST_FILE });
    return { content: Buffer.from(content ?? lack("readFile")).toString("base64") };
  },
};

/**
 * @param {Sandboxes} sandboxes
 * @param {Request} request
 * @returns {Promise<object>}
 */
async function carryOut(sandboxes, request) {
  if (request.op === "open") {
    return { is_new: await sandboxes.open(request.sandbox) };
  }
  if (request.op === "destroy") {
    await sandboxes.destroy(request.sandbox);
    return {};
  }
  const work = OPERATIONS[request.op](await sandboxes.session(request.sandbox), request);
  return inTime(work, patienceMs, `finish a ${request.op}`);
}

/** @param {unknown} error */
function asReply(error) {
  return error instanceof Failure
    ? { error: inWords(error), remedy: error.remedy, hang: error.hang }
    : {
        error: `the client failed: ${inWords(error)}`,
        remedy: "Check the key, the options and the account's quota.",
      };
}

/** @param {string} words */
function parseLifetime(words) {
  const [, count, unit] = /^\s*(\d{1,5})\s*(s|m|min|h)\s*$/.exec(words) ?? [];
  const seconds = Number(count) * (unit === "s" ? 1 : unit === "h" ? 3600 : 60);
  if (!(seconds > 0 && seconds <= 24 * 3600)) {
    throw new Failure(`"${words}" is no lifetime`, "write it as 90s, 20m or 1h, up to 24h");
  }
  return seconds;
}

/**
 * @param {Sandboxes} sandboxes
 * @param {string} directory
 */
function tidyUpAtTheEnd(sandboxes, directory) {
  let isEnding = false;
  const end = async () => {
    if (isEnding) {
      return;
    }
    isEnding = true;
    const failures = await sandboxes.close();
    rmSync(directory, { recursive: true, force: true });
    for (const failure of failures) {
      console.error(`sandproof: ${JSON.stringify(failure)}. It may still cost money.`);
    }
    process.exit(failures.length === 0 ? 0 : 1);
  };
  process.stdin.on("end", end).on("error", end).resume();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    // The SDK's own handlers exit at once.
    process.removeAllListeners(signal).on(signal, end);
  }
  // Nothing that a vendor's package throws in the background may leave sandboxes running.
  process.removeAllListeners("unhandledRejection").on("unhandledRejection", () => {});
  process.on("uncaughtException", end);
}

/** @returns {Promise<object>} */
async function start() {
  const seconds = parseLifetime(settings.lifetime);
  const { client, version, boundary, expires } = await loadClient(settings, seconds, patienceMs);
  const terms = { most: Number(settings.most), lifetimeMs: seconds * 1000, patienceMs };
  const sandboxes = new Sandboxes(client, terms);
  const parent = Buffer.byteLength(tmpdir()) + 30 < LONGEST_SOCKET_PATH ? tmpdir() : "/tmp";
  const directory = mkdtempSync(path.resolve(parent, "sandproof-bridge-"));
  tidyUpAtTheEnd(sandboxes, directory);
  writeFileSync(path.join(directory, "started"), String(Date.now()));
  const server = createServer({ allowHalfOpen: true }, (line) => {
    /** @type {Buffer[]} */
    const chunks = [];
    const answer = async () => carryOut(sandboxes, JSON.parse(Buffer.concat(chunks).toString()));
    line.on("data", (chunk) => chunks.push(Buffer.from(chunk)));
    line.on("end", async () => line.end(JSON.stringify(await answer().catch(asReply))));
    line.on("error", () => line.destroy());
  });
  const socket = path.join(directory, "socket");
  await new Promise((resolve, reject) =>
    server.on("error", reject).listen(socket, () => resolve(0)),
  );
  const keeper = expires ? "the vendor" : "this machine alone";
  return { socket, version, boundary, lifetime: `${settings.lifetime.trim()}, kept by ${keeper}` };
}

writeFileSync(GREETING, JSON.stringify(await start().catch(asReply)));
closeSync(GREETING);
