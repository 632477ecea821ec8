import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { describe, test } from "node:test";
import { until } from "../harness/index.mjs";
import { QUICK, mail, onFirst, op, range, startLab, variables } from "../lab/driver.mjs";

const publish = (label, ...steps) => op(label, "record", "broadcast", ...steps);

/** Connects a viewer, whose opening follows `steps`. */
function connect(actor, ...steps) {
  return connectWith(actor, { steps: JSON.stringify(steps) });
}

async function connectWith(actor, query) {
  const socket = new WebSocket(`${actor.server.url}/connect/${actor.name}?${new URLSearchParams(query)}`);
  const received = [];
  socket.onmessage = ({ data }) => received.push(data === "pong" ? data : JSON.parse(data));
  const closed = once(socket, "close").then(([event]) => event);
  await new Promise((resolve, reject) =>
    Object.assign(socket, { onopen: resolve, onerror: () => reject(new Error("refused")) }),
  );
  return {
    socket,
    closed,
    received,
    receives: (count) => until(() => received.length >= count && received),
    run: ({ script }) => socket.send(JSON.stringify(script)),
  };
}

/** Connects, and returns the bare TCP socket. */
async function connectRaw(actor) {
  const headers = {
    connection: "upgrade",
    upgrade: "websocket",
    "sec-websocket-version": 13,
    "sec-websocket-key": btoa("sixteen bytes ok"),
  };
  const [, socket] = await once(http.get(`${actor.server.url}/connect/${actor.name}`, { headers }), "upgrade");
  return socket;
}

describe("viewers", { concurrency: 6 }, () => {
  test("V1 socket gets the opening, the messages in order and the closing", async (t) => {
    const a = await startLab(t);
    const viewer = await connect(a, { set_data: "ada" }, "snapshot");
    viewer.run(op("slow", { sleep: 200 }, "record"));
    viewer.socket.send(new TextEncoder().encode(JSON.stringify(op("as bytes", "record", "snapshot").script)));
    assert.deepEqual(await viewer.receives(2), [[], ["slow", "as bytes"]]);
    viewer.socket.close(4000, "bye");
    const { connection, code, reason, data } = await a.event("closed");
    assert.deepEqual([connection, code, reason, data], [(await a.event("opened")).connection, 4000, "bye", "ada"]);
  });

  test("V1 a connection keeps its id and data over hibernation, and a failed hook changes neither", async (t) => {
    const a = await startLab(t);
    const viewers = [await connect(a, { set_data: { user: "ada" } }, "send_data"), await connect(a, "send_data")];
    viewers[0].run(op("", { set_data: "rolled back" }, "send_data", "fail"));
    await until(() => a.server.lines.some((line) => line.includes("`socket` failed")));
    await a.object.evict();
    for (const viewer of viewers) viewer.run(op("", "send_data"));
    const [ada, anonymous] = await Promise.all(viewers.map((viewer) => viewer.receives(2)));
    assert.deepEqual(
      ada,
      range(2, () => ({ id: ada[0].id, data: { user: "ada" } })),
    );
    assert.deepEqual(
      anonymous,
      range(2, () => ({ id: anonymous[0].id, data: null })),
    );
    assert.notEqual(ada[0].id, anonymous[0].id);
    assert.equal(a.events("started", { reason: "woken" }).length, 1);
  });

  test("V1 scenario 20: idle connections and their pings keep nothing awake, and a later broadcast reaches both", async (t) => {
    const a = await startLab(t);
    const viewers = await Promise.all([connect(a), connect(a)]);
    await a.object.idle();
    await a.object.resetCounts();
    // workerd lets an idle object go after 10 s, and nothing can watch for that without waking it.
    const idleSince = Date.now();
    for (let pongs = 1; Date.now() < idleSince + 20_000; pongs++) {
      for (const { socket } of viewers) socket.send("ping");
      await until(() => viewers.every(({ received }) => received.length === pongs), { every: 500 });
    }
    const { constructed, read, wakes } = await a.object.counts();
    assert.deepEqual({ constructed, read, wakes }, { constructed: 0, read: 0, wakes: 0 });
    await a.ask(publish("later"));
    assert.equal((await a.object.counts()).constructed, 1, "it had hibernated");
    await until(() => viewers.every(({ received }) => received.at(-1) === "later"));
  });

  test("V1 scenario 19: viewers that close with 1000, with no code, or drop the connection each close once", async (t) => {
    const a = await startLab(t);
    const [polite, terse, rude] = [await connect(a), await connect(a), await connectRaw(a)];
    polite.socket.close(1000);
    terse.socket.close();
    rude.destroy();
    const closings = await Promise.all([polite.closed, terse.closed]);
    assert.deepEqual([closings[0].code, ...closings.map((closing) => closing.wasClean)], [1000, true, true]);
    await a.event("closed", {}, 3);
    await a.ask(publish("to nobody"));
    await a.object.idle();
    const codes = a
      .events("opened")
      .map(({ connection }) => a.events("closed", { connection }).map(({ code }) => code));
    assert.deepEqual(codes, [[1000], [1005], [1006]]);
    assert.deepEqual(
      a.server.lines.filter((line) => /uncaught|worker-actor:/i.test(line)),
      [],
    );
  });

  test("V1 the actor can refuse or close a connection, and destroy closes them all", async (t) => {
    const a = await startLab(t);
    await assert.rejects(connect(a, "record", "fail"), /refused/);
    const [evicted, staying] = [await connect(a), await connect(a)];
    evicted.run(op("go away", "snapshot", { close: 4001 }));
    const { code, reason } = await evicted.closed;
    assert.deepEqual([code, reason, evicted.received], [4001, "go away", [[]]]);
    await a.ask(op("", "destroy"));
    assert.equal((await staying.closed).code, 1001);
    await a.object.idle();
    assert.deepEqual(await a.object.tables(), []);
  });

  test("V1 a viewer whose message is lost to a storage error is closed, at the commit or as the object boots", async (t) => {
    const a = await startLab(t);
    const [atCommit, atBoot] = [await connect(a), await connect(a)];
    await a.object.failStorage({ matching: "INSERT|UPDATE|REPLACE" });
    atCommit.run(op("lost", "record"));
    assert.equal((await atCommit.closed).code, 1013);
    await a.event("closed");
    await a.object.evict();
    await a.object.failStorage();
    atBoot.run(op("lost", "record"));
    assert.equal((await atBoot.closed).code, 1013);
    assert.deepEqual(await (await connect(a, "snapshot")).receives(1), [[]]);
  });

  test("V1 connections outlast a restart and a panic", async (t) => {
    const a = await startLab(t);
    const viewer = await connect(a, { set_data: 7 });
    await a.send(mail("Restarts", "bad", "fail_for_good"));
    await a.event("started", { reason: "restarted" });
    await a.send({ ...publish("survivor", onFirst(1, "panic")), after: 200 });
    assert.deepEqual(await viewer.receives(1), ["survivor"]);
    viewer.run(op("", "send_data"));
    assert.equal((await viewer.receives(2))[1].data, 7);
  });

  test("V2 a broadcast goes out on commit and never for what was rolled back; broadcast_now goes at once", async (t) => {
    const a = await startLab(t);
    const viewer = await connect(a);
    await a.send(op("slow", "broadcast", "broadcast_now", { await: "go" }));
    await a.sendAll([publish("failed", "fail"), publish("refused by SQL", "fail_in_commit")]);
    await a.send(mail("Hasty", "timed out", "broadcast", "await_signal"));
    await a.shows(({ counts }) => counts.dead === 3);
    await a.ask(publish("go"));
    assert.deepEqual(await viewer.receives(3), ["now: slow", "go", "slow"]);
  });

  test("V2 a snapshot at the opening and the broadcasts after it leave no gap and no repeat", async (t) => {
    const a = await startLab(t);
    const joining = [];
    const openings = [
      ["snapshot"],
      ["snapshot", { sleep: 60 }],
      [{ sleep: 60 }, "snapshot"],
      [{ sleep: 30 }, "snapshot", { sleep: 30 }],
    ];
    for (const index of range(80)) {
      if (index % 4 === 0) joining.push(connect(a, ...openings[(index / 4) % 4]));
      await a.send(publish(`e${index}`, ...(index % 2 ? [{ sleep: 5 }] : [])));
    }
    const viewers = await Promise.all(joining);
    await a.ask(publish("last"));
    const { seen } = await a.drained();
    for (const { received } of viewers) {
      await until(() => received.includes(seen.at(-1)));
      assert.deepEqual([...received[0], ...received.slice(1)], seen);
    }
  });

  test("V2 a dead socket fails no handler", async (t) => {
    const a = await startLab(t);
    const [dying, living] = [await connectRaw(a), await connect(a)];
    const asked = a.ask(op("news", { await: "go" }, "broadcast_now", "broadcast", "count"));
    const leaving = await connect(a);
    leaving.run(op("left", { await: "go" }, "send_data", "record"));
    await a.event("awaiting", {}, 2);
    dying.resetAndDestroy();
    leaving.socket.close();
    await a.send(op("go", "record"));
    assert.equal(await asked, 1);
    assert.deepEqual(await living.receives(2), ["now: news", "news"]);
    assert.deepEqual([await a.sees(2), a.events("failed")], [["go", "left"], []]);
  });
});

describe("a viewer that floods a slow hook", { concurrency: 2 }, () => {
  test("C1 V1 150 frames of 1 MB take at most 32 MB, and only their sender is closed, with a reason", async (t) => {
    const a = await startLab(t, QUICK, { inspect: true });
    const [flooding, calm] = [await connect(a), await connect(a)];
    const padding = " ".repeat(1_000_000);
    flooding.run(op("first", { await: "go" }, "record"));
    calm.run(op("calm", { await: "go" }));
    calm.run(op("patient", "record"));
    for (const index of range(150)) flooding.socket.send(JSON.stringify(op(`m${index}`, "record").script) + padding);
    await until(() => flooding.socket.bufferedAmount === 0 || flooding.socket.readyState === WebSocket.CLOSED);
    await a.ask(op("go", "record"));
    flooding.socket.close();
    await a.event("closed");
    const { wasm } = await a.server.memory();
    t.diagnostic(`${wasm} bytes of Wasm memory`);
    assert.ok(wasm <= 32_000_000, `${wasm} bytes`);
    const { code, reason } = await flooding.closed;
    assert.deepEqual([code, reason], [1013, "too many messages are waiting"]);
    assert.deepEqual((await a.sees(3)).toSorted(), ["first", "go", "patient"], "none runs after one that was dropped");
    assert.equal(calm.socket.readyState, WebSocket.OPEN);
  });
});

describe("sockets that a hand-written class accepted", { concurrency: 4 }, () => {
  const id = crypto.randomUUID();
  const WAYS = [
    {},
    { attachment: null },
    { attachment: "ada" },
    { attachment: { id: 7, data: "text", ended: true } },
    { attachment: { id } },
    { attachment: { id }, tags: [id, "room"] },
    { attachment: { id, user: "ada" }, tags: [id] },
    { attachment: { id, data: "text" }, tags: [id] },
  ];
  const occasions = {
    "a message": (_, viewers) => viewers.forEach((viewer) => viewer.run(op("stray", "record"))),
    "their closing": (_, viewers) => viewers.forEach(({ socket }) => socket.close(4000)),
    "a broadcast": (a) => a.ask(op("news", "broadcast")),
    destroy: (a) => a.ask(op("", "destroy")),
  };
  for (const [occasion, bringAbout] of Object.entries(occasions)) {
    test(`V1 are closed with 1012 on ${occasion}, and the actor hears nothing of them`, async (t) => {
      const a = await startLab(t);
      await a.fault("hand-written");
      const viewers = await Promise.all(WAYS.map((way) => connectWith(a, { accept: JSON.stringify(way) })));
      await a.fault(null);
      await a.object.evict();
      await bringAbout(a, viewers);
      await until(() => viewers.every(({ socket }) => socket.readyState === WebSocket.CLOSED));
      for (const { closed, received } of viewers) assert.deepEqual([(await closed).code, received], [1012, []]);
      assert.deepEqual(await (await connect(a, "snapshot")).receives(1), [[]]);
      assert.deepEqual(a.events("closed"), []);
      assert.deepEqual(
        a.server.lines.filter((line) => /uncaught|TypeError|worker-actor:/i.test(line)),
        [],
      );
    });
  }
});

describe("sockets that the first release accepted", { concurrency: 2 }, () => {
  const SEVEN = [7]; // in MessagePack
  for (const [what, bytes, data] of [
    ["without data", undefined, null],
    ["with data", SEVEN, 7],
  ]) {
    test(`V1 one ${what} gets broadcasts, and the actor hears its message and its closing`, async (t) => {
      const a = await startLab(t);
      const id = crypto.randomUUID();
      await a.fault("hand-written");
      const viewer = await connectWith(a, { accept: JSON.stringify({ attachment: { id }, tags: [id], bytes }) });
      await a.fault(null);
      await a.object.evict();
      await a.ask(publish("news"));
      viewer.run(op("heard", "record", "send_data"));
      await until(() => viewer.received.length === 2 || viewer.socket.readyState === WebSocket.CLOSED);
      assert.deepEqual(viewer.received, ["news", { id, data }]);
      assert.deepEqual(await a.seen(), ["news", "heard"]);
      viewer.socket.close(4000, "bye");
      const closed = await a.event("closed");
      assert.deepEqual([closed.connection, closed.code, closed.reason, closed.data], [id, 4000, "bye", data]);
    });
  }
});

describe("fetch", { concurrency: 6 }, () => {
  test("S3 fetch gets the request after started, and commits as a handler does", async (t) => {
    const a = await startLab(t, { ...QUICK, started: [{ sleep: 100 }, "record"] });
    const response = await a.fetch(op("request", "record", { send: op("follow-up", "record") }), { "x-test": "yes" });
    assert.deepEqual([response.status, response.body], [201, { path: "/fetch/a", header: "yes" }]);
    assert.deepEqual((await a.drained()).seen, ["started", "request", "follow-up"]);
  });

  test("S3 a fetch that fails has no effect and is not retried", async (t) => {
    const a = await startLab(t);
    await assert.rejects(a.fetch(op("request", "record", { send: op("follow-up") }, "fail")), {
      kind: "handler_failed",
      message: "`fetch` failed: scripted failure in attempt 1",
    });
    await a.object.idle();
    assert.deepEqual([(await a.read()).seen, a.events("start").length], [[], 1]);
  });

  test("S3 fetch and connect are refused while started fails, and work once it is mended", async (t) => {
    const a = await startLab(t, { ...QUICK, started: ["fail"] });
    await assert.rejects(a.fetch(op("request")), { kind: "unavailable" });
    await assert.rejects(connect(a), /refused/);
    await a.server.restart({ vars: variables(QUICK) });
    await a.becomes("healthy");
    assert.deepEqual(await (await connect(a, "snapshot")).receives(1), [[]]);
  });
});
