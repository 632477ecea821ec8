// What the viewers of the chaos run are owed. viewers.mjs connects them.
import { isDeepStrictEqual as same } from "node:util";

/** The code that tells a viewer that a message of its own was dropped. */
const TRY_AGAIN = 1013;

/**
 * @typedef {object} Connection
 * @property {string} label which the opening stores as its data
 * @property {string} [id] once the opening has committed
 * @property {(string[] | string)[]} received the snapshot and the broadcasts, as they came
 * @property {string[]} said the labels that it asked to have published
 * @property {number} [leftWith] the code that it closed with
 * @property {number} [closedWith] the code that it got
 *
 * @typedef {object} ViewerRecord
 * @property {Connection[]} connections
 * @property {{ label: string, fails: boolean }[]} published by messages
 * @property {string[]} seen each label that committed together with its broadcast, in order
 * @property {{ connection: string }[]} openings that `socket` got
 * @property {{ connection: string, code: number, data: unknown }[]} closings that `socket` got
 */

/** Yields one line for each violation. @param {ViewerRecord} record */
export function* viewerViolations(record) {
  for (const { label, fails } of record.published) {
    const commits = record.seen.filter((own) => own === label).length;
    if (commits !== (fails ? 0 : 1)) yield `M2 ${label} committed ${commits} times`;
  }
  for (const connection of record.connections) {
    yield* messages(connection, record);
    if (connection.id) yield* openingAndClosing(connection, record);
    if (connection.id || connection.received.length > 0) yield* view(connection, record);
  }
}

/**
 * Its last messages may have gone down with the connection.
 * @param {Connection} connection @param {ViewerRecord} record
 */
function* messages({ label, said, closedWith }, { seen }) {
  const heard = seen.filter((own) => said.includes(own));
  const owed = closedWith === TRY_AGAIN ? said.filter((own) => heard.includes(own)) : said.slice(0, heard.length);
  if (!same(heard, owed)) yield `V1 ${label} said [${said}], and [${heard}] committed`;
}

/**
 * A kill, a reset or a panic may lose a closing.
 * @param {Connection} connection @param {ViewerRecord} record
 */
function* openingAndClosing({ label, id, leftWith }, { openings, closings }) {
  const [opened, closed] = [openings, closings].map((events) => events.filter((event) => event.connection === id));
  if (opened.length !== 1 || closed.length > 1) yield `V1 ${label} opened ${opened.length} times and closed ${closed.length}`;
  for (const { code, data } of closed) {
    if ((leftWith && code !== leftWith) || data !== label) yield `V1 the closing of ${label} had the code ${code} and the data ${data}`;
  }
}

/**
 * What it rebuilt has to be a state that the actor had, and kept through every kill.
 * @param {Connection} connection @param {ViewerRecord} record
 */
function* view({ label, received: [snapshot, ...broadcasts] }, { seen }) {
  if (!Array.isArray(snapshot)) return yield `V2 ${label} began with ${snapshot}, and not with a snapshot`;
  const rebuilt = [...snapshot, ...broadcasts];
  const wrong = rebuilt.findIndex((own, index) => own !== seen[index]);
  if (wrong >= 0) yield `V2 ${label} got ${rebuilt[wrong]} where ${seen[wrong] ?? "nothing"} committed`;
}
