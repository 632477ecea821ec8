import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "../harness/index.mjs";
import { call, serveExamples } from "./worker.mjs";

const open = (server, name, deposit) => call(server, "POST", `/ledger/${name}/open`, { deposit });
const transfer = (server, { from, id, to, amount }) => call(server, "PUT", `/ledger/${from}/transfers/${id}`, { to, amount });
const statement = async (server, name) => (await call(server, "GET", `/ledger/${name}`)).body;
const byParty = (rows) => Map.groupBy(rows, ([party]) => party);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** Whole numbers below a bound, the same ones for the same seed. */
function seeded(seed) {
  return (bound) => (seed = (seed * 48_271) % 2_147_483_647) % bound;
}

test("a transfer arrives or is refunded, a repeat moves nothing, and a bad one is refused", async () => {
  await using server = await serveExamples();
  await open(server, "ada", 100);
  await open(server, "bob", 0);
  const rent = { from: "ada", id: "rent", to: " Bob ", amount: 60 };
  assert.deepEqual(await transfer(server, rent), { status: 200, body: { balance: 40 } });
  assert.deepEqual(await transfer(server, rent), { status: 200, body: { balance: 40 } });
  assert.equal((await transfer(server, { ...rent, amount: 1 })).status, 409);
  assert.deepEqual(await transfer(server, { ...rent, id: "more" }), { status: 422, body: { error: "the balance is only 40" } });
  assert.deepEqual(await open(server, "ADA", 5), { status: 422, body: { error: "the account is already open" } });
  for (const bad of [{ amount: 0 }, { amount: -1 }, { amount: 1.5 }, { amount: 2 ** 40 }, { to: "" }, { to: "a'b" }]) {
    assert.equal((await transfer(server, { ...rent, id: "bad", ...bad })).status, 400, JSON.stringify(bad));
  }
  assert.equal((await call(server, "GET", "/ledger/nobody")).status, 404);

  await until(async () => (await statement(server, "bob")).balance === 60);
  await call(server, "POST", "/ledger/bob/close");
  await transfer(server, { ...rent, id: "late", amount: 10 });
  await until(async () => (await statement(server, "ada")).balance === 40);
  assert.deepEqual((await call(server, "GET", "/ledger/ada?after=1")).body.lines, [
    { number: 2, kind: "sent", amount: -60, transfer: "rent", party: "bob" },
    { number: 3, kind: "sent", amount: -10, transfer: "late", party: "bob" },
    { number: 4, kind: "refunded", amount: 10, transfer: "late", party: "bob" },
  ]);
  assert.equal((await statement(server, "bob")).balance, 60);
});

test("B1 50 accounts make 5,000 transfers through 20 SIGKILLs: each is once on each side, in order", async (t) => {
  const [ACCOUNTS, EACH, KILLS, DEPOSIT] = [50, 100, 20, 10_000];
  const seed = Number(process.env.SEED ?? 1);
  const random = seeded(seed);
  const names = Array.from({ length: ACCOUNTS }, (_, index) => `account-${index}`);
  const closed = names[0];
  const plans = names.map((from) =>
    Array.from({ length: EACH }, (_, n) => ({ from, id: `${from}.${n}`, to: names[random(ACCOUNTS)], amount: 1 + random(99) })),
  );
  // Counted in answered transfers, so that every kill falls inside the work however fast the machine is.
  const killPoints = Array.from({ length: KILLS }, () => random(ACCOUNTS * (EACH - 2))).sort((a, b) => a - b);

  await using server = await serveExamples({ bare: true });
  await Promise.all(names.map((name) => open(server, name, DEPOSIT)));
  await call(server, "POST", `/ledger/${closed}/close`);

  let [answered, cutOff] = [0, 0];
  let restarted = Promise.resolve();
  async function send(order) {
    const { status, body } = await until(async () => {
      await restarted;
      return transfer(server, order).catch(() => void cutOff++);
    });
    assert.equal(status, 200, JSON.stringify(body));
    answered++;
    while (answered > killPoints[0]) {
      killPoints.shift();
      restarted = restarted.then(() => server.restart());
    }
  }
  await Promise.all(
    plans.map(async (plan) => {
      for (const order of plan) await send(order);
    }),
  );
  await restarted;
  assert.deepEqual(killPoints, []);
  assert.ok(cutOff > 0);
  t.diagnostic(`seed ${seed}: the kills cut off ${cutOff} requests`);

  // Money is missing from the total for as long as a credit or a refund is on its way.
  const readAll = () => Promise.all(names.map((name) => statement(server, name)));
  const statements = await until(
    async () => {
      const all = await readAll();
      return sum(all.map(({ balance }) => balance)) >= ACCOUNTS * DEPOSIT && all;
    },
    { every: 1000, limit: 300_000 },
  );

  assert.equal(sum(statements.map(({ balance }) => balance)), ACCOUNTS * DEPOSIT);
  const orders = plans.flat();
  for (const [index, { balance, lines }] of statements.entries()) {
    const name = names[index];
    const stored = (kind) => byParty(lines.filter((line) => line.kind === kind).map((line) => [line.party, line.transfer, line.amount]));
    const received = orders.filter(({ to }) => to === name && to !== closed);
    const refunded = plans[index].filter(({ to }) => to === closed);
    assert.deepEqual(stored("sent"), byParty(plans[index].map(({ to, id, amount }) => [to, id, -amount])));
    assert.deepEqual(stored("received"), byParty(received.map(({ from, id, amount }) => [from, id, amount])));
    assert.deepEqual(stored("refunded"), byParty(refunded.map(({ to, id, amount }) => [to, id, amount])));
    assert.equal(sum(lines.map(({ amount }) => amount)), balance);
  }
});
