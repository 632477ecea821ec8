// Trees, budgets and the fleet in the chaos run. Their Worker is another, so they have a workerd of their own.
import { serve, until } from "../harness/index.mjs";
import { BOTH, Forest, direct, fail, later, note, repeat, spawn, watch, worker } from "../trees/driver.mjs";
import { ROUNDS } from "./family-checks.mjs";
import { stream } from "./random.mjs";

/** Too few wakes for the looping child's rounds. */
const BUDGET = [2_000, ROUNDS - 4, 1e9];
const CUT_START = /"(?<name>[^"]+)": cannot start.*keeps being cut off by a crash/;

export class Families {
  /** Each with its parent's name, and whether that destroys itself. */
  all = [];
  #random;

  static async start(seed) {
    const vars = { SETTINGS: JSON.stringify({ lists_all: true, budget: BUDGET }) };
    return new Families(new Forest(await serve({ worker, objects: BOTH, vars })), seed);
  }

  constructor(forest, seed) {
    this.forest = forest;
    this.#random = stream(seed, "families");
  }

  [Symbol.asyncDispose]() {
    return this.forest.server.stop();
  }

  /** Begins a family. Its work is still under way at the next kill. */
  async add(round) {
    const [parent, random] = [`f${round}`, this.#random];
    const isDoomed = random.below(2) === 0;
    await this.forest.send(
      parent,
      spawn(`${parent}-looping`, repeat(ROUNDS, 10)),
      spawn(`${parent}-failing`, fail("no")),
      spawn(`${parent}-middle`, spawn(`${parent}-leaf`, note("once"))),
      direct(`${parent}-middle`, "suspend"),
      direct(`${parent}-middle`, "resume"),
      watch(`${parent}-absent`),
      ...(isDoomed ? [later(random.below(1_500), "Destroy")] : []),
    );
    this.all.push({ parent, isDoomed });
    if (round % 10 === 5) await this.forest.apply("all", "wake");
  }

  /** Waits until all have come to rest with no traffic, and reads what they and the directory hold. */
  async survey() {
    const { forest } = this;
    const names = this.all.flatMap(({ parent }) => ["", "-looping", "-failing", "-middle", "-leaf", "-absent"].map((role) => parent + role));
    const objects = [...names.map(forest.object), ...forest.shards()];
    const wakes = () => forest.server.events({ event: "wake" }).length;
    await until(async () => {
      const before = wakes();
      for (const object of objects) await object.idle();
      return wakes() === before;
    }, { limit: 600_000 });
    const actors = {};
    for (const name of names) {
      if ((await forest.object(name).tables()).length > 0) actors[name] = await forest.read(name);
    }
    const cutStarts = forest.server.lines.flatMap((line) => CUT_START.exec(line)?.groups.name ?? []);
    return { families: this.all, actors, summary: await forest.summary(), cutStarts };
  }
}
