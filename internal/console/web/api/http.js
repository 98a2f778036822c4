import { Result } from "./result.js";

/** @import { Message } from "./result.js" */

const TOKEN = "millrace.token";

/** Tells of "unauthorized" when the server wants a login. */
export const session = new EventTarget();

/** An error as the server words it. */
export class Failure extends Error {
  /** @param {Message} report */
  constructor(report, status = 0) {
    super(report.message);
    this.report = report;
    this.status = status;
  }
}

/**
 * @param {unknown} error
 * @returns {Message}
 */
export const reportOf = (error) => (error instanceof Failure ? error.report : { message: String(error) });

/** @typedef {{params?: Record<string, string> | string[][], headers?: Record<string, string>, signal?: AbortSignal, onsent?: (share: number) => void}} Options */

/**
 * Paths are relative, so that a proxy may serve the console under any prefix.
 * @param {string} path
 * @param {Blob | string} body
 * @param {Options} options
 */
export async function post(path, body, { params, headers, signal, onsent } = {}) {
  const token = sessionStorage.getItem(TOKEN);
  const url = `v1/${path}?${new URLSearchParams(params)}`;
  const request = {
    method: "POST",
    body,
    signal,
    headers: { "X-Requested-With": "console", ...(token && { Authorization: `Bearer ${token}` }), ...headers },
  };
  const response = await (onsent ? upload(url, request, onsent) : fetch(url, request)).catch(() => {
    signal?.throwIfAborted();
    throw new Failure({ message: "the server cannot be reached" });
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  if (response.status === 401 && !headers?.Authorization) session.dispatchEvent(new Event("unauthorized"));
  throw new Failure(answer.error ?? { message: `the server answered with status ${response.status}` }, response.status);
}

/**
 * Is fetch, which cannot tell how much of a body has been sent.
 * @param {string} url
 * @param {{method: string, body: Blob | string, headers: Record<string, string>, signal?: AbortSignal}} request
 * @param {(share: number) => void} onsent
 * @returns {Promise<Response>}
 */
const upload = (url, { method, body, headers, signal }, onsent) =>
  new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, url);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => onsent(loaded / total);
    request.onload = () => resolve(new Response(request.response, { status: request.status }));
    request.onerror = request.onabort = reject;
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });

/**
 * @param {string} path
 * @param {unknown} body
 * @param {Options} options
 */
export const postJSON = (path, body, options) => post(path, JSON.stringify(body), { ...options, headers: { "Content-Type": "application/json" } });

/**
 * Gives a body's text as it arrives. A caller that stops early closes the connection.
 * @param {Response} response
 */
export async function* piecesOf(response) {
  const reader = /** @type {ReadableStream<Uint8Array>} */ (response.body).getReader();
  const decoder = new TextDecoder();
  try {
    for (let piece; !(piece = await reader.read()).done; ) yield decoder.decode(piece.value, { stream: true });
  } finally {
    reader.cancel().catch(() => {}); // it has failed already, and the caller knows
  }
}

/**
 * Runs SQL, which can change nothing unless `writes` is set. Unless `mayLeave` is set too, a result with too many rows is
 * then still read to its end, since leaving would roll the statement back. With `stale` it needs no word from a cluster's Kafka.
 * @param {string} sql
 * @param {{params?: unknown[], writes?: boolean, mayLeave?: boolean, stale?: boolean, signal?: AbortSignal}} options
 */
export async function query(sql, { params, writes = false, mayLeave = !writes, stale = false, signal } = {}) {
  const response = await postJSON("sql", { sql, params }, { params: { read_only: String(!writes), consistency: stale ? "stale" : "fresh" }, signal });
  const result = new Result();
  try {
    for await (const piece of piecesOf(response)) {
      result.push(piece);
      if (result.isCut && mayLeave) return result;
    }
  } catch {
    signal?.throwIfAborted(); // otherwise the result has no ending
  }
  if (!result.end()) throw new Failure({ message: "the connection was lost before the result was complete" });
  if (result.error) throw new Failure(result.error);
  return result;
}

export const isSignedIn = () => sessionStorage.getItem(TOKEN) !== null;

/**
 * Trades a password for a token, which only this tab keeps.
 * @param {string} role
 * @param {string} password
 */
export async function signIn(role, password) {
  const credentials = btoa(String.fromCharCode(...new TextEncoder().encode(`${role}:${password}`)));
  const response = await post("tokens", "", { params: { lifetime: "12h" }, headers: { Authorization: `Basic ${credentials}` } });
  sessionStorage.setItem(TOKEN, (await response.json()).token);
}

export const signOut = () => sessionStorage.removeItem(TOKEN);
