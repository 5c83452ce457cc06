// Calls the worker's API. Paths are relative, so that the page works under a proxy's prefix.

const TOKEN_KEY = "logweir-token";
// Longer than the API's own limit, whose answer says more.
const TIMEOUT_MS = 15_000;

/** A `status` of 0 means that no answer came. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// A browser that blocks storage throws, and the token then lasts as long as the page.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

let token = withStorage((storage) => storage.getItem(TOKEN_KEY));

export const hasToken = () => token !== null;

export function setToken(value) {
  token = value;
  withStorage((storage) => (value === null ? storage.removeItem(TOKEN_KEY) : storage.setItem(TOKEN_KEY, value)));
}

/** Calls `v1/` and the segments of `path`, and gives the JSON of the answer. */
export async function request(path, { method = "GET", query = {}, body, signal } = {}) {
  const url = new URL(["v1", ...path.map(encodeURIComponent)].join("/"), document.baseURI);
  url.search = new URLSearchParams(query);
  const signals = [AbortSignal.timeout(TIMEOUT_MS), signal].filter(Boolean);
  const response = await fetch(url, {
    method,
    headers: hasToken() ? { Authorization: `Bearer ${token}` } : {},
    body: body && JSON.stringify(body),
    cache: "no-store",
    redirect: "error",
    signal: AbortSignal.any(signals),
  }).catch(() => {
    throw new ApiError(0, "the worker does not answer");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  // The API always answers in JSON, so anything else is from a proxy that cannot reach it.
  if (!answer?.error) throw new ApiError(0, `the answer, with status ${response.status}, is not the worker's`);
  throw new ApiError(response.status, answer.error);
}
