// Keeps a copy of the run, applies the actor's events to it, and draws it.

/**
 * @typedef {{ number: number, query: string, sources: string[], note: { finding: string } }} Step
 * @typedef {{ step: number, attempt: number, error: string, retry_at: number | null }} Setback
 * @typedef {{ topic: string, setbacks: Setback[] }} Abandoned
 * @typedef {{ topic: string | null, steps: Step[], setbacks: Setback[], complete: boolean, abandoned: Abandoned | null }} Run
 * @typedef {{ type: "run", data: Run } | { type: "step", data: Step } | { type: "setback", data: Setback } | { type: "complete" }} RunEvent
 */

const STEPS = 12;
const RECONNECT_MS = 1000;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const wish = /** @type {HTMLInputElement} */ (byId("wish"));
const failing = /** @type {HTMLInputElement} */ (byId("failing"));

/**
 * Strings become text nodes, so nothing that the model or the search says is read as HTML.
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

/** @param {{ kind: string, mark: string, title: string, aside: string, text: string }} parts */
function row({ kind, mark, title, aside, text }) {
  const heading = element("header", "", element("h3", "", title), element("small", "", aside));
  return element("li", kind, element("span", "mark", mark), element("div", "", heading, element("p", "", text)));
}

/** @param {Step} step */
function stepRow({ number, query, sources, note }) {
  return row({ kind: "step", mark: `${number}`, title: query, aside: sources.join(" · "), text: note.finding });
}

/** @param {Setback} setback */
function setbackRow({ step, attempt, error, retry_at }) {
  const aside = retry_at === null ? "Giving up" : `Next try at ${new Date(retry_at).toLocaleTimeString()}`;
  return row({ kind: "setback", mark: "!", title: `Step ${step} failed, attempt ${attempt}`, aside, text: error });
}

/** @param {Run} run */
function timeline({ topic, steps, setbacks, abandoned }) {
  const rows = [];
  if (abandoned) {
    const text = `The run on “${abandoned.topic}” was wiped. Starting over on “${topic}”.`;
    const aside = steps.length > 0 ? "Recovered" : "";
    rows.push(...abandoned.setbacks.map(setbackRow), row({ kind: "reset", mark: "↻", title: "Reset", aside, text }));
  }
  /** @param {number} number */
  const setbacksOf = (number) => setbacks.filter(({ step }) => step === number).map(setbackRow);
  return [...rows, ...steps.flatMap((step) => [...setbacksOf(step.number), stepRow(step)]), ...setbacksOf(steps.length + 1)];
}

/**
 * @param {Run} run
 * @returns {[text: string, tone: string]}
 */
function status({ topic, steps, setbacks, complete }) {
  const current = steps.length + 1;
  const setback = setbacks.at(-1);
  if (topic === null) return ["Idle", ""];
  if (complete) return ["Complete", "good"];
  if (setback?.step !== current) return [`Step ${current} of ${STEPS}`, "busy"];
  return [setback.retry_at === null ? "Waiting to reset" : `Retrying step ${current}`, "bad"];
}

/**
 * @param {string} id
 * @param {string} text
 * @param {string} tone
 */
function setPill(id, text, tone) {
  Object.assign(byId(id), { textContent: text, className: `pill ${tone}` });
}

/** @param {Run} run */
function draw(run) {
  const [text, tone] = status(run);
  const segment = (/** @type {number} */ index) =>
    element("i", index < run.steps.length ? "good" : index === run.steps.length ? tone : "");
  setPill("status", text, tone);
  byId("topic").textContent = run.topic ?? "No run yet";
  byId("progress").replaceChildren(...Array.from({ length: STEPS }, (_, index) => segment(index)));
  byId("timeline").replaceChildren(...timeline(run));
}

function watch() {
  const socket = new WebSocket("/explorer/live");
  /** @type {Run} Every connection begins with the whole run, so a reconnection needs no catching up. */
  let run;
  socket.onmessage = ({ data }) => {
    const event = /** @type {RunEvent} */ (JSON.parse(data));
    if (event.type === "run") run = event.data;
    if (event.type === "step") run.steps.push(event.data);
    if (event.type === "setback") run.setbacks.push(event.data);
    if (event.type === "complete") run.complete = true;
    setPill("connection", "Live", "good");
    draw(run);
  };
  socket.onclose = () => {
    setPill("connection", "Reconnecting", "bad");
    setTimeout(watch, RECONNECT_MS);
  };
}

/**
 * Calls the Worker. If that fails, it shows why and returns nothing.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
async function call(method, path, body) {
  try {
    const response = await fetch(`/explorer/${path}`, { method, body: body && JSON.stringify(body) });
    if (!response.ok) throw new Error((await response.json()).error);
    byId("problem").textContent = "";
    return response;
  } catch (error) {
    byId("problem").textContent = /** @type {Error} */ (error).message;
    return undefined;
  }
}

async function showApis() {
  const apis = await (await call("GET", "apis"))?.json();
  if (!apis) return;
  byId("stand-in").hidden = !apis.stand_in;
  failing.checked = apis.failing;
}

byId("explore").onsubmit = (event) => {
  event.preventDefault();
  call("POST", "run", { topic: wish.value.trim() || null });
};
failing.onchange = async () => {
  if (!(await call("PUT", "apis", { failing: failing.checked }))) failing.checked = !failing.checked;
};
// Another viewer may have moved the switch while this tab was hidden.
document.onvisibilitychange = showApis;

showApis();
watch();
