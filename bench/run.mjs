// The benchmark's command line. README.md explains it.
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { chart } from "./chart.mjs";
import { OURS, build, output } from "./entries.mjs";
import { range } from "./jobs.mjs";
import { billTable, figuresTable, lookupIn, targetsTable, verdicts } from "./report.mjs";
import { workloads } from "./workloads/index.mjs";

/** @typedef {import("./report.mjs").Results} Results */

const RUNS = 5;
const SHORT_VERSION_DIVISOR = 20;
/** Between the starts of runs that overlap, so that they do not compete. */
const STAGGER_MS = 700;
const USAGE = `usage: node bench/run.mjs [--check | --publish] [--no-build] [WORKLOAD...]\nworkloads: ${Object.keys(workloads).join(" ")}`;

const docs = path.resolve(import.meta.dirname, "../docs");
const saved = path.join(output, "results.json");

const { check, publish, skipsBuild, chosen } = readArguments();
const all = Object.keys(workloads).filter((name) => !(check && workloads[name].slow));
const names = chosen.length > 0 || publish ? chosen : all;

const needed = new Set(names.flatMap((name) => [...workloads[name].entries, ...(workloads[name].variants ?? [])]));
for (const entry of skipsBuild ? [] : needed) {
  console.error(`building ${entry}`);
  build(entry);
}

/** @type {Results} */
const results = {};
for (const name of names) {
  results[name] = await measure(name);
  if (!check) fs.writeFileSync(saved, JSON.stringify({ ...readSaved(), ...results }, null, 1));
}

// A whole check answers for every count, so one that was not measured is missed.
const isWanted = (/** @type {{ exact?: boolean, result: number }} */ { exact, result }) =>
  (exact || !check) && (names === all || !Number.isNaN(result));
const judged = verdicts(results).filter(isWanted);
if (names.length > 0) console.log(check ? targetsTable(judged) : `${figuresTable(results)}\n\n${targetsTable(judged)}`);
const isUnfinished = Object.values(results).some((byEntry) => Object.values(byEntry).some(({ error }) => error));
if (isUnfinished || judged.some((target) => target.exact && !target.met)) process.exit(1);
if (publish || (!check && names === all)) writeDocs(readSaved());

function readArguments() {
  try {
    const flag = /** @type {const} */ ({ type: "boolean" });
    const options = { check: flag, publish: flag, "no-build": flag };
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const chosen = positionals.map((name) => name.trim().toLowerCase());
    const unknown = chosen.find((name) => !Object.hasOwn(workloads, name));
    if (unknown !== undefined) throw new Error(`there is no workload "${unknown}"`);
    if (values.check && values.publish) throw new Error("--check measures nothing that could be published");
    return { check: values.check, publish: values.publish, skipsBuild: values["no-build"], chosen };
  } catch (error) {
    console.error(`${/** @type {Error} */ (error).message}\n${USAGE}`);
    process.exit(2);
  }
}

/** Entries take turns, and another goes first in each round, so that none gains from a quiet spell. @param {string} name */
async function measure(name) {
  const workload = workloads[name];
  // A check must not fail for a peer's sake: `actors` loses an alarm whose second begins while it is being set.
  const entries = check ? [OURS] : workload.entries;
  const size = (/** @type {number} */ full) => (check ? full / SHORT_VERSION_DIVISOR : full);
  /** @type {Results[string]} */
  const outcomes = Object.fromEntries(entries.map((entry) => [entry, { runs: [] }]));
  const rounds = range(check || workload.exact ? 1 : RUNS);
  const started = performance.now();
  const running = [];
  for (const entry of rounds.flatMap((round) => entries.map((_, turn) => entries[(turn + round) % entries.length]))) {
    const outcome = outcomes[entry];
    if (outcome.error) continue;
    const run = workload.run(entry, size).then(
      (figures) => outcome.runs.push(figures),
      (error) => console.error(`${name}: ${entry} did not finish: ${(outcome.error = String(error))}`),
    );
    running.push(run);
    await (workload.overlaps ? Promise.race([run, sleep(STAGGER_MS)]) : run);
  }
  await Promise.all(running);
  console.error(`ran ${name} in ${Math.round((performance.now() - started) / 1_000)} s`);
  return outcomes;
}

/** @returns {Results} the latest result of each workload */
function readSaved() {
  return fs.existsSync(saved) ? JSON.parse(fs.readFileSync(saved, "utf8")) : {};
}

/** @param {Results} results */
function writeDocs(results) {
  const isDone = (/** @type {string} */ name) => workloads[name].entries.every((entry) => results[name]?.[entry] && !results[name][entry].error);
  const missing = Object.keys(workloads).filter((name) => !isDone(name));
  if (missing.length > 0) {
    console.error(`nothing is published until these have finished: ${missing.join(" ")}`);
    process.exit(1);
  }
  const page = path.join(docs, "performance.md");
  /** @type {Record<string, string>} */
  const tables = { figures: figuresTable(results), targets: targetsTable(verdicts(results)), bill: billTable(results) };
  const marked = /<!-- bench: (\w+) -->.*?<!-- end -->/gs;
  const fill = (/** @type {string} */ _, /** @type {string} */ name) => `<!-- bench: ${name} -->\n\n${tables[name]}\n\n<!-- end -->`;
  fs.writeFileSync(page, fs.readFileSync(page, "utf8").replace(marked, fill));
  fs.mkdirSync(path.join(docs, "images"), { recursive: true });
  fs.writeFileSync(path.join(docs, "images/benchmark.svg"), chart(lookupIn(results)));
  console.error("wrote docs/performance.md and docs/images/benchmark.svg");
}
