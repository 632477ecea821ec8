// Drives the lab Worker. The steps of a script are listed in src/script.rs, the settings in src/settings.rs.
import { build, mock, serve, until } from "../harness/index.mjs";

export const HOUR = 3_600_000;

const mail =
  (kind) =>
  (label, ...steps) => ({ kind, key: label, script: { label, steps } });

/** Each makes a message from a label, which is also its key, and steps. An empty label logs nothing. */
export const op = mail("Op");
export const timer = mail("Timer");
export const errand = mail("Errand");
export const hasty = mail("Hasty");
export const once = mail("Once");

export const under = (key, message) => ({ ...message, key });
export const wait = (gate) => ({ wait: gate });
export const onFirst = (attempts, ...steps) => ({ first: [attempts, steps] });
export const range = (length, make = (index) => index) => Array.from({ length }, (_, index) => make(index));

/** Retries that do not keep a test waiting. */
export const QUICK = { backoff: 50, restart_backoff: [50, 50] };

/** Outside calls that last until the test opens their gate. */
async function startGates() {
  const opened = new Set();
  const calls = [];
  const server = await mock((request, response) => {
    const call = { gate: request.url.slice(1), key: request.headers["idempotency-key"], response, hungUp: false };
    calls.push(call);
    response.on("close", () => (call.hungUp = !response.writableEnded));
    if (opened.has(call.gate)) response.end();
  });
  const callsTo = (gate) => calls.filter((call) => call.gate === gate);
  return {
    server,
    calls: callsTo,
    reached: (gate, nth = 1) => until(() => callsTo(gate)[nth - 1]),
    open(gate) {
      opened.add(gate);
      for (const { response } of callsTo(gate)) response.end();
    },
  };
}

/** Starts a lab of its own for the test `t`, and returns its actor "a". */
export async function startLab(t, settings = QUICK, options = {}) {
  const worker = await build("tests/lab");
  const gates = await startGates();
  const vars = { SETTINGS: JSON.stringify(settings) };
  const server = await serve({ worker, objects: { LAB: "Lab" }, vars, outbound: gates.server, ...options });
  t.after(() => Promise.all([server.stop(), gates.server[Symbol.asyncDispose]()]));
  return new Lab(server, gates, "a");
}

class Lab {
  constructor(server, gates, name) {
    Object.assign(this, { server, gates, name, object: server.object("LAB", name) });
  }

  /** Another actor in the same isolate. */
  actor(name) {
    return new Lab(this.server, this.gates, name);
  }

  /** Throws a `ClientError` as an error with a `kind`. */
  async call(verb, argument) {
    const { ok, error } = await this.server.post("/", {
      actor: this.name,
      call: argument ? { [verb]: argument } : verb,
    });
    if (error) throw Object.assign(new Error(error.message), error);
    return ok;
  }

  send(message, options) {
    return this.call("send", { ...message, ...options });
  }

  ask(message, options) {
    return this.call("ask", { ...message, ...options });
  }

  /** Operations only. */
  sendAll(messages) {
    return this.call("send_all", messages);
  }

  cancel({ kind, key }) {
    return this.call("cancel", { kind, key });
  }

  /** The status, with the reply or the fields of its detail. */
  async status(id) {
    const { status, detail } = await this.call("status", id);
    return status === "completed" ? { status, reply: detail } : { status, ...detail };
  }

  /** Waits until the message with this id has the status `expected`. */
  reaches(id, expected) {
    return until(async () => {
      const found = await this.status(id);
      return found.status === expected && found;
    });
  }

  /** The committed state, the rows of the actor's own table, and whether it exists. */
  read() {
    return this.call("read");
  }

  /** The labels of the scripts whose "record" step has committed, in order. */
  async seen() {
    return (await this.read()).seen;
  }

  /** Waits until `count` labels are recorded, and returns them. */
  sees(count) {
    return until(async () => {
      const seen = await this.seen();
      return seen.length >= count && seen;
    });
  }

  async pending() {
    return (await this.call("pending")).items;
  }

  async dead() {
    return (await this.call("dead")).items;
  }

  starts(label) {
    return this.server.events({ event: "start", ...(label && { label }) });
  }

  started(label, nth) {
    return this.server.event({ event: "start", label }, nth);
  }

  ended(label, nth) {
    return this.server.event({ event: "end", label }, nth);
  }

  /** Waits for the `failed` hook. */
  failed(label, nth) {
    return this.server.event({ event: "failed", label }, nth);
  }

  /** The labels of the attempts that started during each wake. */
  startsByWake() {
    const wakes = [];
    let open;
    for (const { event, object, label } of this.server.events()) {
      if (event === "wake" && object === this.name) wakes.push((open = []));
      if (event === "wake-end" && object === this.name) open = undefined;
      if (event === "start") open?.push(label);
    }
    return wakes;
  }
}
