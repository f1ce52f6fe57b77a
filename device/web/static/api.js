// Asking the server.

import { encode } from "./dom.js";

export async function api(name, values = {}) {
  // From the origin, since fetch refuses an address that was opened with a password in it.
  const address = new URL(
    `api/${name}?${encode({ ...values, local: true })}`,
    location.origin + location.pathname,
  );
  const { response, text } = await fetch(address, { signal: AbortSignal.timeout(20000) })
    .then(async (response) => ({ response, text: await response.text() }))
    .catch((error) => Promise.reject(Object.assign(error, { isSilence: true })));
  if (response.ok) return JSON.parse(text);
  const isJson = response.headers.get("content-type") === "application/json";
  throw Object.assign(new Error(isJson ? JSON.parse(text).error : text), { status: response.status });
}

// For `catch`: what was asked for is wrong or not there, but the server is well.
export const ifRefused = (instead) => (error) =>
  [400, 404].includes(error.status) ? instead(error) : Promise.reject(error);
