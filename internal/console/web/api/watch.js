// Keeps a page's queries live. A browser has six connections to a host for all of its tabs, so a page's queries share
// one, a hidden page gives its own up, and only a few pages keep theirs open. The others ask again and again.

import { Failure, piecesOf, postJSON, reportOf } from "./http.js";
import { Result } from "./result.js";

/** @import { Message } from "./result.js" */
/** @typedef {{sql: string, params?: unknown[], show: (result: Result) => void, fail: (report: Message) => void}} Watched */
/** @typedef {"live" | "reconnecting" | "stopped"} State */

const OPEN_STREAMS = 3;
const RETRY_MS = 2000;
const RETRY_FAILED_MS = 15_000;
const LOGIN_ENDED = "28000";

/**
 * `stale` is for the pages that are wanted most while a cluster's Kafka is down.
 * @param {Watched[]} queries
 * @param {AbortSignal} signal
 * @param {(state: State) => void} tell
 */
export function watch(queries, signal, tell, { stale = false } = {}) {
  const params = { interval: "500ms", consistency: stale ? "stale" : "fresh" };
  let visit = new AbortController();
  const restart = () => {
    visit.abort();
    visit = new AbortController();
    if (!document.hidden && !signal.aborted && queries.length > 0) void keepUp(queries, params, AbortSignal.any([signal, visit.signal]), tell);
  };
  document.addEventListener("visibilitychange", restart, { signal });
  restart();
}

/**
 * @param {Watched[]} queries
 * @param {Record<string, string>} params
 * @param {AbortSignal} signal
 * @param {(state: State) => void} tell
 */
async function keepUp(queries, params, signal, tell) {
  while (!signal.aborted) {
    let rest = RETRY_MS;
    try {
      await withStream(async (mayStay) => {
        const allFailed = await follow(queries, params, mayStay, signal, tell);
        if (allFailed) rest = RETRY_FAILED_MS;
      });
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Failure && error.status >= 400 && error.status < 500 && error.status !== 429) {
        for (const { fail } of queries) fail(reportOf(error));
        return tell("stopped");
      }
      tell("reconnecting");
    }
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}

/**
 * Tabs agree through locks, which a browser has only for HTTPS and localhost.
 * @param {(mayStay: boolean) => Promise<void>} work
 */
async function withStream(work) {
  for (let n = 0; isSecureContext && n < OPEN_STREAMS; n++) {
    const held = await navigator.locks.request(`millrace.stream.${n}`, { ifAvailable: true }, async (lock) => {
      if (lock) await work(true);
      return lock !== null;
    });
    if (held) return;
  }
  await work(false);
}

/**
 * Returns when it is time to ask again, and reports whether every query has failed.
 * @param {Watched[]} queries
 * @param {Record<string, string>} params
 * @param {boolean} mayStay whether to go on once each query has answered
 * @param {AbortSignal} signal
 * @param {(state: State) => void} tell
 */
async function follow(queries, params, mayStay, signal, tell) {
  const body = { queries: queries.map(({ sql, params }) => ({ sql, params })) };
  const response = await postJSON("watch", body, { params, signal });
  const unanswered = new Set(queries);
  let failures = 0;
  let retryAt = Infinity; // a query that has failed stays ended until the next request
  for await (const { name, data } of eventsOf(response)) {
    const watched = queries[Number(/^\{"query":(\d+)/.exec(data)?.[1])];
    if (name === "result") {
      watched.show(Result.of(data));
    } else if (name === "error") {
      const { error } = JSON.parse(data);
      if (!watched || error.sqlstate === LOGIN_ENDED) throw new Failure(error);
      watched.fail(error);
      failures++;
      retryAt = Math.min(retryAt, Date.now() + RETRY_FAILED_MS);
    }
    tell(failures < queries.length ? "live" : "stopped");
    unanswered.delete(watched);
    if (unanswered.size === 0 && (!mayStay || Date.now() > retryAt)) break;
  }
  return failures === queries.length;
}

/**
 * EventSource can neither post nor send a token.
 * @param {Response} response
 */
async function* eventsOf(response) {
  let [line, name] = ["", ""];
  for await (const piece of piecesOf(response)) {
    const [first, ...others] = piece.split("\n");
    line += first;
    for (const next of others) {
      if (line.startsWith("event: ")) name = line.slice("event: ".length);
      if (line.startsWith("data: ")) yield { name, data: line.slice("data: ".length) };
      if (line === ":") yield { name: "heartbeat", data: "" };
      line = next;
    }
  }
}
