// Builds a copy of the starter, and runs an operation and an alarm through it on workerd.
// Usage: node scripts/try-starter.mjs FOLDER
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { build, serve, until } from "../tests/harness/index.mjs";

const folder = process.argv[2];
const config = fs.readFileSync(path.join(folder, "wrangler.toml"), "utf8");
const [, binding, className] = /^name = "(\w+)"\nclass_name = "(\w+)"$/m.exec(config) ?? assert.fail("no binding");
assert.ok(config.includes(`new_sqlite_classes = ["${className}"]`), `wrangler.toml gives ${className} no SQLite`);

const worker = await build(folder);
try {
  await using server = await serve({ worker, objects: { [binding]: className }, bare: true });
  const read = async () => (await server.fetch("/visits")).json();
  assert.equal(await server.post("/visits"), 1);
  assert.equal(await server.post("/visits"), 2);
  await until(async () => (await read()).reported === 2);
  assert.deepEqual(await read(), { total: 2, reported: 2 });
} finally {
  fs.rmSync(path.dirname(worker["index.js"]), { recursive: true });
}
