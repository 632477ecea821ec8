// The inspector's view of a workflow's run. SHOTS=folder saves pictures of it, and the manual's is `run.png`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "../harness/index.mjs";
import { Orders } from "./driver.mjs";
import { PHONE, click, settled, shows, startInspector, tab } from "./inspector.mjs";

const { server, inspect } = await startInspector();

const step = (page, name) => page.locator(".step", { has: page.getByTitle(name, { exact: true }) });
const summary = (page) => page.locator("#items .summary").first();
const standings = async (page) => (await page.locator(".step :is(.name, .chip)").allTextContents()).join(" ");
const shoot = (page, name) => process.env.SHOTS && page.screenshot({ path: `${process.env.SHOTS}/${name}.png`, fullPage: true });

async function barOf(page, name) {
  const { x, width } = await step(page, name).locator(".bar").first().boundingBox();
  return { from: x, to: x + width };
}

async function sendEvent(page, text) {
  await click(step(page, "approval"), "Send event");
  await page.getByLabel("The event as JSON").fill(text);
  await shoot(page, "event");
  await click(page.getByRole("dialog"), "Send event");
}

test("a run is drawn as a timeline, and is steered to its end with an event and the end of a sleep", async (t) => {
  const orders = new Orders(server, "lisbon");
  await orders.place("A-1041");
  const page = await inspect(t, orders);
  await shows(page, "#timeline li", /Fulfil:A-1041waitingno set time/);
  assert.match(await summary(page).textContent(), /waitingat "approval"/);
  assert.deepEqual(await summary(page).getByRole("button").allTextContents(), ["Cancel"], "it is no dead letter");

  await click(page, "Show steps");
  await step(page, "approval").waitFor();
  assert.equal(await standings(page), "reserve done quote post done quote courier done refund declared charge done approval waiting");
  assert.match(await step(page, "charge").textContent(), /\d m?s.*UTC2 attempts"receipt for A-1041".*attempt 1, error: the bank answered 503/);
  const [post, courier, charge] = await Promise.all(["quote post", "quote courier", "charge"].map((name) => barOf(page, name)));
  assert.ok(courier.from < post.to && courier.to <= charge.from + 1 && charge.from < charge.to - 10, JSON.stringify([post, courier, charge]));

  for (const [text, cause] of [["", /expected order, by/], ["{", /not JSON/], ['{"order": "A-1", "by": "ana"}', /key "A-1", and not "A-1041"/]]) {
    await sendEvent(page, text);
    await shows(page, "#done", cause);
  }
  await click(page, "Send event");
  assert.match(await page.getByLabel("The event as JSON").inputValue(), /A-1/, "what was refused is kept");
  await page.keyboard.press("Escape");
  await sendEvent(page, '{"order": "A-1041", "by": "ana"}');
  await shows(page, ".step", /cooling offasleep.*ends in (48 h|2 days)/);
  await click(page, "Dismiss");
  await settled(page);
  await shoot(page, "run");
  await page.setViewportSize(PHONE);
  assert.ok(await page.evaluate(() => globalThis.document.documentElement.scrollWidth <= globalThis.innerWidth));
  await shoot(page, "run-phone");

  await click(step(page, "cooling off"), "End sleep");
  await orders.until(({ state }) => state.shipped.join() === "A-1041");
});

test("cancelling a run asks first, and sends its undos", async (t) => {
  const orders = new Orders(server, "cancelled");
  await orders.place("a");
  const page = await inspect(t, orders);
  await click(summary(page), "Cancel");
  assert.match(await page.getByRole("dialog").innerText(), /Fulfil:a[^]*sends its undos/);
  await click(page, "Cancel the run");
  await orders.until(({ state, counts }) => state.refunded.join() === "a" && counts.pending === 0);
  assert.equal((await orders.get("/status/a")).status, "cancelled");
});

test("a run that was given up shows the step that failed and the undos that it sent, and is redriven", async (t) => {
  const orders = new Orders(server, "undone");
  await orders.ask("Strike", true);
  await orders.place("a");
  await orders.post("/send/Approval", { order: "a", by: "ann" });
  const page = await inspect(t, orders);
  await click(page, "Show steps");
  await click(summary(page), "End sleep");
  await orders.until(({ counts }) => counts.dead === 1);
  await tab(page, "Dead letters");
  await shows(page, ".step", /shipfailed.*the carrier is on strike/);
  assert.match(await standings(page), /charge done.*refund sent/);
  assert.match(await summary(page).textContent(), /begins it afresh/);
  await shoot(page, "dead-run");
  await click(summary(page), "Redrive");
  await orders.restsAt("a", "approval");
  assert.equal((await orders.get()).state.charged, 2);
});

test("a step is retried now, and a run that the library gave up keeps its undos until it is cancelled", async (t) => {
  const orders = new Orders(server, "botched");
  await orders.post("/send/Botch", null, "a");
  assert.equal((await orders.restsAt("a", "call")).waiting.reason, "retry");
  const page = await inspect(t, orders);
  await click(page, "Show steps");
  await shows(page, ".step", /callretry.*1 attempt · next in \d+ min/);
  await click(page, "Retry now");
  await orders.until(({ counts }) => counts.dead === 1);
  await tab(page, "Dead letters");
  await shows(page, "#items .error", "used twice");
  assert.equal(await standings(page), "refund declared call done");
  await click(summary(page), "Cancel");
  await click(page, "Cancel the run");
  await orders.until(({ state, counts }) => state?.refunded.join() === "botched" && counts.dead + counts.pending === 0);
});

test("a long run opens at its latest steps, turns its pages, and goes on from the step that failed", async (t) => {
  const orders = new Orders(server, "long");
  await orders.ask("Strike", true);
  await orders.post("/send/Tally", 130);
  await orders.until(({ counts }) => counts.dead === 1);
  const page = await inspect(t, orders);
  const turn = async (label, first) => {
    await click(page, label);
    await until(async () => (await page.locator(".step .name").first().textContent()) === first);
  };
  await turn("Show steps", "<i>82</i>");
  await turn("Earlier steps", "<i>32</i>");
  await turn("First steps", "<i>0</i>");
  await turn("Later steps", "<i>50</i>");
  await turn("Latest steps", "<i>82</i>");
  await shows(page, ".step", "A result of 500 kB");
  await turn("Show it", "large");
  await shows(page, ".step summary", "xxxx");
  await turn("Latest steps", "<i>82</i>");

  await orders.ask("Strike", false);
  await click(summary(page), "Redrive");
  await tab(page, "Pending");
  await shows(page, ".step", "lastrunning");
  assert.equal((await orders.get()).state.charged, 130);
  await click(page, "Hide steps");
  await page.locator(".steps").waitFor({ state: "detached" });
});
