// Drives the lab Worker. Kinds are listed in src/mail.rs, steps in src/script.rs and settings in src/settings.rs.
import { build, mock, script, serve, until } from "../harness/index.mjs";
import { followScript } from "./web.mjs";

export const HOUR = 3_600_000;
export const OBJECTS = { NODE: "Node", PROFILE: "Profile", METER: "Meter", PACER: "Pacer", PROBE: "Probe" };
/** Retries that do not keep a test waiting. */
export const QUICK = { max_attempts: 3, backoff: 50, restart_backoff: [50, 50] };
export const variables = (settings) => ({ SETTINGS: JSON.stringify(settings) });

/** A message from a kind, a label, which is also its key, and steps. An empty label logs nothing. */
export const mail = (kind, label, ...steps) => ({ kind, key: label, script: { label, steps } });
export const op = mail.bind(null, "Op");
export const timer = mail.bind(null, "Timer");
export const errand = mail.bind(null, "Errand");
export const hasty = mail.bind(null, "Hasty");
export const once = mail.bind(null, "Once");
export const tenant = mail.bind(null, "Tenant");

/** A run that follows the moves of src/plan.rs. Its label is also its key and its id. */
export const job = (label, ...plan) => ({ kind: "Job", key: label, id: label, script: { label, plan } });
/** An event for the run with this key. */
export const note = (key, label) => ({ ...mail("Note", label), key });

export const under = (key, message) => ({ ...message, key });
export const after = (delay, message) => ({ ...message, after: delay });
export const withId = (message) => ({ ...message, id: message.script.label });
export const onFailure = (message, ...steps) => ({ ...message, script: { ...message.script, on_failure: steps } });

/** An `Addr` from a name. */
export const addr = (actor) => (typeof actor === "string" ? { identity: { name: actor } } : actor);
export const sendTo = (actor, message) => ({ send_to: [addr(actor), message] });
export const every = (period, message) => ({ every: [period, message] });
export const cron = ({ expression, zone, jitter }, message) => ({ cron: [expression, zone, jitter, message] });
export const wait = (gate) => ({ wait: gate });
export const onFirst = (attempts, ...steps) => ({ first: [attempts, steps] });
export const range = (length, make = (index) => index) => Array.from({ length }, (_, index) => make(index));

/** The Worker inside network.js. */
export async function buildLab(...features) {
  const modules = await build("tests/lab", { features });
  return { ...modules, "built.js": modules["index.js"], ...script("tests/lab/network.js") };
}

/** Outside calls that last until their gate is opened: by the test, or by a scenario's call with `?open`. */
export async function startGates() {
  const opened = new Set();
  const calls = [];
  const callsTo = (gate) => calls.filter((call) => call.gate === gate);
  function open(gate) {
    opened.add(gate);
    for (const { response } of callsTo(gate)) response.end();
  }
  const server = await mock((request, response) => {
    if (request.headers.script) return void followScript(request, response, { open, isOpen: (gate) => opened.has(gate) });
    const { pathname, searchParams } = new URL(request.url, "http://gates.invalid");
    const call = { ...Object.fromEntries(searchParams), gate: pathname.slice(1), response, hungUp: false };
    calls.push(call);
    response.on("close", () => (call.hungUp = !response.writableEnded));
    if (opened.has(call.gate)) response.end();
    else if (searchParams.has("open")) open(call.gate);
  });
  return { ...server, open, calls: callsTo, reached: (gate, nth = 1) => until(() => callsTo(gate)[nth - 1]) };
}

/** Starts a server of its own for the test `t`, and returns its `Node` named "a". */
export async function startLab(t, settings = QUICK, options = {}) {
  const [worker, gates] = [await buildLab(), await startGates()];
  const server = await serve({ worker, objects: OBJECTS, vars: variables(settings), outbound: gates, ...options });
  t.after(() => Promise.all([server.stop(), gates[Symbol.asyncDispose]()]));
  return new Actor(server, gates, "a");
}

/** Throws a `ClientError` as an error with a `kind`. */
export function unwrap({ ok, error }) {
  if (error) throw Object.assign(new Error(error.message), error);
  return ok;
}

export class Actor {
  /** @param {string | object} name or an `Addr` */
  constructor(server, gates, name, className = "node") {
    Object.assign(this, { server, gates, name, className, object: server.object(className.toUpperCase(), name) });
  }

  /** Another actor in the same isolate. */
  peer(name, className) {
    return new Actor(this.server, this.gates, name, className);
  }

  /** A `Call` of src/routes.rs. */
  async call(route, argument) {
    return unwrap(await this.server.post("/call", { [route]: [addr(this.name), argument] }));
  }

  /** Returns how many were repeats, as `sendAll` does. */
  send(message, options) {
    return this.call("send", { ...message, ...options });
  }

  sendAll(messages) {
    return this.call(this.className, { send_all: messages });
  }

  async ask(message, options) {
    return (await this.askEach([{ ...message, ...options }]))[0];
  }

  /** Asks one after the other through one `Client`, and returns the replies. */
  askEach(messages) {
    return this.call("ask", messages);
  }

  cancel(message) {
    return this.call("cancel", message);
  }

  /** Posts a script to `Actor::fetch`. */
  async fetch({ script }, headers) {
    const init = { method: "POST", body: JSON.stringify(script), headers };
    const response = await this.server.fetch(`/fetch/${this.name}`, init);
    const body = await response.json();
    return unwrap({ ok: { status: response.status, body }, error: body.error });
  }

  statuses(...ids) {
    return this.call("status", ids);
  }

  /** The status, with the reply or the fields of its detail. */
  async status(id) {
    const [{ status, detail }] = await this.statuses(id);
    return status === "completed" ? { status, reply: detail } : { status, ...detail };
  }

  /** Waits until the message with this id has the status `expected`. */
  reaches(id, expected) {
    return until(() => this.status(id).then((found) => found.status === expected && found));
  }

  /** The committed state, the rows of the actor's own table, and whether it exists. */
  read() {
    return this.call(this.className, "read");
  }

  /** The labels of the scripts whose "record" step has committed, in order. */
  async seen() {
    return (await this.read()).seen;
  }

  /** Waits until `count` labels are recorded, and returns them. */
  sees(count) {
    return until(() => this.seen().then((seen) => seen.length >= count && seen));
  }

  /** A `Verb` of src/routes.rs. */
  admin(verb) {
    return this.call(this.className, verb);
  }

  pending() {
    return this.admin("pending");
  }

  dead() {
    return this.admin("dead");
  }

  /** Waits until the overview satisfies `condition`, and returns it. */
  shows(condition) {
    return until(() => this.admin("overview").then((overview) => condition(overview) && overview), { every: 100 });
  }

  becomes(condition) {
    return this.shows(({ health }) => health.condition === condition);
  }

  /** Waits until nothing is pending or outgoing, and returns what `read` then does. */
  async drained() {
    await this.shows(({ counts, health }) => counts.pending + counts.outgoing === 0 && health.condition !== "starting");
    return this.read();
  }

  /** Has so many actors, named "crowd N", send to this one that its earlier senders move from the header to the table. */
  async crowdOutSenders() {
    for (const sender of range(10, (index) => this.peer(`crowd ${index}`))) {
      await sender.ask(op("", sendTo(this.name, op(""))));
      await sender.drained();
    }
  }

  /** Makes the calls to this actor fail as network.js describes, until the server restarts or `null` is given. */
  async fault(fault) {
    await this.server.post("/faults", { [this.name]: fault });
  }

  /** What this actor has logged. */
  events(event, fields) {
    return this.server.events({ event, actor: this.name, ...fields });
  }

  /** Waits for a line of its log, which is no traffic for the actor. */
  event(event, fields, nth) {
    return this.server.event({ event, actor: this.name, ...fields }, nth);
  }

  /** This and the next three go by the label, in whichever actor. */
  starts(label) {
    return this.server.events({ event: "start", ...(label && { label }) });
  }

  started(label, nth) {
    return this.server.event({ event: "start", label }, nth);
  }

  ended(label, nth) {
    return this.server.event({ event: "end", label }, nth);
  }

  /** Waits for the `failed` hook, and returns its `Failure`. */
  async failed(label, nth) {
    return (await this.server.event({ event: "failed", label }, nth)).failure;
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
