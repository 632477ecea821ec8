// Drives the system Worker. Kinds are listed in src/mail.rs, steps in src/steps.rs and settings in src/settings.rs.
import path from "node:path";
import { build, serve, until } from "../harness/index.mjs";

export const OBJECTS = { NODE: "Node", PROFILE: "Profile", METER: "Meter" };

/** A message from a kind, a label, which is also its key, and steps. An empty label logs nothing. */
export const mail = (kind, label, ...steps) => ({ kind, key: label, script: { label, steps } });
export const op = mail.bind(null, "Op");
export const timer = mail.bind(null, "Timer");
export const after = (delay, message) => ({ ...message, after: delay });
export const withId = (message) => ({ ...message, id: message.script.label });
export const onFailure = (message, ...steps) => ({ ...message, script: { ...message.script, on_failure: steps } });

/** An `Addr` from a name. */
export const addr = (actor) => (typeof actor === "string" ? { identity: { name: actor } } : actor);
export const sendTo = (actor, message) => ({ send_to: [addr(actor), message] });
export const every = (period, message) => ({ every: [period, message] });
export const variables = (settings) => ({ SETTINGS: JSON.stringify(settings) });

/** The Worker inside network.js. */
export async function buildSystem(...features) {
  const modules = await build("tests/system", { features });
  return { ...modules, "built.js": modules["index.js"], "index.js": path.join(import.meta.dirname, "network.js") };
}

/** Starts a server of its own for the test `t`, and returns its `Node` named "a". */
export async function startSystem(t, settings = {}, options = {}) {
  const server = await serve({ worker: await buildSystem(), objects: OBJECTS, vars: variables(settings), ...options });
  t.after(() => server.stop());
  return new Actor(server, "a");
}

/** Throws a `ClientError` as an error with a `kind`. */
export function unwrap({ ok, error }) {
  if (error) throw Object.assign(new Error(error.message), error);
  return ok;
}

export class Actor {
  /** @param {string | object} name or an `Addr` */
  constructor(server, name, className = "node") {
    Object.assign(this, { server, name, className, object: server.object(className.toUpperCase(), name) });
  }

  /** Another actor on the same server. */
  peer(name, className) {
    return new Actor(this.server, name, className);
  }

  async call(route, argument) {
    return unwrap(await this.server.post("/call", { [route]: [addr(this.name), argument] }));
  }

  /** Sends all in one call. */
  send(...messages) {
    return this.call(this.className, { send: messages });
  }

  /** Asks one after the other, and returns the replies. */
  ask(...messages) {
    return this.call("ask", messages);
  }

  statuses(...ids) {
    return this.call("status", ids);
  }

  read() {
    return this.call(this.className, "read");
  }

  admin(action) {
    return this.call(this.className, { admin: action });
  }

  /** Waits until the overview satisfies `condition`, and returns it. */
  shows(condition) {
    const check = async () => {
      const overview = await this.admin("overview");
      return condition(overview) && overview;
    };
    return until(check, { every: 100 });
  }

  becomes(condition) {
    return this.shows(({ health }) => health.condition === condition);
  }

  /** Waits until nothing is pending or outgoing, and returns what `read` then does. */
  async drained() {
    await this.shows(({ counts, health }) => counts.pending + counts.outgoing === 0 && health.condition !== "starting");
    return this.read();
  }

  /** Waits until `count` labels are recorded, and returns them. */
  async sees(count) {
    return (await this.shows(({ state }) => state?.seen.length >= count)).state.seen;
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

  /** Runs a script in `Actor::fetch`. */
  fetch({ script }, headers) {
    return this.server.fetch(`/fetch/${this.name}`, { method: "POST", body: JSON.stringify(script), headers });
  }
}
