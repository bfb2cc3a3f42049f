/** Something that can be explained to the operator. */
export class Failure extends Error {
  /**
   * @param {string} cause
   * @param {string} remedy
   * @param {boolean} [hang] Whether it is that something did not end in time.
   */
  constructor(cause, remedy, hang = false) {
    super(cause);
    this.remedy = remedy;
    this.hang = hang;
  }
}

/**
 * The SDK wraps a vendor's error, and keeps what happened in its details or its cause.
 * @param {unknown} error
 * @returns {string}
 */
export function inWords(error) {
  if (!(error instanceof Error)) {
    return String(error);
  }
  const { details } = /** @type {{details?: {cause?: unknown}}} */ (error);
  const cause = details?.cause ?? error.cause;
  const more = cause instanceof Error ? cause.message : typeof cause === "string" ? cause : "";
  const text = error.message.includes(more) ? error.message : `${error.message} (${more})`;
  // A vendor may quote the key that it refused.
  return Object.entries(process.env)
    .filter(([name]) => /KEY|TOKEN|SECRET/.test(name))
    .reduce((shown, [name, key]) => (key ? shown.replaceAll(key, `$${name}`) : shown), text);
}

/**
 * @template T
 * @param {Promise<T>} work
 * @param {number} patienceMs
 * @param {string} doing
 * @returns {Promise<T>}
 */
export function inTime(work, patienceMs, doing) {
  return new Promise((resolve, reject) => {
    const cause = `the client did not ${doing} within ${patienceMs / 1000} s`;
    const late = new Failure(cause, "Look for what hangs at the vendor.", true);
    const timer = setTimeout(reject, patienceMs, late);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
