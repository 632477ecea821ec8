// @cloudflare/actors. It has no queue, and a delay of 0 sets no alarm, so an operation is an alarm in 1 s.
import { Actor } from "@cloudflare/actors";
import { App, oneByOne, parse, when } from "./app.js";

export class Counter extends Actor {
  #app = new App(this.ctx.storage.sql);
  #scheduler = {
    send: oneByOne((job) => this.alarms.schedule(1, "tick", job)),
    timers: oneByOne((job) => this.alarms.schedule(when(job), "tick", job)),
  };

  /** @param {import("../jobs.mjs").Job} job */
  tick(job) {
    return this.#app.handle(job, this.#scheduler);
  }

  /** @param {Request} request */
  onRequest(request) {
    return this.#app.route(request, this.#scheduler);
  }
}

export default {
  /** @param {Request} request */
  fetch: (request) => Counter.get(parse(request).actor).fetch(request),
};
