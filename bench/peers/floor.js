// The leanest mailbox that loses no message: one table, no second index, no retries, no ids and no names.
import { DurableObject } from "cloudflare:workers";
import { App, front } from "./app.js";

/** @typedef {import("../jobs.mjs").Job} Job */

const RECOVERY_MS = 1000;

export class Counter extends DurableObject {
  #sql = this.ctx.storage.sql;
  #app = new App(this.#sql);
  #seq = Date.now() * 1000;
  #armedFor = Infinity;
  #lastAlarm = 0;
  /** @type {Promise<void> | undefined} */
  #draining;

  /** @type {import("./app.js").Scheduler} */
  #scheduler = {
    send: (jobs) => {
      for (const job of jobs) this.#put(job);
      this.#arm(Date.now() + RECOVERY_MS);
      this.ctx.waitUntil(this.#drain());
    },
    timers: (jobs) => {
      for (const job of jobs) this.#put(job);
      this.#arm(this.#head().due);
    },
  };

  /** @param {any} ctx @param {any} env */
  constructor(ctx, env) {
    super(ctx, env);
    this.#sql.exec("CREATE TABLE IF NOT EXISTS q (due INTEGER, seq INTEGER, body TEXT, PRIMARY KEY (due, seq)) WITHOUT ROWID");
  }

  /** @param {Request} request */
  fetch(request) {
    return this.#app.route(request, this.#scheduler);
  }

  /** @param {{ scheduledTime: number }} info */
  alarm(info) {
    this.#armedFor = Infinity;
    this.#lastAlarm = info.scheduledTime;
    return this.#drain();
  }

  /** @param {Job} job */
  #put(job) {
    this.#sql.exec("INSERT INTO q VALUES (?, ?, ?)", job.script?.at || Date.now(), this.#seq++, JSON.stringify(job));
  }

  #head() {
    return this.#sql.exec("SELECT * FROM q ORDER BY due, seq LIMIT 1").toArray()[0];
  }

  /** The alarm only moves earlier. One that is left over fires once and finds nothing. @param {number} wanted */
  #arm(wanted) {
    const time = Math.max(wanted, Date.now() + 1, this.#lastAlarm + 1);
    if (time < this.#armedFor) this.ctx.storage.setAlarm((this.#armedFor = time));
  }

  #drain() {
    return (this.#draining ??= this.#runAllDue());
  }

  async #runAllDue() {
    // Lets `#drain` note this run before it can end.
    await null;
    try {
      for (let row = this.#head(); row; row = this.#head()) {
        if (row.due > Date.now()) return this.#arm(row.due);
        const job = JSON.parse(row.body);
        await this.#app.work(job);
        this.ctx.storage.transactionSync(() => {
          this.#sql.exec("DELETE FROM q WHERE due = ? AND seq = ?", row.due, row.seq);
          for (const next of this.#app.finish(job)) this.#put(next);
        });
      }
    } finally {
      this.#draining = undefined;
    }
  }
}

export default front;
