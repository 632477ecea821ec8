// One WebSocket of the chaos run, which notes all that it says and hears.
import { op } from "../lab/driver.mjs";

/** A panic can leave the request to connect hanging. */
const CONNECT_LIMIT = 5_000;

/** The state's `seen` and the broadcasts get the same labels, so a viewer can rebuild the one from the others. */
export const publish = (label, ...steps) => op(label, "record", "broadcast", ...steps);

export class Viewer {
  /** @type {import("./viewer-checks.mjs").Connection} */
  notes;
  #socket;

  /**
   * @param {string} url
   * @param {string} label
   * @param {unknown[]} opening steps, one of which is "snapshot"
   * @param {(broadcast: string) => void} [onBroadcast]
   */
  constructor(url, label, opening, onBroadcast) {
    const notes = (this.notes = { label, received: [], said: [] });
    const steps = JSON.stringify([{ set_data: label }, ...opening, "send_data"]);
    const socket = (this.#socket = new WebSocket(`${url}?${new URLSearchParams({ steps })}`));
    const giveUp = setTimeout(() => socket.close(), CONNECT_LIMIT).unref();
    socket.onopen = () => clearTimeout(giveUp);
    socket.onclose = ({ code }) => (notes.closedWith = code);
    socket.onmessage = ({ data }) => {
      const value = JSON.parse(data);
      if (value.id) notes.id = value.id;
      else notes.received.push(value);
      if (typeof value === "string") onBroadcast?.(value);
    };
  }

  get isOpen() {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  get isClosed() {
    return this.notes.closedWith !== undefined;
  }

  /** Has the `socket` hook publish a new label, and returns that. @param {unknown[]} steps */
  say(...steps) {
    const label = `${this.notes.label}.${this.notes.said.length}`;
    this.notes.said.push(label);
    this.#socket.send(JSON.stringify(publish(label, ...steps).script));
    return label;
  }

  /** @param {number} code */
  leave(code) {
    this.notes.leftWith = code;
    this.#socket.close(code);
  }
}
