import { setTimeout as sleep } from "node:timers/promises";

/** Milliseconds after which a wait counts as a hang. */
export const LIMIT = Number(process.env.WAIT_LIMIT ?? 90_000);

/**
 * Polls until `condition` gives a truthy value, and returns it. The limit only ends a test that would hang.
 * @template T
 * @param {() => T | Promise<T>} condition
 * @param {{ limit?: number, every?: number }} [options] in milliseconds
 * @returns {Promise<NonNullable<Exclude<T, false>>>}
 */
export async function until(condition, { limit = LIMIT, every = 25 } = {}) {
  const deadline = Date.now() + limit;
  const failure = new Error(`still false after ${limit} ms: ${condition}`);
  for (;;) {
    const value = await condition();
    if (value) return /** @type {NonNullable<Exclude<T, false>>} */ (value);
    if (Date.now() > deadline) throw failure;
    await sleep(every);
  }
}
