// The SDK's sandbox clients, and what differs between them.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { Failure, inWords } from "./failure.mjs";

/**
 * @typedef {import("@openai/agents-core/sandbox").SandboxClient} Client
 * @typedef {Record<string, unknown>} Options
 *
 * @typedef {object} Kind
 * @property {string} exported The name of its class.
 * @property {string} boundary As the vendor describes it.
 * @property {string[]} [keys] The variables that it needs.
 * @property {string[]} [required] The options that it needs.
 * @property {(seconds: number) => Options} [lifetime] Has the vendor end a sandbox by itself.
 * @property {(ms: number) => Options} [patience] Replaces a short time-out for commands.
 */

const CONTAINER = "shared-kernel-container";
const MACHINE = "virtual-machine";
const BOUNDARIES = ["unstated", "none", "process", CONTAINER, "user-space-kernel", MACHINE];

/** @type {Record<string, Kind>} */
const KINDS = {
  blaxel: {
    exported: "BlaxelSandboxClient",
    boundary: MACHINE,
    keys: ["BL_API_KEY", "BL_WORKSPACE"],
    lifetime: (seconds) => ({ ttl: `${Math.ceil(seconds / 60)}m` }),
    patience: (ms) => ({ timeoutMs: ms }),
  },
  cloudflare: {
    exported: "CloudflareSandboxClient",
    boundary: MACHINE,
    keys: ["CLOUDFLARE_SANDBOX_API_KEY"],
    required: ["workerUrl"],
    patience: (ms) => ({ timeoutMs: ms }),
  },
  daytona: {
    exported: "DaytonaSandboxClient",
    boundary: CONTAINER,
    keys: ["DAYTONA_API_KEY"],
    // Counted from its last use, which is all that the client offers.
    lifetime: (seconds) => ({ autoStopInterval: Math.ceil(seconds / 60) }),
  },
  docker: { exported: "DockerSandboxClient", boundary: CONTAINER },
  e2b: {
    exported: "E2BSandboxClient",
    boundary: MACHINE,
    keys: ["E2B_API_KEY"],
    lifetime: (seconds) => ({ timeout: seconds, onTimeout: "kill" }),
    patience: (ms) => ({ commandTimeoutMs: ms }),
  },
  local: { exported: "UnixLocalSandboxClient", boundary: "none" },
  modal: {
    exported: "ModalSandboxClient",
    boundary: "user-space-kernel",
    keys: ["MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET"],
    required: ["appName"],
    lifetime: (seconds) => ({ timeoutMs: seconds * 1000 }),
  },
  runloop: {
    exported: "RunloopSandboxClient",
    boundary: MACHINE,
    keys: ["RUNLOOP_API_KEY"],
    lifetime: (seconds) => ({ launchParameters: { keep_alive_time_seconds: seconds } }),
  },
  vercel: {
    exported: "VercelSandboxClient",
    boundary: MACHINE,
    keys: ["VERCEL_TOKEN", "VERCEL_PROJECT_ID", "VERCEL_TEAM_ID"],
    lifetime: (seconds) => ({ timeoutMs: seconds * 1000 }),
  },
};

/** Options that would put a key into the reports. */
const KEY_OPTIONS = ["apiKey", "token", "tokenId", "tokenSecret"];
/** Options with which a sandbox would outlast the run, or be one that the run has not made. */
const LASTING_OPTIONS = ["name", "sandbox", "pauseOnExit", "timeoutAction", "workspacePersistence"];

/**
 * @param {unknown} value
 * @returns {value is Options}
 */
function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * @param {string} text
 * @returns {Options}
 */
function parseOptions(text) {
  let options;
  try {
    options = JSON.parse(text.trim() || "{}");
  } catch {
    // The parser's message quotes the text, which may hold a secret.
  }
  if (!isObject(options)) {
    throw new Failure("--set options is no JSON object", `write it as '{"image": "debian:12"}'`);
  }
  for (const name of Object.keys(options)) {
    if (KEY_OPTIONS.includes(name)) {
      throw new Failure(`the option ${name} would be in the reports`, "put the key in a variable");
    }
    if (LASTING_OPTIONS.includes(name) && options[name] !== false) {
      const cause = `with the option ${name}, a sandbox might not be the run's own, or outlast it`;
      throw new Failure(cause, "remove it");
    }
  }
  return options;
}

/**
 * @param {Options} options
 * @param {Options} lifetime
 * @returns {Options}
 */
function withLifetime(options, lifetime) {
  const merged = { ...options };
  for (const [name, value] of Object.entries(lifetime)) {
    const given = options[name] ?? {};
    if (isObject(value) && isObject(given)) {
      merged[name] = withLifetime(given, value);
    } else if (name in options) {
      throw new Failure(`the option ${name} is set by the lifetime`, "use --set lifetime instead");
    } else {
      merged[name] = value;
    }
  }
  return merged;
}

/**
 * @param {string} name
 * @param {string} project
 * @returns {{exports: Options, version: string}}
 */
function loadFromSdk(name, project) {
  const isLocal = name === "local" || name === "docker";
  const library = isLocal ? "@openai/agents-core" : "@openai/agents-extensions";
  const require = createRequire(path.resolve(project, "package.json"));
  try {
    const exports = require(`${library}/sandbox/${isLocal ? "local" : name}`);
    const manifest = path.join(path.dirname(require.resolve(library)), "../package.json");
    const { version } = JSON.parse(readFileSync(manifest, "utf8"));
    return { exports, version: `${name}, ${library} ${version}` };
  } catch (error) {
    throw new Failure(
      `cannot load ${library} in ${path.resolve(project)}: ${inWords(error).split("\n")[0]}`,
      `run \`npm install ${library} zod\` there, or name another project with --set sdk`,
    );
  }
}

/**
 * @param {string} file
 * @returns {Promise<{exports: Options, version: string}>}
 */
async function loadModule(file) {
  try {
    return { exports: await import(pathToFileURL(file).href), version: path.basename(file) };
  } catch (error) {
    throw new Failure(`cannot load ${file}: ${inWords(error)}`, "name a JavaScript module");
  }
}

/**
 * @param {string} name
 * @returns {Kind}
 */
function kindOf(name) {
  if (name.includes("/")) {
    const lifetime = (/** @type {number} */ seconds) => ({ lifetimeMs: seconds * 1000 });
    return { exported: "default", boundary: "unstated", lifetime };
  }
  if (!Object.hasOwn(KINDS, name)) {
    const known = Object.keys(KINDS).join(", ");
    throw new Failure(`no client "${name}"`, `choose from ${known}, or write ./FILE for a module`);
  }
  return KINDS[name];
}

/**
 * Checks all that can be checked before a sandbox is made.
 * @param {{client: string, options: string, boundary: string, sdk: string}} settings
 * @param {number} lifetimeSeconds
 * @param {number} patienceMs
 * @returns {Promise<{client: Client, version: string, boundary: string, expires: boolean}>}
 */
export async function loadClient(settings, lifetimeSeconds, patienceMs) {
  const name = settings.client;
  const kind = kindOf(name);
  const boundary = settings.boundary || kind.boundary;
  if (!BOUNDARIES.includes(boundary)) {
    throw new Failure(`no boundary "${boundary}"`, `choose from ${BOUNDARIES.join(", ")}`);
  }
  const given = withLifetime(
    parseOptions(settings.options),
    kind.lifetime?.(lifetimeSeconds) ?? {},
  );
  const unset = kind.keys?.filter((key) => !process.env[key]).join(", ");
  if (unset) {
    throw new Failure(`the client ${name} needs ${unset}`, "set that in the environment");
  }
  const missing = kind.required?.find((option) => !given[option]);
  if (missing) {
    const remedy = `add --set options='{"${missing}": "..."}'`;
    throw new Failure(`the client ${name} needs the option ${missing}`, remedy);
  }
  const { exports, version } = name.includes("/")
    ? await loadModule(name)
    : loadFromSdk(name, settings.sdk);
  if (typeof exports[kind.exported] !== "function") {
    throw new Failure(`${version} exports no class as ${kind.exported}`, "export a sandbox client");
  }
  const Class = /** @type {new (options: Options) => Client} */ (exports[kind.exported]);
  const client = new Class({ ...kind.patience?.(patienceMs), ...given });
  return { client, version, boundary, expires: kind.lifetime !== undefined };
}
