// Runs the examples under `wrangler dev` through a cleanup, a crash and an outage. Exits 0 only if it saw all three.
// Usage: scripts/with-tools node scripts/demo.mjs
import { execFileSync } from "node:child_process";
import path from "node:path";
import { showCrash, showOutage } from "./demo/explorer.mjs";
import { showImageJobs } from "./demo/images.mjs";
import { heading } from "./demo/report.mjs";
import { WranglerDev } from "./demo/wrangler.mjs";

const examples = path.resolve(import.meta.dirname, "../examples");

heading("Building the examples. The first time takes a few minutes.");
execFileSync("worker-build", ["--release"], { cwd: examples, stdio: "inherit" });

const dev = new WranglerDev(path.join(examples, "build/index.js"));
try {
  await dev.start();
  await showImageJobs(dev);
  await showCrash(dev);
  await showOutage(dev);
  heading("Done. To try it yourself, run `make dev` and open the address it prints.");
} catch (error) {
  console.error(error);
  process.exit(1);
}
await dev[Symbol.asyncDispose]();
