// Adoption in the chaos run. It takes deploys, so it has a workerd of its own, which each deploy kills.
// Each batch goes back to the hand-written class to make old objects, and deploys the actors over them.
import { deploy, serveOld, workerWith } from "../adoption/driver.mjs";
import { until } from "../harness/index.mjs";
import { HOUR, range } from "../lab/driver.mjs";
import { stream } from "./random.mjs";

/** Points of tests/adoption/src/archive.rs. Those that spin are left out, since they would starve the rest of the run. */
const STOPS = ["new, with a panic", "adopt, waiting", "commit, with a panic", "started, waiting", "handler, waiting"];
/** Later than any run ends. */
const FAR = 1_000 * HOUR;
/** A batch starts workerd three times, which is most of its cost. */
const ROUNDS_PER_BATCH = 5;

export class Adoptions {
  /** @type {import("./adoption-checks.mjs").OldArchive[]} */
  archives = [];
  /** @type {import("./adoption-checks.mjs").OldLab[]} */
  labs = [];
  kills = 0;
  #server;
  #random;
  #batches = Promise.resolve();

  /** @param {number} seed */
  static async serve(seed) {
    return new Adoptions(await serveOld(), seed);
  }

  /** @param {import("../harness/server.mjs").Server} server @param {number} seed */
  constructor(server, seed) {
    this.#server = server;
    this.#random = stream(seed, "adoptions");
  }

  [Symbol.asyncDispose]() {
    return this.#server.stop();
  }

  /** Now and then begins a batch, which goes on beside the next rounds. @param {number} round */
  add(round) {
    if (round % ROUNDS_PER_BATCH === 0) this.#batches = this.#batches.then(() => this.#adopt(`b${round}`));
  }

  /** @returns {Promise<import("./adoption-checks.mjs").AdoptionRecord>} */
  async survey() {
    await this.#batches;
    const { archives, labs } = this;
    for (const archive of archives) archive.keysLeft = (await this.#server.post(`/old/ARCHIVE/${archive.name}`)).keys;
    for (const lab of labs) lab.keysLeft = (await this.#server.post(`/old/LAB/${lab.name}`)).keys;
    // A second adoption would show after this deploy.
    await deploy(this.#server);
    for (const archive of archives) archive.contents = await this.#server.post(`/contents/${archive.name}`);
    return { archives, labs };
  }

  async #adopt(batch) {
    const lab = await this.#leaveLab(batch);
    const archives = await Promise.all(["soon", "soon", "far", "none"].map((when, n) => this.#leaveArchive(`${batch}-${n}`, when)));
    await this.#cutOff(archives);
    await Promise.all([...archives.map((archive) => this.#settle(archive)), this.#visit(lab)]);
    await this.#server.restart({ worker: await workerWith({ Lab: "ByHand", Archive: "ByHand" }) });
    this.kills += 3;
  }

  /** @param {string} name @param {"soon" | "far" | "none"} when its alarm is due */
  async #leaveArchive(name, when) {
    const random = this.#random;
    const words = [...new Set(range(1 + random.below(5), () => `word:${random.below(1_000)}`))];
    // More than a page, now and then.
    const entries = random.below(random.pick([20, 20, 1_500]));
    const alarm = { soon: Date.now() + random.below(1_000), far: Date.now() + FAR }[when];
    const archive = { name, words, entries, alarm, isDue: when === "soon", isAsked: when !== "soon" || random.below(2) === 0, answers: [] };
    this.archives.push(archive);
    await this.#server.post(`/old/ARCHIVE/${name}`, { keys: Object.fromEntries(words.map((word) => [word, 1])), entries, alarm });
    archive.storedBy = Date.now();
    return archive;
  }

  async #leaveLab(name) {
    const random = this.#random;
    const seats = Object.fromEntries(range(random.below(5), () => [`u${random.below(1_000)}`, random.below(10)]));
    const lab = { name, plan: random.pick(["gold", "silver"]), seats, isDestroyed: random.below(2) === 0 };
    this.labs.push(lab);
    await this.#server.post(`/old/LAB/${name}`, { plan: lab.plan, seats });
    return lab;
  }

  /** Deploys actors that stop on the way, kills them once one has, and deploys some that do not. */
  async #cutOff(archives) {
    const stops = () => this.#server.events({ event: "stopped" }).length;
    const before = stops();
    await deploy(this.#server, { stopAt: this.#random.pick(STOPS) });
    const queries = archives.filter(({ isAsked }) => isAsked).map((archive) => this.#query(archive).catch(() => {}));
    await until(() => stops() > before);
    await deploy(this.#server);
    await Promise.all(queries);
  }

  /** An alarm that is due has to bring its object all the way with no traffic. */
  async #settle(archive) {
    const object = this.#server.object("ARCHIVE", archive.name);
    if (archive.isDue) {
      await object.idle();
      archive.tablesAtRest = await object.tables();
    }
    await until(async () => (await this.#query(archive)).log?.includes("created"), { every: 100 });
    // While the actor is at work its alarm is the watchdog's, which is seconds away.
    await until(async () => {
      archive.alarmAtRest = await object.alarm();
      const { openWakes } = await object.counts();
      return archive.alarmAtRest === null ? openWakes === 0 && (await object.alarm()) === null : archive.alarmAtRest > Date.now() + HOUR;
    }, { every: 100 });
  }

  async #visit(lab) {
    lab.shown = await this.#server.post(`/show/${lab.name}`);
    if (!lab.isDestroyed) return;
    await this.#server.post(`/destroy/${lab.name}`);
    await this.#server.object("LAB", lab.name).idle();
  }

  async #query(archive) {
    const answer = await this.#server.post(`/contents/${archive.name}`);
    if (!answer.error) archive.answers.push(answer);
    return answer;
  }
}
