// Viewers in the chaos run. They watch one `Node`, in the same isolate as the other actors and their panics.
import { until } from "../harness/index.mjs";
import { addr, after, onFirst, range, withId } from "../lab/driver.mjs";
import { stream } from "./random.mjs";
import { Viewer, publish } from "./viewer.mjs";

export const WATCHED = "watched";

/** Others commit before the snapshot, after it, or both. */
const OPENINGS = [["snapshot"], ["snapshot", { sleep: 40 }], [{ sleep: 40 }, "snapshot"], [{ sleep: 20 }, "snapshot", { sleep: 20 }]];
const slowly = (random) => ({ sleep: random.below(20) });

export class Viewers {
  /** @type {Viewer[]} */
  #all = [];
  /** @type {import("./viewer-checks.mjs").ViewerRecord["published"]} */
  #published = [];
  #server;
  #seed;
  #insist;

  /** @param {import("../harness/server.mjs").Server} server @param {number} seed @param {(call: object) => Promise<any>} insist */
  constructor(server, seed, insist) {
    this.#server = server;
    this.#seed = seed;
    this.#insist = insist;
  }

  /** Viewers join while news is published. Two stay until the next kill, and one comes and goes. @param {number} round */
  async add(round) {
    await this.#publish(round);
    for (const number of range(2)) this.#stay(`v${round}s${number}`);
    // A panic may cut a visit short. If none gets through, the run stalls.
    for (let number = 0; !(await this.#visit(`v${round}g${number}`)); number++);
  }

  /** @returns {Promise<import("./viewer-checks.mjs").ViewerRecord>} */
  async survey() {
    const logged = (event) => this.#server.events({ event, actor: WATCHED });
    return {
      connections: this.#all.map((viewer) => viewer.notes),
      published: this.#published,
      seen: (await this.#insist({ node: [addr(WATCHED), "read"] })).seen,
      openings: logged("opened"),
      closings: logged("closed"),
    };
  }

  /** Half of it falls among the openings, and the rest is spread up to the kill and past it. */
  async #publish(round) {
    const random = stream(this.#seed, `news ${round}`);
    const news = range(10, (number) => {
      const trouble = random.pick([[], [], [onFirst(1, "fail")], ["fail_for_good"]]);
      const message = publish(`n${round}.${number}`, slowly(random), ...trouble);
      this.#published.push({ label: message.script.label, fails: trouble.includes("fail_for_good") });
      return withId(after(random.below(number % 2 ? 1_500 : 150), message));
    });
    await this.#insist({ node: [addr(WATCHED), { send_all: news }] });
  }

  /** It answers some of the news, so that its messages come at all times. */
  #stay(label) {
    const random = stream(this.#seed, label);
    const viewer = this.#connect(label, random, (broadcast) => {
      if (broadcast.startsWith("n") && random.below(3) === 0 && viewer.isOpen) viewer.say(slowly(random));
    });
  }

  /** Returns whether the actor heard its opening, its messages and its closing. */
  async #visit(label) {
    const random = stream(this.#seed, label);
    const viewer = this.#connect(label, random);
    await until(() => viewer.notes.id || viewer.isClosed);
    if (!viewer.isOpen) return false;
    const last = range(1 + random.below(3), () => viewer.say(slowly(random))).at(-1);
    // A message that is lost has to close its viewer, so one of the two is owed.
    await until(() => viewer.notes.received.includes(last) || viewer.isClosed);
    if (!viewer.isOpen) return false;
    const panics = () => this.#server.events({ event: "panic" }).length;
    const isHeard = () => this.#server.events({ event: "closed", connection: viewer.notes.id }).length > 0;
    const before = panics();
    viewer.leave(4_000 + random.below(1_000));
    await until(() => isHeard() || panics() > before);
    return isHeard();
  }

  #connect(label, random, onBroadcast) {
    const viewer = new Viewer(`${this.#server.url}/connect/${WATCHED}`, label, random.pick(OPENINGS), onBroadcast);
    this.#all.push(viewer);
    return viewer;
  }
}
