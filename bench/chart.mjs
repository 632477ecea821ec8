// Draws the README's chart: one panel of bars for each headline figure.
import { MAILBOXES, OURS } from "./entries.mjs";
import { rounded } from "./statistics.mjs";
import { workloads } from "./workloads/index.mjs";

const PANELS = [
  { title: "Rows written for an operation that awaits I/O", workload: "rows-io", figure: "written", unit: "" },
  { title: "One operation that awaits a timer of 1 ms", workload: "io-latency", figure: "ms", unit: "ms" },
  { title: "Rows written for an operation with no I/O", workload: "rows-single", figure: "written", unit: "" },
  { title: "2,000 single operations, 16 in flight", workload: "singles", figure: "ms", unit: "ms" },
  { title: "10,000 operations in batches", workload: "batches", figure: "ms", unit: "ms" },
  { title: "A chain of 200 steps", workload: "chain", figure: "ms", unit: "ms" },
  { title: "First call to a new actor", workload: "first-call", figure: "actor", unit: "ms" },
  { title: "Rows read to fire one of 2,000 timers", workload: "wake-2k", figure: "read", unit: "" },
];
const [MARGIN, PANEL_WIDTH, PANEL_HEIGHT, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT] = [20, 410, 130, 106, 206, 22];
const [WIDTH, HEIGHT] = [2 * (MARGIN + PANEL_WIDTH), 2 * MARGIN + (PANELS.length / 2) * PANEL_HEIGHT + 10];

/** @param {import("./targets.mjs").Lookup} get */
export function chart(get) {
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" width="${WIDTH}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">
<title>worker-actor beside a hand-written mailbox, agents and @cloudflare/actors. Shorter bars are better.</title>
<rect width="${WIDTH}" height="${HEIGHT}" rx="8" fill="#fff"/>
${PANELS.map((each, index) => panel(each, index, get)).join("\n")}
<text x="${MARGIN}" y="${HEIGHT - MARGIN}" font-size="12" fill="#59636e">Shorter is better. Local workerd; times are medians. floor is a hand-written mailbox with no retries.</text>
</svg>
`;
}

/** @param {(typeof PANELS)[number]} panel @param {number} index @param {import("./targets.mjs").Lookup} get */
function panel({ title, workload, figure, unit }, index, get) {
  // An entry that ran alone met other noise, so its bar would mislead.
  const compared = MAILBOXES.filter((entry) => workloads[workload].entries.includes(entry));
  const measured = compared.map((entry) => ({ entry, value: get(workload, figure, entry) }));
  const longest = Math.max(...measured.map(({ value }) => value));
  const bars = measured.map(({ entry, value }, row) => {
    const [y, width] = [(row + 1) * ROW_HEIGHT + 4, Math.max(2, Math.round((BAR_WIDTH * value) / longest))];
    return `  <g transform="translate(0 ${y})" font-weight="${entry === OURS ? 600 : 400}">
    <text y="12">${entry}</text>
    <rect x="${LABEL_WIDTH}" width="${width}" height="15" rx="2" fill="${entry === OURS ? "#e8590c" : "#a8b1bb"}"/>
    <text x="${LABEL_WIDTH + width + 6}" y="12">${`${rounded(value)} ${unit}`.trim()}</text>
  </g>`;
  });
  const [x, y] = [MARGIN + (index % 2) * PANEL_WIDTH, MARGIN + Math.floor(index / 2) * PANEL_HEIGHT];
  return `<g transform="translate(${x} ${y})">
  <text y="14" font-size="14" font-weight="600">${title}</text>
${bars.join("\n")}
</g>`;
}
