import { execFile, execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { until } from "./until.mjs";

/** @typedef {Record<string, string>} Modules Each module's name and file. The main one is `index.js`. */

const root = path.resolve(import.meta.dirname, "../..");
const output = path.join(root, "target/workers");
// `node --test` gives each file a process, so their parent identifies the run. Process ids are used again, hence its start.
const runner = String(process.env.NODE_TEST_CONTEXT ? process.ppid : process.pid);
const run = `${runner} ${execFileSync("ps", ["-o", "lstart=", "-p", runner], { encoding: "utf8" }).trim()}`;

/**
 * Builds a Rust Worker without optimisation, once per test run.
 * A crate that uses `worker::Delay` needs the `debug-js-glue` setting of tests/lab/Cargo.toml.
 * @param {string} crate its folder, from the repository's root
 * @param {{ features?: string[] }} [options]
 * @returns {Promise<Modules>}
 */
export async function build(crate, { features = [] } = {}) {
  const name = crate.replaceAll("/", "-");
  const folder = path.join(output, [name, ...features].join("+"));
  // A list, so that two runs at once do not keep building over each other.
  const builtFor = path.join(folder, "runs");
  const isFresh = () => fs.existsSync(builtFor) && fs.readFileSync(builtFor, "utf8").split("\n").includes(run);
  if (!isFresh()) {
    // Cargo writes every build of one crate to the same file, whatever its features.
    const lock = path.join(output, `${name}.lock`);
    fs.mkdirSync(output, { recursive: true });
    await until(() => tryLock(lock), { limit: 1_800_000, every: 200 });
    try {
      if (!isFresh()) {
        const args = ["--dev", "--no-opt", "--out-dir", folder, ".", "--features", features.join(",")];
        await promisify(execFile)("worker-build", args, { cwd: path.resolve(root, crate), maxBuffer: Infinity });
        fs.appendFileSync(builtFor, `${run}\n`);
      }
    } finally {
      fs.rmSync(lock);
    }
  }
  return Object.fromEntries(["index.js", "index_bg.wasm"].map((file) => [file, path.join(folder, file)]));
}

/**
 * A Worker that is one JavaScript file.
 * @param {string} file from the repository's root
 * @returns {Modules}
 */
export function script(file) {
  return { "index.js": path.resolve(root, file) };
}

/** @param {string} lock a link to its holder's process id */
function tryLock(lock) {
  try {
    fs.symlinkSync(String(process.pid), lock);
    return true;
  } catch {
    try {
      process.kill(Number(fs.readlinkSync(lock)), 0);
    } catch (error) {
      const holderIsGone = /** @type {NodeJS.ErrnoException} */ (error).code === "ESRCH";
      if (holderIsGone) fs.rmSync(lock, { force: true });
    }
    return false;
  }
}
