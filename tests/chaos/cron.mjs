// Cron in the chaos run: one `Node` with many series, on the real clock and among the other actors' panics.
// A series runs once a minute at most. Jitter spreads them over that minute, so that a short run has some that fall due.
import { until } from "../harness/index.mjs";
import { addr, cron, onFirst, op, range, timer, withId } from "../lab/driver.mjs";
import { MINUTE } from "./cron-checks.mjs";
import { stream } from "./random.mjs";

export const SCHEDULED = "scheduled";

const EACH_MINUTE = { expression: "* * * * *", zone: "UTC", period: MINUTE, phase: 0 };
/** Kathmandu is 5:45 ahead of UTC and Kolkata 5:30, so a zone that was ignored would show in the phase. */
const RARER = [
  { expression: "*/2 * * * *", zone: "UTC", period: 2 * MINUTE, phase: 0 },
  { expression: "*/2 * * * *", zone: "Asia/Kathmandu", period: 2 * MINUTE, phase: MINUTE },
  { expression: "1-59/4 * * * *", zone: "Asia/Kolkata", period: 4 * MINUTE, phase: 3 * MINUTE },
];
const OUTAGE = 15 * MINUTE;

export class Cron {
  /** @type {import("./cron-checks.mjs").Series[]} */
  series;
  #times = { declared: 0, resumed: 0, ended: 0, listed: 0 };
  #listing = [];
  #server;
  #random;
  #insist;

  /** @param {import("../harness/server.mjs").Server} server @param {number} seed @param {(call: object) => Promise<any>} insist */
  constructor(server, seed, insist) {
    const random = stream(seed, SCHEDULED);
    this.#server = server;
    this.#random = random;
    this.#insist = insist;
    const schedules = [
      ...range(36, () => ({ ...EACH_MINUTE, jitter: MINUTE })),
      ...range(12, () => ({ ...random.pick([EACH_MINUTE, ...RARER]), jitter: random.pick([0, MINUTE]) })),
    ];
    this.series = schedules.map((schedule, index) => ({ ...schedule, label: `cron ${index}`, fails: index % 3 === 0 }));
  }

  /**
   * Declares them in the past, as if before an outage. So each has missed runs, and none needs a minute for its first.
   * The clock is the whole isolate's, so call this before any other actor is at work.
   */
  async start() {
    this.#times.declared = Date.now() - OUTAGE;
    await this.#server.pinClock(this.#times.declared);
    await this.#declare("declare", this.series);
    this.#times.resumed = Date.now();
    await this.#server.pinClock(null);
  }

  /** Declares some again, most of them with another message. @param {number} round */
  add(round) {
    return this.#declare(`declare ${round}`, this.series.filter(() => this.#random.below(4) === 0));
  }

  /** Ends the series, once each run that is due has been made. */
  async stop() {
    const ended = (this.#times.ended = Date.now());
    await until(async () => (await this.#call("pending")).every((item) => item.scheduled_time > ended));
    this.#listing = await this.#call("series");
    this.#times.listed = Date.now();
    await this.#ask(op("end the series", ...this.series.map(({ label }) => ({ cancel: timer(label) }))));
  }

  /** @returns {Promise<import("./cron-checks.mjs").CronRecord>} */
  async survey() {
    const { rows, scheduled } = await this.#call("read");
    return {
      series: this.series,
      times: this.#times,
      next: new Map(this.#listing.map((item) => [item.key, item.scheduled_time])),
      starts: this.#server.events({ event: "start", actor: SCHEDULED }),
      commits: rows.map((label, index) => ({ label, scheduled: scheduled[index] })),
    };
  }

  #declare(label, series) {
    const random = this.#random;
    const ending = (one) => (one.fails ? "fail_for_good" : onFirst(random.below(2), "fail"));
    // Slow, so that kills and declarations meet runs that are under way.
    const run = (one) => timer(one.label, { sleep: 200 * random.below(4) }, "insert", ending(one));
    return this.#ask(op(label, ...series.map((one) => cron(one, run(one)))));
  }

  #ask(message) {
    return this.#insist({ ask: [addr(SCHEDULED), [withId(message)]] });
  }

  #call(verb) {
    return this.#insist({ node: [addr(SCHEDULED), verb] });
  }
}
