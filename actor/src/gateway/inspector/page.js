// The inspector's script. All that comes from an actor enters the page through `make`, and so only as text.

/** @typedef {{ cause: string, text: string, attempt: number, at: number }} Failure */
/**
 * @typedef {{ occurrence: string, kind: string, name: string, key: string, id: string | null,
 *   idempotency_key: string, alarm: boolean, schedule: string | null, to: string | null, scheduled_time: number,
 *   next_time: number | null, running_since: number | null, attempts: number, last_error: Failure | null,
 *   unreadable: boolean, redrivable: boolean, payload: unknown }} Item
 */
/** @typedef {{ condition: string, error: string | null, until: number | null, unreadable: number }} Health */
/**
 * @typedef {{ health: Health, state: unknown, state_version: number | null, counts: Record<string, number>,
 *   next_wake: number | null, restarts: number[], upcoming: Item[] }} Overview
 */
/** @typedef {{ class: string, name: string, by: string, jurisdiction: string }} Address */
/** @typedef {{ actor: Address, shelf?: string, cursors: string[], drawn: Map<string, string> }} View */
/** @typedef {[question: string, consequence: string]} Warning */

const BASE = location.pathname.replace(/\/+$/, "");
const REFRESH_MS = 3000;
const PAGE_SIZE = "20";
const MAX_SHOWN = 20_000;
const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const TICKS = { now: 0, "1 min": MINUTE, "1 h": HOUR, "1 day": DAY };

/** @type {Record<string, [label: string, count: string]>} */
const SHELVES = {
  dead: ["Dead letters", "dead"],
  pending: ["Pending", "pending"],
  series: ["Series", "series"],
  outbox: ["Outbox", "outgoing"],
};
/** @type {Record<string, [tone: string, advice?: string]>} */
const CONDITIONS = {
  healthy: ["good"],
  absent: ["plain", "No such actor: it was never sent anything, or was destroyed. Names are case-sensitive."],
  starting: ["warn"],
  suspended: ["warn", "It accepts messages but delivers none."],
  failing_to_start: ["bad", "It cannot start, and keeps trying. Its messages wait."],
  awaiting_deploy: ["bad", "This code cannot read all that is stored. It is kept until code that can is deployed."],
};

/** @type {View | undefined} */
let view;
/** Only the answer to the latest request is drawn. */
let latest = 0;
let loading = false;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} tag with its classes, as in `span.chip` @param {(Node | string | false | null | undefined)[]} children */
function make(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/** @param {string} label @param {() => void} click @param {string} [tag] */
const button = (label, click, tag = "button") => Object.assign(make(tag, label), { onclick: click });

/** Leaves a part alone while its data stays the same, so that selections and scrolling survive a refresh.
 * @param {View} view @param {string} id @param {unknown} data @param {() => (Node | false)[]} build */
function draw({ drawn }, id, data, build) {
  const text = JSON.stringify(data);
  if (drawn.get(id) !== text) byId(id).replaceChildren(...build().flatMap((child) => child || []));
  drawn.set(id, text);
}

/** @param {unknown} value */
function json(value) {
  const text = JSON.stringify(value, null, 2);
  const block = make("pre", text.slice(0, MAX_SHOWN));
  if (text.length > MAX_SHOWN) block.append("…\n", button("Show all", () => block.replaceChildren(text)));
  return block;
}

/** Keeps the digits of integers that a double would round. @param {string} _ @param {unknown} value @param {any} [context] */
function exactly(_, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context?.source ? /** @type {any} */ (JSON).rawJSON(context.source) : value;
}

/** @param {number} time */
function fromNow(time) {
  const span = Math.abs(time - Date.now());
  const units = Object.entries({ days: DAY, h: HOUR, min: MINUTE });
  const [unit, size] = units.find(([, size]) => span >= 2 * size) ?? ["s", SECOND];
  const text = `${Math.round(span / size).toLocaleString("en")} ${unit}`;
  return span < SECOND ? "now" : time > Date.now() ? `in ${text}` : `${text} ago`;
}

/** @param {number} time */
function when(time) {
  const dateTime = new Date(time).toISOString();
  return Object.assign(make("time", fromNow(time)), { dateTime, title: dateTime });
}

/** @param {string} path @param {unknown} [body] makes it a POST @returns {Promise<any>} */
async function request(path, body) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem(BASE)}` };
  const response = await fetch(BASE + path, { headers, method: body ? "POST" : "GET", body: JSON.stringify(body) });
  const isJson = response.headers.get("content-type")?.includes("json");
  const answer = isJson ? JSON.parse(await response.text(), exactly) : undefined;
  if (response.status === 401) signOut();
  if (!response.ok || !isJson) throw new Error(answer?.message ?? `The Worker answered ${response.status}, without JSON.`);
  return answer;
}

/** @param {Address} actor @param {string} route @param {Record<string, string>} [parameters] */
function pathOf({ class: className, name, by, jurisdiction }, route, parameters) {
  if (/^\.\.?$/.test(name)) throw new Error(`A URL cannot hold the name "${name}". Open this actor by its id.`);
  const query = new URLSearchParams({ by, ...(jurisdiction && { jurisdiction }), ...parameters });
  return `/${encodeURIComponent(className)}/${encodeURIComponent(name)}/${route}?${query}`;
}

/** @param {unknown} [error] @param {string} [source] what clears it: the next `refresh`, or the user's next step */
function complain(error, source = "user") {
  const problem = byId("problem");
  problem.textContent = error instanceof Error ? error.message : "";
  problem.hidden = !error;
  problem.dataset.source = source;
}

/** @param {string} label @param {Warning} warning @returns {Promise<boolean>} */
function isConfirmed(label, [question, consequence]) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
  byId("question").textContent = question;
  byId("consequence").textContent = consequence;
  byId("proceed").textContent = label;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

/** @param {View} view @param {string} label @param {string} route @param {object} body @param {Warning} [warning] */
function action({ actor }, label, route, body, warning) {
  const act = async () => {
    if (warning && !(await isConfirmed(label, warning))) return;
    complain();
    const { count, more } = await request(pathOf(actor, route), body);
    const result = count === undefined ? "done" : `${count} changed${more ? ", and more follow" : ""}`;
    byId("done").textContent = `${label}: ${result}`;
    await refresh();
  };
  return button(label, () => act().catch(complain), warning ? "button.danger" : "button");
}

/** @param {Item} item */
const nameOf = ({ name, key }) => (key ? `${name}:${key}` : name);

/** @param {Item} item @returns {[word: string, tone: string, time?: number]} */
function standing(item) {
  if (item.next_time === null) return ["given up", "bad", item.last_error?.at];
  if (item.running_since !== null) return ["running", "good", item.running_since];
  if (item.unreadable) return ["unreadable", "bad", item.scheduled_time];
  if (item.last_error) return ["retry", "warn", item.next_time];
  return [item.to ? "outgoing" : item.schedule ? "series" : item.alarm ? "alarm" : "queued", "info", item.next_time];
}

/** A mark on a logarithmic axis that reaches from now to a week. @param {number} delay @param {string} [label] */
function mark(delay, label) {
  const scale = (/** @type {number} */ span) => Math.log1p(Math.max(span, 0) / (5 * SECOND));
  const element = make(label ? "span.tick" : "span.mark", label);
  element.style.setProperty("--at", `${Math.min(scale(delay) / scale(7 * DAY), 1) * 100}%`);
  return element;
}

/** @param {Item[]} upcoming */
function timeline(upcoming) {
  if (upcoming.length === 0) return [make("li.empty", "Nothing runs, and nothing is due.")];
  const ticks = Object.entries(TICKS).map(([label, delay]) => mark(delay, label));
  const rows = upcoming.map((item) => {
    const [word, tone, time = 0] = standing(item);
    const name = Object.assign(make("span.name", nameOf(item)), { title: nameOf(item) });
    return make(`li.${tone}`, name, make("span.chip", word), make("span.track", mark(time - Date.now())), when(time));
  });
  return [make("li.axis", make("span.track", ...ticks)), ...rows];
}

/** @param {View} view @param {Item} item */
function row(view, item) {
  const [word, tone, time] = standing(item);
  const [name, picked, isDead] = [nameOf(item), { occurrences: [item.occurrence] }, item.next_time === null];
  const waits = !isDead && item.running_since === null && Number(item.next_time) > Date.now();
  const ending = item.schedule ? "This ends its series." : "It will not run, and leaves no dead letter.";
  const facts = [
    item.kind !== item.name && `kind ${item.kind}`,
    item.id && `id ${item.id}`,
    item.to && `to ${item.to}`,
    item.schedule,
    item.attempts > 0 && `${item.attempts} ${item.attempts === 1 ? "attempt" : "attempts"}`,
    isDead && !item.redrivable && "cannot be redriven",
  ];
  const buttons = make(
    "span.buttons",
    item.redrivable && action(view, "Redrive", "redrive", picked),
    waits && action(view, "Run now", "run-now", picked),
    isDead && action(view, "Purge", "purge", picked, [`Purge ${name}?`, "The dead letter is deleted for good."]),
    !isDead && action(view, "Cancel", "cancel", picked, [`Cancel ${name}?`, ending]),
  );
  const notes = make("span.quiet", !!time && when(time), ...facts.map((fact) => fact && ` · ${fact}`));
  const preview = make("summary", JSON.stringify(item.payload).slice(0, 300));
  return make(
    `li.${tone}`,
    make("div.summary", make("strong.name", name), make("span.chip", word), notes, buttons),
    item.last_error && make("pre.error", `${item.last_error.cause}: ${item.last_error.text}`),
    make("details", preview, json(item.payload), make("p.quiet", `Idempotency key ${item.idempotency_key}`)),
  );
}

/** @param {View} view @param {Overview} overview */
function drawOverview(view, { health, state, state_version, counts, next_wake, restarts, upcoming }) {
  const [tone, advice] = CONDITIONS[health.condition] ?? ["plain"];
  const title = `${view.actor.class} / ${view.actor.name}`;
  document.title = byId("title").textContent = title;
  byId("condition").className = `chip ${tone}`;
  byId("condition").textContent = health.condition.replaceAll("_", " ");
  Object.assign(byId("health"), { className: tone, hidden: !advice && !health.until });
  draw(view, "health", health, () => [
    make("p", advice, !!health.until && make("span", " It goes on ", when(health.until), ".")),
    !!health.error && make("pre.error", health.error),
  ]);
  draw(view, "steering", health.condition, () => [
    health.condition !== "suspended" && action(view, "Suspend", "suspend", {}),
    // A state that cannot be read hides a suspension.
    ["suspended", "awaiting_deploy"].includes(health.condition) && action(view, "Resume", "resume", {}),
    action(view, "Restart", "restart", {}),
    action(view, "Reset", "reset", {}, [`Reset ${title}?`, "It loses its state, its series and what it sent itself."]),
    action(view, "Destroy", "destroy", {}, [
      `Destroy ${title}?`,
      "Its state, tables, results and dead letters are deleted for good. Messages from others go to a new actor.",
    ]),
  ]);
  const count = (/** @type {number} */ number) => number.toLocaleString("en");
  const figures = {
    Running: count(counts.running),
    Pending: count(counts.pending),
    "Dead letters": make(counts.dead > 0 ? "span.error" : "span", count(counts.dead)),
    "Recent restarts": count(restarts.length),
    Payloads: counts.bytes < 10_000 ? `${counts.bytes} B` : `${count(Math.round(counts.bytes / 1000))} kB`,
    "Next wake": next_wake === null ? "none" : when(next_wake),
  };
  const tiles = Object.entries(figures).map(([label, value]) => make("div.card", make("dt", label), make("dd", value)));
  byId("counts").replaceChildren(...tiles);
  byId("timeline").replaceChildren(...timeline(upcoming));
  byId("version").textContent = state_version === null ? "" : `version ${state_version}`;
  draw(view, "state", [state_version, state], () => [
    state_version === null ? make("p.empty", "Nothing is stored, so it has the default state.") : json(state),
  ]);
}

/** @param {View} view @param {Overview} overview @param {{ items: Item[], next: string | null }} page */
function drawShelf(view, { counts }, { items, next }) {
  const { shelf, cursors } = view;
  /** @param {Partial<View>} changes */
  const turn = (changes) => () => {
    Object.assign(view, changes);
    refresh();
  };
  const labels = Object.entries(SHELVES).map(([id, [label, count]]) => [id, `${label} ${counts[count]}`]);
  draw(view, "tabs", [shelf, labels], () =>
    labels.map(([id, label]) => {
      const tab = button(label, turn({ shelf: id, cursors: [] }));
      return Object.assign(tab, { role: "tab", ariaSelected: String(id === shelf) });
    }),
  );
  const [all, bulk] = [{ all: true }, items.length > 0 && shelf];
  draw(view, "bulk", bulk, () => [
    bulk === "dead" && action(view, "Redrive all", "redrive", all),
    bulk === "dead" && action(view, "Purge all", "purge", all, ["Purge all dead letters?", "They are deleted for good."]),
    bulk === "pending" &&
      action(view, "Run all now", "run-now", all, ["Run everything now?", "That includes what is due far ahead."]),
    bulk === "pending" &&
      action(view, "Cancel all", "cancel", all, ["Cancel all pending messages?", "None will run, and every series ends."]),
  ]);
  draw(view, "items", items, () => (items.length ? items.map((item) => row(view, item)) : [make("li.empty", "None.")]));
  draw(view, "pages", [cursors, next], () => [
    cursors.length > 0 && button("Previous page", turn({ cursors: cursors.slice(0, -1) })),
    next !== null && button("Next page", turn({ cursors: [...cursors, next] })),
  ]);
}

async function refresh() {
  const [shown, ticket] = [view, ++latest];
  if (!shown) return;
  loading = true;
  try {
    /** @type {Overview} */
    const overview = await request(pathOf(shown.actor, ""));
    shown.shelf ??= overview.counts.dead > 0 ? "dead" : "pending";
    const page = await request(pathOf(shown.actor, shown.shelf, { limit: PAGE_SIZE, after: shown.cursors.at(-1) ?? "" }));
    if (ticket !== latest || shown !== view) return;
    drawOverview(shown, overview);
    drawShelf(shown, overview, page);
    byId("actor").hidden = false;
    if (byId("problem").dataset.source === "refresh") complain();
  } catch (error) {
    if (ticket === latest) complain(error, "refresh");
  } finally {
    if (ticket === latest) loading = false;
  }
}

/** The address is in the URL's fragment, so a link opens an actor. */
function openActor() {
  if (byId("open").hidden) return;
  const fragment = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const actor = { class: field("class").value, name: "", by: "name", jurisdiction: "", ...fragment };
  for (const id of /** @type {const} */ (["class", "name", "by", "jurisdiction"])) field(id).value = actor[id];
  view = actor.name ? { actor, cursors: [], drawn: new Map() } : undefined;
  byId("actor").hidden = true;
  byId("welcome").hidden = Boolean(view);
  byId("done").textContent = "";
  complain();
  refresh();
}

async function signIn() {
  /** @type {{ class: string }[]} */
  const classes = await request("/_classes");
  byId("class").replaceChildren(...classes.map((known) => make("option", known.class)));
  byId("sign-in").hidden = true;
  byId("open").hidden = byId("sign-out").hidden = false;
  field("token").value = "";
  openActor();
}

function signOut() {
  sessionStorage.removeItem(BASE);
  view = undefined;
  for (const id of ["open", "sign-out", "welcome", "actor"]) byId(id).hidden = true;
  byId("sign-in").hidden = false;
  byId("token").focus();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem(BASE, field("token").value.trim());
  signIn().catch(complain);
};
byId("open").onsubmit = (event) => {
  event.preventDefault();
  const entries = ["class", "name", "by", "jurisdiction"].map((id) => [id, field(id).value.trim()]);
  history.pushState(null, "", `#${new URLSearchParams(entries.filter(([, value]) => value))}`);
  openActor();
};
byId("sign-out").onclick = signOut;
addEventListener("hashchange", openActor);
setInterval(() => field("live").checked && !document.hidden && !loading && refresh(), REFRESH_MS);
setInterval(() => {
  for (const time of document.querySelectorAll("time")) time.textContent = fromNow(Date.parse(time.dateTime));
}, SECOND);

if (sessionStorage.getItem(BASE)) signIn().catch(complain);
else signOut();
