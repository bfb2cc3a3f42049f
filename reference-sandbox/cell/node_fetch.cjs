// Sends Node's fetch() through the cell's proxy, which Node before 22.21 cannot be told to do.
// Every Node program in a cell loads this, so it does nothing until the first fetch.
"use strict";

const kDispatcher = Symbol.for("undici.globalDispatcher.1");
const plainFetch = globalThis.fetch;

/**
 * @param {{protocol: string, hostname: string, port: string, servername?: string}} target
 * @param {(error: Error | null, socket?: import("node:net").Socket) => void} done
 * @returns {void}
 */
function connect(target, done) {
  const net = require("node:net");
  const secure = target.protocol === "https:";
  const host = target.hostname.replace(/^\[|\]$/g, "");
  const port = Number(target.port) || (secure ? 443 : 80);
  /** @type {(socket: import("node:net").Socket) => void} */
  const use = (socket) => {
    if (!secure) return done(null, socket);
    const servername = net.isIP(host) ? undefined : host;
    const session = require("node:tls").connect({ socket, host, servername });
    session.once("error", done).once("secureConnect", () => done(null, session.off("error", done)));
  };
  if ((process.env.no_proxy ?? "").split(",").includes(host) || !process.env.https_proxy) {
    const socket = net.connect({ host, port, autoSelectFamily: true });
    socket.once("error", done).once("connect", () => use(socket.off("error", done)));
    return;
  }
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  require("node:http")
    .request(process.env.https_proxy, { method: "CONNECT", path, headers: { host: path } })
    .once("error", done)
    .once("connect", (reply, socket) => {
      if (reply.statusCode === 200) return use(socket);
      socket.destroy();
      done(new Error(`the cell's proxy answered ${reply.statusCode} for ${path}: see sandcell why`));
    })
    .end();
}

if (plainFetch && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  let isPrepared = false;
  /** @type {typeof fetch} */
  globalThis.fetch = function fetch(resource, options) {
    if (!isPrepared) {
      isPrepared = true;
      new Headers(); // Loads the library, which then has a dispatcher of the class that is needed.
      const Agent = globalThis[kDispatcher]?.constructor;
      if (Agent?.name === "Agent") globalThis[kDispatcher] = new Agent({ connect });
    }
    return plainFetch(resource, options);
  };
}
