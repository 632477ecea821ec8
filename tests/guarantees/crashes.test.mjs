import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { until } from "../harness/index.mjs";
import {
  HOUR,
  QUICK,
  buildLab,
  onFailure,
  onFirst,
  once,
  op,
  startLab,
  timer,
  under,
  variables,
  wait,
} from "../lab/driver.mjs";

const ONE_ATTEMPT = { ...QUICK, max_attempts: 1 };

/** The lab's Worker shares the Wasm instance of its actors, so a crash may end the request that caused it. */
const settled = (call) =>
  call.catch((error) => {
    if (error.name === "TimeoutError") throw error;
  });

/** Kills workerd once the handler spins for the `nth` time, and starts it again. */
async function killSpinner(lab, nth) {
  await lab.server.event({ event: "spinning" }, nth);
  await lab.server.restart();
}

/** Starts handlers that wait: one beside the culprit, and one each in another actor's wake and call. */
async function startBystanders(lab) {
  const other = lab.peer("other");
  await lab.send(op("neighbour", wait("bystanders"), "record"));
  await other.send(timer("in a wake", wait("bystanders"), "record"));
  const asked = settled(other.ask(op("in a call", wait("bystanders"), "record")));
  await lab.gates.reached("bystanders", 3);
  return async function expectUnharmed() {
    await asked;
    // No traffic until they have started again by themselves.
    for (const label of ["neighbour", "in a wake", "in a call"]) {
      const [first, second] = [await lab.started(label), await lab.started(label, 2)];
      assert.deepEqual([second.key, second.retry_count], [first.key, 0], label);
    }
    lab.gates.open("bystanders");
    assert.deepEqual((await other.sees(2)).toSorted(), ["in a call", "in a wake"]);
    assert.ok((await lab.sees(1)).includes("neighbour"));
    assert.deepEqual(await other.dead(), []);
  };
}

describe("interruptions and panics", { concurrency: 12 }, () => {
  test("F4 scenario 9: three deploys in one handler spend no attempt, and it commits once", async (t) => {
    const builds = [await buildLab("next-deploy"), await buildLab()];
    const lab = await startLab(t, ONE_ATTEMPT);
    await lab.send(timer("job", "record", wait("g")));
    for (const deploy of [0, 1, 2]) {
      await lab.gates.reached("g", deploy + 1);
      await lab.server.restart({ worker: builds[deploy % 2] });
      await lab.object.setAlarm(Date.now());
    }
    lab.gates.open("g");
    assert.deepEqual(await lab.sees(1), ["job"]);
    const { key } = await lab.started("job");
    assert.deepEqual(
      lab.starts().map((start) => [start.attempt, start.retry_count, start.key, start.next_deploy]),
      [1, 2, 3, 4].map((attempt) => [attempt, 0, key, attempt % 2 === 0]),
    );
    assert.deepEqual(await lab.dead(), []);
  });

  test("F4 scenario 8: a handler that kills the process before any await becomes a dead letter", async (t) => {
    const lab = await startLab(t, { max_interruptions: 2 });
    await lab.send(timer("healthy", { repeat_after: [100_000, 20] }));
    await lab.send(timer("killer", "spin"), { id: "killer", after: 500 });
    let kills = 0;
    const logged = (event) => lab.server.events({ event }).length;
    for (;;) {
      await until(() => logged("failed") || logged("spinning") > kills);
      if (logged("failed")) break;
      await killSpinner(lab, ++kills);
      // The first start was not durable, so it may go uncounted.
      assert.ok(kills <= 4, "the crashes do not stop");
    }
    assert.ok(kills >= 3);
    assert.equal((await lab.status("killer")).cause, "interruption");
    await lab.ended("healthy", lab.starts("healthy").length + 2);
    assert.equal((await lab.dead()).length, 1);
  });

  test("F4 a message is not given up for the one behind it, which kills the process", async (t) => {
    const lab = await startLab(t, { max_interruptions: 1, watchdog: 1000 });
    await lab.send(under("shared", op("innocent", wait("g"), { delay: 200 }, "record")), { id: "innocent" });
    await lab.send(under("shared", op("killer", "spin")));
    lab.gates.open("g");
    for (let kills = 0; ; kills++) {
      await until(() => lab.events("failed").length || lab.server.events({ event: "spinning" }).length > kills);
      if (lab.events("failed").length) break;
      await lab.server.restart();
    }
    assert.deepEqual(
      lab.events("failed").map(({ label }) => label),
      ["killer"],
    );
    assert.equal((await lab.status("innocent")).status, "completed");
  });

  test("F4 interruptions have a backoff of their own, which grows", async (t) => {
    const lab = await startLab(t, { backoff: HOUR });
    await lab.send(op("job", wait("never")), { id: "x" });
    const delays = [];
    for (const nth of [1, 2, 3]) {
      await lab.gates.reached("never", nth);
      await lab.server.restart();
      const { last_error } = await until(async () => {
        const status = await lab.status("x");
        return status.last_error?.attempt === nth && status;
      });
      assert.ok((await lab.started("job", nth + 1)).at >= last_error.next.retry);
      delays.push(last_error.next.retry - last_error.at);
    }
    assert.ok(0 < delays[0] && delays[0] < delays[1] && delays[1] < delays[2] && delays[2] < HOUR, String(delays));
  });

  test("F4 after two interruptions in a row a message runs alone", async (t) => {
    const lab = await startLab(t);
    await lab.send(op("suspect", wait("g"), "record"));
    for (const nth of [1, 2]) {
      await lab.gates.reached("g", nth);
      await lab.server.restart();
      await lab.object.setAlarm(Date.now());
    }
    await lab.gates.reached("g", 3);
    await lab.send(op("operation", "record"));
    await lab.send(timer("alarm", "record"));
    await lab.ask(op("blocked"), { deadline: 1000 }).then(assert.fail, ({ kind }) => assert.equal(kind, "deadline"));
    assert.equal(lab.starts().length, 3);
    lab.gates.open("g");
    assert.equal((await lab.sees(3))[0], "suspect");
  });

  test("F4 an at-most-once handler that kills the process at once does not start again", async (t) => {
    const lab = await startLab(t);
    const sent = settled(lab.send(once("payment", "spin"), { id: "x" }));
    await killSpinner(lab, 1);
    await sent;
    const { cause, text } = await lab.reaches("x", "failed");
    assert.equal(cause, "interruption");
    assert.match(text, /unknown/);
    await lab.send(once("payment", "spin"), { id: "x" });
    await lab.object.idle();
    assert.equal(lab.starts().length, 1);
  });

  test("F4 an at-most-once handler that another's panic cuts off does not start again", async (t) => {
    const lab = await startLab(t, ONE_ATTEMPT);
    await lab.send(once("payment", wait("never")), { id: "x" });
    await lab.gates.reached("never");
    await settled(lab.peer("other").send(timer("culprit", "panic")));
    await lab.failed("payment");
    assert.match((await lab.reaches("x", "failed")).text, /unknown/);
    assert.equal(lab.starts("payment").length, 1);
  });

  // With no interruption to spare, a bystander that was charged one would become a dead letter.
  const NO_SPARE = { ...QUICK, max_attempts: 2, max_interruptions: 0 };
  const culprits = {
    "scenario 7: a panic in a wake": timer("culprit", "record", "panic"),
    "a panic on an operation's first poll": op("culprit", "record", "panic"),
    "a panic after an await": op("culprit", "record", { delay: 10 }, "panic"),
    "a panic in in_commit": op("culprit", "record", { insert_text: "row" }, "panic_in_commit"),
    "a panic in a wake's in_commit": timer("culprit", "record", { insert_text: "row" }, "panic_in_commit"),
  };
  for (const [what, culprit] of Object.entries(culprits)) {
    test(`F5 ${what} is a failed attempt, and bystanders run again for free`, async (t) => {
      const lab = await startLab(t, NO_SPARE);
      const expectUnharmed = await startBystanders(lab);
      await settled(lab.send(culprit, { id: "x" }));
      assert.deepEqual((await lab.failed("culprit", 2)).next, { give_up: "resume" });
      await expectUnharmed();
      const { cause, text } = await lab.status("x");
      assert.equal(cause, "panic");
      assert.match(text, /scripted panic/);
      assert.deepEqual(
        lab.starts("culprit").map((start) => [start.attempt, start.retry_count]),
        [
          [1, 0],
          [2, 1],
        ],
      );
      const { seen, rows } = await lab.read();
      assert.deepEqual({ seen, rows }, { seen: ["neighbour"], rows: [] });
      assert.equal((await lab.dead()).length, 1);
    });
  }

  const calls = {
    "a query": { call: (lab) => lab.call("panic_in_query") },
    fetch: { call: (lab) => lab.call("fetch", ["record", "panic"]) },
    new: { settings: { new_panics: [3] }, call: (lab) => lab.peer("third").call("fetch", []) },
  };
  for (const [what, { settings, call }] of Object.entries(calls)) {
    test(`F5 a panic in ${what} fails that call and charges no message`, async (t) => {
      const lab = await startLab(t, { ...NO_SPARE, ...settings });
      const expectUnharmed = await startBystanders(lab);
      await assert.rejects(call(lab), (error) => error.name !== "TimeoutError");
      await expectUnharmed();
      assert.deepEqual(await lab.seen(), ["neighbour"]);
      assert.deepEqual(lab.server.events({ event: "failed" }), []);
    });
  }

  const traps = {
    "an overflow of Wasm's own stack": "overflow_memory_stack",
    "an overflow of the engine's stack": "overflow_call_stack",
    "an allocation failure": "exhaust_memory",
  };
  for (const [what, step] of Object.entries(traps)) {
    test(`F5 ${what} is an interruption, and bystanders run again`, async (t) => {
      const lab = await startLab(t, ONE_ATTEMPT);
      const expectUnharmed = await startBystanders(lab);
      await settled(lab.send(timer("culprit", onFirst(1, step))));
      await expectUnharmed();
      const { attempt, retry_count } = await lab.started("culprit", 2);
      assert.deepEqual({ attempt, retry_count }, { attempt: 2, retry_count: 0 });
      await lab.ended("culprit");
      assert.deepEqual(await lab.dead(), []);
    });

    test(`F5 ${what} on every first poll of an operation ends as a dead letter`, async (t) => {
      const lab = await startLab(t, { ...QUICK, max_interruptions: 1 });
      await settled(lab.send(op("culprit", step), { id: "x" }));
      await settled(lab.send(op("culprit", step), { id: "x" }));
      assert.equal((await lab.failed("culprit")).cause, "interruption");
      assert.ok(lab.starts("culprit").length <= 3);
      assert.equal(await lab.ask(op("next", { reply: 1 })), 1);
    });
  }

  test("F5 a panic in a task that a handler spawned is charged to it, and to no handler beside it", async (t) => {
    const lab = await startLab(t, NO_SPARE);
    const other = lab.peer("other");
    await other.send(op("innocent", { delay: 3000 }, "record"), { id: "x" });
    await lab.started("innocent");
    await settled(lab.send(timer("culprit", { delay: 50 }, "panic_in_task"), { id: "x" }));
    await until(() => lab.events("failed", { label: "culprit" }).some(({ failure }) => failure.next.give_up));
    const { cause, text } = await lab.status("x");
    assert.deepEqual([cause, /scripted panic in a task/.test(text)], ["panic", true]);
    assert.ok(lab.starts("culprit").length <= 7, `${lab.starts("culprit").length} starts`);
    await other.reaches("x", "completed");
    assert.deepEqual(lab.server.events({ event: "failed", label: "innocent" }), []);
  });

  test("S4 a panic in a task that failed spawned ends the hook after three tries", async (t) => {
    const lab = await startLab(t, ONE_ATTEMPT);
    await settled(lab.send(onFailure(timer("job", "fail"), "panic_in_task"), { id: "x" }));
    await until(() => lab.server.lines.some((line) => line.includes("dead letter")));
    assert.equal((await lab.status("x")).cause, "error");
    assert.equal(lab.server.events({ event: "failed" }).length, 3);
  });

  test("F5 a panic in supervision is a failing start, and messages are accepted meanwhile", async (t) => {
    const lab = await startLab(t, { panics_in: "supervision" });
    const send = () => lab.send(op("job", "record"), { id: "x" });
    await send().catch(send);
    const { condition, error } = await lab.admin("health");
    assert.deepEqual([condition, /`supervision` panicked/.test(error)], ["failing_to_start", true]);
    await lab.server.restart({ vars: variables({}) });
    assert.deepEqual(await lab.sees(1), ["job"]);
  });
});
