// The sandboxes of one run: no more than were announced, none beyond its lifetime, none left over.

import { setTimeout as sleep } from "node:timers/promises";

import { Failure, inTime, inWords } from "./failure.mjs";

/**
 * @typedef {import("@openai/agents-core/sandbox").SandboxClient} Client
 * @typedef {import("@openai/agents-core/sandbox").SandboxSession} Session
 * @typedef {{made: Promise<Session>, ends: number, destroyed?: Promise<void>}} Sandbox
 * @typedef {{most: number, lifetimeMs: number, patienceMs: number}} Terms
 */

const DESTROY_PAUSES_MS = [500, 2000];

/** @param {Session} session */
async function deleteSession(session) {
  for (const pause of [...DESTROY_PAUSES_MS, undefined]) {
    try {
      // Some clients' close() only pauses.
      return await (session.delete ? session.delete() : session.close?.());
    } catch (error) {
      if (pause === undefined) {
        const { sandboxId, sandboxName, devboxId, containerId } = session.state ?? {};
        const id = sandboxId ?? sandboxName ?? devboxId ?? containerId ?? "without a name";
        const cause = `the sandbox ${id} could not be destroyed: ${inWords(error)}`;
        throw new Failure(cause, "Remove it at the vendor.");
      }
      await sleep(pause);
    }
  }
}

export class Sandboxes {
  /** @type {Map<number, Sandbox>} */
  #current = new Map();
  /** @type {Sandbox[]} */
  #all = [];
  #isClosed = false;
  #client;
  #terms;

  /**
   * @param {Client} client
   * @param {Terms} terms
   */
  constructor(client, terms) {
    this.#client = client;
    this.#terms = terms;
  }

  /**
   * Makes the sandbox of that number, unless there is one with time left for a trial.
   * @param {number} number
   * @returns {Promise<boolean>} Whether it is new.
   */
  async open(number) {
    const { most, lifetimeMs, patienceMs } = this.#terms;
    const left = (this.#current.get(number)?.ends ?? 0) - Date.now();
    if (left > Math.min(patienceMs, lifetimeMs / 2)) {
      return false;
    }
    await this.destroy(number);
    if (this.#isClosed) {
      throw new Failure("the run is over", "");
    }
    if (this.#all.length >= most) {
      const remedy = "Look for what ends sandboxes early, or raise --set lifetime.";
      throw new Failure(`all ${most} sandboxes that were announced have been made`, remedy);
    }
    const make = async () => (await this.#client.create?.({})) ?? Promise.reject("none was made");
    const sandbox = { made: make(), ends: Date.now() + lifetimeMs };
    this.#all.push(sandbox);
    // A failure is told when the run ends.
    setTimeout(() => this.#end(sandbox).catch(() => {}), lifetimeMs);
    await inTime(sandbox.made, patienceMs, "make a sandbox");
    this.#current.set(number, sandbox);
    return true;
  }

  /**
   * @param {number} number
   * @returns {Promise<Session>}
   */
  async session(number) {
    const sandbox = this.#current.get(number);
    if (!sandbox || sandbox.destroyed) {
      throw new Failure("the sandbox's lifetime is over", "Raise --set lifetime.");
    }
    return sandbox.made;
  }

  /** @param {number} number */
  async destroy(number) {
    const sandbox = this.#current.get(number);
    this.#current.delete(number);
    if (sandbox) {
      await inTime(this.#end(sandbox), this.#terms.patienceMs, "destroy a sandbox");
    }
  }

  /**
   * Destroys all, also those that are still being made.
   * @returns {Promise<string[]>} What went wrong.
   */
  async close() {
    this.#isClosed = true;
    const endings = await Promise.allSettled(
      this.#all.map((sandbox) =>
        inTime(this.#end(sandbox), this.#terms.patienceMs * 1.5, "destroy a sandbox"),
      ),
    );
    return endings.flatMap((each) => (each.status === "rejected" ? [inWords(each.reason)] : []));
  }

  /** @param {Sandbox} sandbox */
  #end(sandbox) {
    sandbox.destroyed ??= sandbox.made
      .then(deleteSession, () => {})
      .catch((error) => {
        sandbox.destroyed = undefined;
        throw error;
      });
    return sandbox.destroyed;
  }
}
