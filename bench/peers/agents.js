// Cloudflare's agents SDK: `queue` for operations and `schedule` for timers.
import { Agent } from "agents";
import { App, front, oneByOne, when } from "./app.js";

export class Counter extends Agent {
  // Its event for every job would only slow it down.
  observability = undefined;
  #app = new App(this.ctx.storage.sql);
  #scheduler = {
    send: oneByOne((job) => this.queue("tick", job)),
    timers: oneByOne((job) => this.schedule(when(job), "tick", job)),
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

export default front;
