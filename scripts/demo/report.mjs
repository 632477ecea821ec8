import { styleText } from "node:util";

const BAR_STEPS = 12;
let progressIsOpen = false;

/** @param {string} line */
export function say(line) {
  if (progressIsOpen) process.stdout.write("\n");
  progressIsOpen = false;
  console.log(line);
}

/** @param {string} title */
export function heading(title) {
  say(`\n${styleText("bold", title)}`);
}

/**
 * States something that the demo claims to show, and ends the demo if it is not so.
 * @param {boolean} holds
 * @param {string} claim
 */
export function confirm(holds, claim) {
  if (!holds) throw new Error(`The demo expected this, but it did not happen: ${claim}`);
  say(`  ${styleText("green", "✓")} ${claim}`);
}

/**
 * One line that redraws itself on a terminal.
 * @param {number} steps
 * @param {string} label
 */
export function progress(steps, label) {
  const line = `  ${"█".repeat(steps).padEnd(BAR_STEPS, "░")} ${steps}/${BAR_STEPS} ${label}`;
  if (!process.stdout.isTTY) return say(line);
  process.stdout.write(`\r\x1b[2K${line}`);
  progressIsOpen = true;
}

/** @param {number | string} time */
export function clock(time) {
  return new Date(time).toISOString().slice(11, 23);
}
