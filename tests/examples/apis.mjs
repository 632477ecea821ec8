// MediaWiki's `list=search` and OpenAI's chat completions, on loopback. Like them, it refuses malformed requests.
import { text } from "node:stream/consumers";
import { mock } from "../harness/index.mjs";

/**
 * @typedef {{ status?: number, headers?: Record<string, string>, body: unknown }} Answer
 * @typedef {{ at: number, url: URL, headers: import("node:http").IncomingHttpHeaders, body: any, hungUp: boolean }} Call
 * @typedef {(call: Call) => Answer | undefined | Promise<Answer | undefined>} Override Without an answer, the usual one is given.
 */

export const API_KEY = "sk-mock-key";
export const vars = {
  WIKI_URL: "http://wiki.test/w/api.php",
  LLM_URL: "http://llm.test/v1",
  LLM_MODEL: "mock-model",
  LLM_API_KEY: API_KEY,
};

/** @param {{ title: string, snippet: string }[]} pages */
export const searchResults = (pages) => ({
  body: {
    batchcomplete: true,
    query: { searchinfo: { totalhits: pages.length }, search: pages.map((page, i) => ({ ns: 0, pageid: i + 1, ...page })) },
  },
});

/** @param {string | null} content */
export const completion = (content) => ({
  body: {
    id: "chatcmpl-mock",
    object: "chat.completion",
    model: vars.LLM_MODEL,
    choices: [{ index: 0, message: { role: "assistant", content, refusal: null }, finish_reason: "stop" }],
  },
});

/**
 * @param {number} status
 * @param {string} message
 */
export const chatError = (status, message) => ({ status, body: { error: { message, type: "error", param: null, code: null } } });

/** @param {Call} call */
function search({ url: { searchParams: params }, headers }) {
  const query = params.get("srsearch");
  if (!headers["user-agent"]) return { status: 403, body: "Please set a user-agent" };
  if (params.get("format") !== "json" || params.get("action") !== "query") return { body: "<!DOCTYPE html>" };
  if (params.get("list") !== "search") return { body: { batchcomplete: true } };
  if (!query) return { body: { error: { code: "missingparam", info: 'The "srsearch" parameter must be set.' } } };
  return searchResults([{ title: `About ${query}`, snippet: `All on <span class="searchmatch">${query}</span>` }]);
}

/** @param {Call} call */
function chat({ headers, body }) {
  if (headers.authorization !== `Bearer ${API_KEY}`) return chatError(401, `Incorrect API key: ${headers.authorization}`);
  if (headers["content-type"] !== "application/json" || !body?.messages?.length) return chatError(400, "No messages.");
  if (body.model !== vars.LLM_MODEL) return chatError(404, "The model does not exist.");
  const step = JSON.parse(body.messages.at(-1).content).findings_so_far.length + 1;
  return completion(`Finding ${step}.\nNext: lead ${step + 1}`);
}

/** @param {{ search?: Override, chat?: Override }} [overrides] */
export async function mockApis(overrides = {}) {
  /** @type {{ search: Call[], chat: Call[] }} */
  const calls = { search: [], chat: [] };
  /** @type {Record<string, "search" | "chat">} */
  const routes = { "GET wiki.test/w/api.php": "search", "POST llm.test/v1/chat/completions": "chat" };
  const server = await mock(async (request, response) => {
    const url = new URL(request.url ?? "", `http://${request.headers.host}`);
    const api = routes[`${request.method} ${url.host}${url.pathname}`];
    if (!api) return response.writeHead(404).end();
    const sent = await text(request).catch(() => "");
    const call = { at: Date.now(), url, headers: request.headers, body: sent && JSON.parse(sent), hungUp: false };
    response.on("close", () => (call.hungUp = !response.writableEnded));
    calls[api].push(call);
    /** @type {Answer} */
    const { status = 200, headers, body } = (await overrides[api]?.(call)) ?? { search, chat }[api](call);
    return response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  return { ...server, calls };
}
