// The inspector page, in headless Chromium. SCREENSHOT=docs/images/inspector.png renews the manual's picture.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launchBrowser, openPage } from "../harness/browser.mjs";
import { until } from "../harness/index.mjs";
import { Shop, TOKEN, blockWarehouse, startShops } from "./driver.mjs";

const [server, browser] = await Promise.all([startShops(), launchBrowser()]);
after(() => Promise.all([server.stop(), browser.close()]));

const click = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
const tab = (page, name) => page.getByRole("tab", { name }).click();
const row = (page, text) => page.locator("#items li", { hasText: text });
const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

async function signIn(page, token = TOKEN) {
  await page.getByLabel("Token").fill(token);
  await click(page, "Sign in");
}

/** Opens a link to the shop. The test fails if the page throws, breaks its policy or calls anything but the gateway. */
async function inspect(t, shop) {
  const url = `${server.url}/_actors/#${new URLSearchParams({ class: "Shop", name: shop.name })}`;
  const { page, errors } = await openPage(browser, "about:blank", { viewport: { width: 1240, height: 740 } });
  page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && errors.push(line.text()));
  page.on("request", (request) => request.url().startsWith(`${server.url}/_actors`) || errors.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(url);
  await signIn(page);
  await page.locator("#actor").waitFor();
  return page;
}

test("the page holds no data, and its policy allows only its own script and style", async () => {
  const response = await server.fetch("/_actors");
  const policy = response.headers.get("content-security-policy");
  assert.match(policy, /^default-src 'none'; style-src 'sha256-[^']+'; script-src 'sha256-[^']+'; connect-src 'self';/);
  assert.match(policy, /frame-ancestors 'none'/);
  assert.doesNotMatch(await response.text(), new RegExp(`Shop|${TOKEN}|https?://`));
});

test("it asks for the token, opens an actor by class and name, and keeps the token out of the URL", async () => {
  await new Shop(server, "a/b ü#1").ask("Add", { amount: 41 });
  const { page, errors } = await openPage(browser, `${server.url}/_actors`);
  await signIn(page, "wrong");
  await shows(page, "#problem", "the token is not");
  await signIn(page, ` ${TOKEN} `);
  await page.getByLabel("Name", { exact: true }).fill(" a/b ü#1 ");
  await click(page, "Open");
  await shows(page, "#state", '"revenue": 41');
  assert.ok(!page.url().includes(TOKEN));
  await page.reload();
  await shows(page, "#state", '"revenue": 41');

  await page.getByLabel("Class").selectOption("Warehouse");
  await click(page, "Open");
  await shows(page, "#health", "No such actor");
  await page.goBack();
  await shows(page, "#state", '"revenue": 41');
  await click(page, "Sign out");
  await page.reload();
  await page.getByLabel("Token").waitFor();
  assert.deepEqual(errors, []);
  await page.close();
});

test("it shows the state, what runs and is due, dead letters, series and the outbox", async (t) => {
  const shop = new Shop(server, "lisbon");
  await shop.ask("Add", { amount: 48_250 });
  await shop.ask("Ship", { order: "A-1039" });
  await shop.ask("Subscribe");
  await shop.ask("Outage", "the carrier answered 503 Service Unavailable");
  const address = { street: "12 Rua do Alecrim", city: "Lisboa" };
  for (const [order, sku] of [["A-1041", "teapot"], ["A-1042", "mug"]]) {
    await shop.post("/send/Ship", { order, address, items: [{ sku, count: 2 }] }, `ship:${order}`);
  }
  await shop.post("/send/Charge", { invoice: "2207" });
  await shop.later(0.2, "Remind", { customer: "ana" });
  await shop.later(72, "Remind", { customer: "rui" });
  await shop.post("/send/Export");
  await shop.until(({ counts }) => counts.dead === 2 && counts.running === 1);

  const page = await inspect(t, shop);
  const timeline = await page.locator("#timeline li:not(.axis)").allInnerTexts();
  const expected = [/Export running/, /Remind:ana alarm in \d+ min/, /Charge:2207 retry in \d+ min/, /Report series in 6 h/, /Remind:rui alarm in 3 days/];
  assert.equal(timeline.length, expected.length);
  for (const [index, text] of timeline.entries()) assert.match(text.replace(/\s+/g, " "), expected[index]);
  assert.match(await row(page, "Ship:A-1042").innerText(), /503 Service Unavailable[^]*"mug"/);
  assert.equal(await page.locator("#condition").innerText(), "healthy");
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT, fullPage: true });

  await tab(page, "Series 1");
  await shows(page, "#items li", "every 6h");
  await blockWarehouse(server);
  await shop.ask("Reorder", { count: 1 });
  await tab(page, "Outbox 1");
  await shows(page, "#items li", "to WAREHOUSE/north");
});

test("names, payloads, errors and states stay text, and large integers keep their digits", async (t) => {
  const markup = `</script></pre><img src=x onerror="document.title='ran'"><b>bold</b>`;
  const shop = new Shop(server, markup);
  await shop.call("POST", "/send/Add?wait", '{"amount": 18446744073709551615}');
  await shop.failToShip([markup], markup);
  await shop.later(1, "Remind", { customer: markup });
  const page = await inspect(t, shop);
  await page.locator("#items summary").click();
  await click(page, "Purge");
  for (const selector of ["#title", "#timeline .name", "#items .name", "#items .error", "#question"]) {
    assert.ok((await page.locator(selector).textContent()).includes(markup), selector);
  }
  for (const selector of ["#state pre", "#items details pre"]) {
    assert.ok((await page.locator(selector).textContent()).includes(JSON.stringify(markup)), selector);
  }
  assert.match(await page.locator("#state").textContent(), /18446744073709551615/);
  assert.equal(await page.locator("img, b").count(), 0);

  const broken = await inspect(t, await failingShop(`broken ${markup}`));
  assert.ok((await broken.locator("#health").textContent()).includes(`no licence for broken ${markup}`));
  assert.equal(await broken.locator("img, b").count(), 0);
});

async function failingShop(name) {
  const shop = new Shop(server, name);
  await shop.post("/send/Add", { amount: 1 });
  await shop.until(({ health }) => health.condition === "failing_to_start");
  return shop;
}

test("what destroys is sent only once it is confirmed", async (t) => {
  const shop = new Shop(server, "careful");
  await shop.failToShip(["a", "b"]);
  for (const customer of ["ann", "bob"]) await shop.later(1, "Remind", { customer });
  const page = await inspect(t, shop);
  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));
  const dialog = page.getByRole("dialog");

  const confirm = async (scope, label, hasHappened) => {
    for (const decline of [() => click(dialog, "Go back"), () => page.keyboard.press("Escape")]) {
      await click(scope, label);
      await dialog.waitFor();
      await decline();
      await dialog.waitFor({ state: "hidden" });
    }
    assert.ok(!hasHappened(await shop.get()), label);
    await click(scope, label);
    await click(dialog, label);
    await shop.until(hasHappened);
    assert.equal(posts.splice(0).length, 1, label);
  };
  await confirm(row(page, "Ship:a"), "Purge", ({ counts }) => counts.dead === 1);
  await confirm(page.locator("#bulk"), "Purge all", ({ counts }) => counts.dead === 0);
  await tab(page, "Pending");
  await confirm(row(page, "Remind:ann"), "Cancel", ({ counts }) => counts.pending === 1);
  await confirm(page.locator("#bulk"), "Cancel all", ({ counts }) => counts.pending === 0);
  await confirm(page.locator("#steering"), "Reset", ({ state }) => !state?.outage);
  await confirm(page.locator("#steering"), "Destroy", ({ health }) => health.condition === "absent");
  await shows(page, "#condition", "absent");
});

test("buttons redrive, run, suspend, resume and restart, and pages turn", async (t) => {
  const shop = new Shop(server, "mend");
  await shop.failToShip(["a", "b"]);
  await shop.ask("Outage", null);
  await shop.fill({ reminders: 25 });
  const page = await inspect(t, shop);
  await click(row(page, "Ship:b"), "Redrive");
  await shop.until(({ state }) => state.shipped.join() === "b");
  await click(page, "Redrive all");
  await shop.until(({ state }) => state.shipped.join() === "b,a");

  await tab(page, "Pending");
  await click(page, "Next page");
  await click(row(page, "Remind:000024"), "Run now");
  await shop.until(({ state }) => state.reminded.join() === "000024");
  await click(page, "Previous page");
  await until(async () => (await page.locator("#items li").count()) === 20);

  await click(page, "Suspend");
  await shows(page, "#condition", "suspended");
  await click(page, "Resume");
  await shows(page, "#condition", "healthy");
  await click(page, "Restart");
  await server.event({ event: "started", actor: "mend", reason: "Restarted" });
});
