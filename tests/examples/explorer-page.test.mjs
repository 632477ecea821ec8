import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launchBrowser, openPage } from "../harness/browser.mjs";
import { until } from "../harness/index.mjs";
import { chatError, completion, mockApis, searchResults, vars } from "./apis.mjs";
import { ALL_STEPS, serveExamples } from "./worker.mjs";

const browser = await launchBrowser();
after(() => browser.close());

const stepsOn = async (page) => (await page.locator(".step .mark").allTextContents()).map(Number);
const rowsOn = (page) => page.locator("#timeline li").allTextContents();
const completed = (page) => page.locator("#status", { hasText: "Complete" }).waitFor();

async function startRun(page, topic) {
  await page.locator("#connection", { hasText: "Live" }).waitFor();
  await page.getByLabel("Topic").fill(topic);
  await page.getByRole("button", { name: "Start a run" }).click();
}

// SCREENSHOT=docs/images/explorer.png saves the picture that the README shows.
test("the page shows each error, the reset and the recovery, and a late viewer sees the same", async () => {
  await using server = await serveExamples();
  const view = { viewport: { width: 1180, height: 760 }, deviceScaleFactor: 1.5, locale: "en-GB" };
  const { page, errors } = await openPage(browser, server.url, view);
  const outage = page.getByRole("switch", { name: "Make the API fail" });
  await page.getByRole("heading", { name: "Stand-in API" }).waitFor();
  await Promise.all([page.waitForResponse((response) => response.status() === 204), outage.check()]);
  await startRun(page, "Tidal power");

  await page.locator(".setback", { hasText: /attempt 1.*Next try at \d\d:\d\d:\d\d.*answered 503/ }).first().waitFor();
  await page.locator(".setback", { hasText: /attempt 3.*Giving up/ }).first().waitFor();
  await outage.uncheck();
  await page.locator(".reset", { hasText: /Recovered.*was wiped\. Starting over/ }).waitFor();
  await page.locator(".step").nth(4).waitFor();
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  const late = await openPage(browser, server.url, view);
  await Promise.all([completed(page), completed(late.page)]);
  assert.notEqual(await page.locator("#topic").textContent(), "Tidal power");
  assert.deepEqual(await stepsOn(page), ALL_STEPS);
  assert.deepEqual(await rowsOn(late.page), await rowsOn(page));
  assert.deepEqual([...errors, ...late.errors], []);
});

test("a viewer that joins mid-run and reconnects after SIGKILL sees no gap and no repeat", async () => {
  const gate = Promise.withResolvers();
  const held = { 4: gate.promise, 8: new Promise(() => {}) };
  await using apis = await mockApis({ chat: () => held[apis.calls.chat.length] });
  await using server = await serveExamples({ vars, outbound: apis });
  await server.fetch("/explorer/run", { method: "POST", body: "{}" });
  await until(() => apis.calls.chat.length === 4);

  const { page, errors } = await openPage(browser, server.url);
  await page.locator("#status", { hasText: "Step 4 of 12" }).waitFor();
  assert.deepEqual(await stepsOn(page), [1, 2, 3]);
  gate.resolve();
  await until(() => apis.calls.chat.length === 8);

  await server.kill();
  await page.locator("#connection", { hasText: "Reconnecting" }).waitFor();
  await server.start({ port: Number(new URL(server.url).port) });
  await completed(page);
  assert.deepEqual([await stepsOn(page), errors], [ALL_STEPS, []]);
});

test("markup in a topic, a search result, a finding or an error stays text", async () => {
  const markup = (label) => `<img src=x onerror="document.title='${label}'"><b>${label}</b>`;
  await using apis = await mockApis({
    search: () => searchResults([{ title: markup("title"), snippet: "" }]),
    chat: () =>
      apis.calls.chat.length === 1 ? chatError(500, markup("error")) : completion(`${markup("finding")}\nNext: ${markup("query")}`),
  });
  await using server = await serveExamples({ vars, outbound: apis });
  // Without its Content-Security-Policy, so that the page's own code is what is tested.
  const { page } = await openPage(browser, server.url, { bypassCSP: true });
  await startRun(page, markup("topic"));
  await page.locator(".step").nth(1).waitFor();

  const shown = await page.locator("main").textContent();
  for (const label of ["topic", "title", "error", "finding", "query"]) assert.ok(shown.includes(markup(label)), label);
  assert.equal(await page.locator("main img, main b").count(), 0);
  assert.equal(await page.locator("#stand-in").isVisible(), false);
});
