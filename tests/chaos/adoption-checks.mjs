// What the old objects of the chaos run are owed. adoptions.mjs makes them.
import { isDeepStrictEqual as same } from "node:util";

/**
 * @typedef {{ log: unknown[], entries: number, inOrder: number }} Contents `Archive`'s commits, and the entries it copied
 *
 * @typedef {object} OldArchive
 * @property {string} name
 * @property {string[]} words keys that are listed by their prefix
 * @property {number} entries how many keys are read in pages
 * @property {number} [alarm]
 * @property {number} [storedBy] when the old class had answered
 * @property {boolean} isDue whether that alarm comes during the run
 * @property {Contents[]} answers to queries on the way
 * @property {string[]} [tablesAtRest] once the alarm that was due is gone
 * @property {number | null} [alarmAtRest]
 * @property {Contents} [contents] in the end
 * @property {number} [keysLeft] that the old class finds in the end
 *
 * @typedef {object} OldLab
 * @property {string} name
 * @property {string} plan a value that is read by its key
 * @property {Record<string, number>} seats
 * @property {boolean} isDestroyed after it was shown
 * @property {{ plan: string, seats: [string, number][] }} [shown] by its first query
 * @property {number} [keysLeft]
 *
 * @typedef {{ archives: OldArchive[], labs: OldLab[] }} AdoptionRecord
 */

/** Yields one line for each violation. @param {AdoptionRecord} record */
export function* adoptionViolations({ archives, labs }) {
  for (const archive of archives) yield* archiveViolations(archive);
  for (const { name, plan, seats, isDestroyed, shown, keysLeft } of labs) {
    const listed = Object.keys(seats).toSorted().map((user) => [`seat:${user}`, seats[user]]);
    if (!same([shown.plan, shown.seats], [plan, listed])) yield `D2 the lab ${name} came over as ${JSON.stringify(shown)}`;
    if (keysLeft !== (isDestroyed ? 0 : 1 + listed.length)) yield `D2 the lab ${name} has ${keysLeft} old keys left`;
  }
}

/** @param {OldArchive} archive */
function* archiveViolations({ name, words, entries, alarm, storedBy, isDue, answers, tablesAtRest, alarmAtRest, contents, keysLeft }) {
  const { log = [] } = contents;
  const isWord = (item) => String(item).startsWith("word:");
  // The runtime moves an alarm that is set for the past to the present.
  const isOldAlarm = (item) => alarm <= item && item <= Math.max(alarm, storedBy);
  const steps = log.filter((item) => !isWord(item)).map((item) => (isOldAlarm(item) ? "alarm" : item));
  if (!same(steps, ["adopted", "created", ...(isDue ? ["alarm"] : [])])) yield `D1 ${name} committed [${steps}], with the old alarm ${alarm}`;
  if (isDue && tablesAtRest.length === 0) yield `D1 the old alarm of ${name} did not adopt it`;
  if (alarm && !isDue && alarmAtRest !== alarm) yield `D1 the alarm of ${name} moved from ${alarm} to ${alarmAtRest}`;
  if (answers.some((answer) => answer.log[0] !== "adopted" || answer.entries !== contents.entries)) {
    yield `D1 a query did not wait for the adoption of ${name}`;
  }
  if (!same(log.filter(isWord), words.toSorted())) yield `D2 ${name} listed [${log.filter(isWord)}]`;
  if (contents.entries !== entries || contents.inOrder !== entries) {
    yield `D2 ${name} copied ${contents.entries} of ${entries} entries, ${contents.inOrder} of them in order`;
  }
  if (keysLeft !== words.length + entries) yield `D2 ${name} has ${keysLeft} old keys left`;
}
