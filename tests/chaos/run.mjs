// Runs a mixed workload on real workerd through SIGKILLs, panics, evictions and resets of single objects, and checks
// the guarantees from outside. Usage: [SEED=n] node tests/chaos/run.mjs KILLS
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { serve, until } from "../harness/index.mjs";
import { Actor, OBJECTS, QUICK, buildLab, range, startGates, variables } from "../lab/driver.mjs";
import { adoptionViolations } from "./adoption-checks.mjs";
import { Adoptions } from "./adoptions.mjs";
import { findViolations } from "./checks.mjs";
import { cronViolations } from "./cron-checks.mjs";
import { Cron, SCHEDULED } from "./cron.mjs";
import { Families } from "./families.mjs";
import { familyViolations } from "./family-checks.mjs";
import { PACED, PACES, Pacing, pacingViolations } from "./pacing.mjs";
import { stream } from "./random.mjs";
import { tally, untested } from "./tally.mjs";
import { viewerViolations } from "./viewer-checks.mjs";
import { Viewers, WATCHED } from "./viewers.mjs";
import { CALL_OUT, CROWD, STEADY, Workload } from "./workload.mjs";

const kills = Number(process.argv[2]);
const seed = Number(process.env.SEED?.trim() || randomInt(1_000_000));
if (!Number.isInteger(kills) || kills < 1 || !Number.isSafeInteger(seed)) {
  console.error("usage: [SEED=n] node tests/chaos/run.mjs KILLS, where both are whole numbers and KILLS is at least 1");
  process.exit(2);
}
console.log(`SEED=${seed}`);
const random = stream(seed, "disturber");

/** Neither the kills nor the restarts may use up a budget, so that each message has one right ending. */
const SETTINGS = {
  ...QUICK,
  concurrency: CROWD,
  hasty_timeout: 300,
  max_interruptions: 1_000_000,
  max_restarts: [10_000, 1_000],
  paces: PACES,
  restart_backoff: [20, 20],
};

const skippedHooks = [];
await using gates = await startGates();
gates.open(CALL_OUT.wait);
await using server = await serve({
  worker: await buildLab(),
  objects: OBJECTS,
  vars: variables(SETTINGS),
  outbound: gates,
  onLine(line) {
    const skip = /"(?<actor>[^"]+)": `failed` is skipped for "\w+:(?<label>[^"]+)"/.exec(line);
    if (skip) skippedHooks.push({ ...skip.groups, mark: server.events().length });
  },
});
const workload = new Workload(server, seed);
const insist = (call) => workload.insist(call);
const pacing = new Pacing(seed, insist);
const viewers = new Viewers(server, seed, insist);
const cron = new Cron(server, seed, insist);
await using families = await Families.start(seed);
await using adoptions = await Adoptions.serve(seed);
const disturbances = { evict: 0, abort: 0 };
/** How long the log was at each kill. */
const killMarks = [];
/** The resets of single objects, each with how long the log was when it was asked for and when its call ended. */
const aborts = [];
let linesAtStart = 0;
let runtimeCrashes = 0;

/** It is not awaited, since an eviction waits for its object to be idle, and a kill may come first. */
function disturb(how, actor) {
  const span = { actor, from: server.events().length, until: Infinity };
  if (how === "abort") aborts.push(span);
  const object = server.object("NODE", actor);
  object[how]()
    .then(
      () => disturbances[how]++,
      () => {},
    )
    .then(() => (span.until = server.events().length));
}

async function restart() {
  await server.kill();
  killMarks.push(server.events().length);
  linesAtStart = server.lines.length;
  await server.start();
}

/** Now and then an abort takes all of workerd down. That is one more crash to survive, and is counted. */
async function reviveRuntime() {
  if (!server.lines.slice(linesAtStart).some((line) => line.includes("Promise callback destroyed itself"))) return;
  runtimeCrashes++;
  await restart();
}

/** A wait that does not end is a violation too, and needs the log to be understood. */
async function orStall(condition) {
  try {
    await until(() => reviveRuntime().then(condition));
  } catch (cause) {
    const trouble = [...server.lines.slice(-60), ...workload.troubles.slice(-10)].map((line) => line.slice(0, 300));
    throw new Error(`stalled after ${killMarks.length} kills:\n${trouble.join("\n")}`, { cause });
  }
}

/** Waits for calls that go on until they are answered, which they never are if workerd has crashed. */
async function answered(calls) {
  let isDone = false;
  calls.then(() => (isDone = true));
  await orStall(() => isDone);
}

async function progress() {
  const target = workload.jobs.length + 1 + random.below(29);
  await orStall(() => workload.jobs.length >= target);
  await sleep(random.below(30));
}

await cron.start();
await pacing.start();
await workload.start();
for (const round of range(kills)) {
  await progress();
  adoptions.add(round);
  await answered(Promise.all([pacing.add(round), families.add(round), viewers.add(round), cron.add(round)]));
  const how = random.pick(["evict", "evict", "abort"]);
  disturb(how, random.pick(how === "abort" ? STEADY : workload.lasting));
  disturb(random.pick(["evict", "evict", "abort"]), random.pick([WATCHED, SCHEDULED]));
  await progress();
  if (round === kills - 1) await answered(Promise.all([workload.stop(), pacing.stop(), cron.stop()]));
  await Promise.all([restart(), families.forest.server.restart()]);
}

// What is left has to end with no traffic. Looking at an object's alarm is none.
const actors = [...workload.lasting, ...workload.ephemeral].map((name) => new Actor(server, gates, name));
const pacer = new Actor(server, gates, PACED, "pacer");
const objects = [...[...actors, pacer].map((actor) => actor.object), ...[WATCHED, SCHEDULED].map((name) => server.object("NODE", name))];
await orStall(async () => {
  const logged = server.lines.length;
  for (const object of objects) await object.idle();
  return server.lines.length === logged;
});

const events = server.events();
const stored = {};
for (const actor of actors) {
  const ids = workload.jobs.filter((job) => job.actor === actor.name && job.hasId).map((job) => job.label);
  const [tables, statuses] = [await actor.object.tables(), await actor.statuses(...ids)];
  const { counts } = await actor.admin("overview");
  const { rows, scheduled, ...state } = await actor.read();
  stored[actor.name] = {
    ...state,
    rows: rows.map((label, index) => ({ label, scheduled: scheduled[index] })),
    tables,
    counts,
    statuses: new Map(ids.map((id, index) => [id, statuses[index]])),
  };
}

const { jobs } = workload;
const outsideCalls = gates.calls(CALL_OUT.wait);
const violations = findViolations({ jobs, stored, events, killMarks, aborts, outsideCalls, skippedHooks });
const dead = await pacer.dead();
const [viewed, ticked, adopted] = [await viewers.survey(), await cron.survey(), await adoptions.survey()];
const done = tally(viewed, ticked, adopted);
violations.push(
  ...pacingViolations({
    ...pacing,
    starts: pacer.events("start"),
    commits: await pacer.read(),
    dead: new Map(dead.map((item) => [item.id, item.last_error.cause])),
    counts: (await pacer.admin("overview")).counts,
  }),
  ...familyViolations(await families.survey()),
  ...viewerViolations(viewed),
  ...cronViolations(ticked),
  ...adoptionViolations(adopted),
  ...untested(done),
);
for (const violation of violations.slice(0, 50)) console.error(violation);
const count = (event) => server.events({ event }).length;
console.log(
  `${kills} kills, ${count("panic")} panics, ${disturbances.evict} evictions, ${disturbances.abort} object resets, ` +
    `${runtimeCrashes} crashes of workerd itself, ` +
    `${jobs.length} messages, ${jobs.filter(({ message }) => message.kind === "Job").length} of them runs, ` +
    `${pacing.sent.length} more under flow control, ${families.all.length} trees, ` +
    Object.entries(done).map(([what, number]) => `${number} ${what}, `).join("") +
    `${adoptions.kills} more kills among the adoptions, ${count("start")} attempts, ${violations.length} violations`,
);
const tables = new Set(Object.values(stored).flatMap((actor) => actor.tables));
console.log(`The store used ${[...tables].filter((name) => name.startsWith("_actor_")).sort().join(", ")}`);
process.exitCode = violations.length > 0 ? 1 : 0;
