// examples/typescript, with its service binding on the examples Worker.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import path from "node:path";
import { test } from "node:test";
import { build, script, serve, until } from "../harness/index.mjs";
import { TOKEN } from "./driver.mjs";

const BUNDLE = "target/workers/typescript/index.js";

test("a TypeScript Worker asks, sends and queries over a service binding, and gets the gateway's errors", async () => {
  const args = ["examples/typescript/index.ts", "--format=esm", `--outfile=${BUNDLE}`, "--log-level=error"];
  execFileSync("esbuild", args, { cwd: path.resolve(import.meta.dirname, "../..") });
  const vars = { ACTOR_TOKEN: TOKEN };
  await using actors = await serve({ worker: await build("examples"), objects: { ACCOUNT: "Account" }, vars });
  const services = { ACTORS: { address: new URL(actors.url).host } };
  await using front = await serve({ worker: script(BUNDLE), services, vars, bare: true });
  const call = async (method, route, id) => {
    const response = await front.fetch(route, { method, headers: id && { "idempotency-key": id } });
    return [response.status, await response.json()];
  };

  assert.equal((await call("GET", "/balance?account=ada"))[0], 404);
  assert.equal((await call("GET", "/balance?account=.."))[0], 400);
  assert.deepEqual(await call("POST", "/open?account=ada", "first"), [200, { balance: 100 }]);
  assert.deepEqual(await call("POST", "/open?account=Ada", "first"), [200, { balance: 100 }]);
  assert.deepEqual(await call("POST", "/open?account=ada", "second"), [409, { refused: "AlreadyOpen" }]);
  const [status, { error }] = await call("POST", "/close?account=ada", "first");
  assert.deepEqual([status, error], [409, "id_conflict"]);
  assert.deepEqual(await call("GET", "/balance?account=ada"), [200, { open: true, balance: 100 }]);
  assert.deepEqual(await call("POST", "/close?account=ada"), [202, { repeat: false }]);
  await until(async () => (await call("GET", "/balance?account=ada"))[1].open === false);

  await front.restart({ vars: { ACTOR_TOKEN: "another" } });
  assert.equal((await call("GET", "/balance?account=ada"))[0], 502);
});
