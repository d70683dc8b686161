/** Calls to the server's API. */

import { el } from "./dom.js";

export class ApiError extends Error {
  /** @param {number} status 0 when the server could not be reached. @param {any} body */
  constructor(status, body) {
    const loggedOut = body?.code === "not_authenticated";
    super(loggedOut ? "That needs you to log in again." : sentences(body) || `The server answered with status ${status}.`);
    this.loggedOut = loggedOut;
    this.status = status;
    this.body = body;
  }
}

/** Whether the server is away for the moment, so that asking again may work. @param {unknown} error */
export const isOutage = (error) => error instanceof ApiError && (error.status === 0 || error.status >= 500);

/**
 * Flatten an error body, which nests messages by field, into text.
 * @param {any} body
 * @returns {string}
 */
function sentences(body) {
  if (typeof body !== "object" || body === null) return body ?? "";
  return body.detail ?? [...new Set(Object.values(body).map(sentences))].join(" ").trim();
}

/** The cookie is read each time because logging in again, in another tab, changes it. */
export function csrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
}

/** @type {HTMLElement | undefined} */
let loginOffer;

/** The login opens in a new tab, so that whatever is unsaved in this one stays. */
function offerLogin() {
  if (!loginOffer) {
    const link = el("a", { className: "button primary", href: "/login/", target: "_blank" }, "Log in");
    loginOffer = el("div", { className: "message warning logged-out", role: "alert" }, "You have been logged out.", link);
    addEventListener("focus", () => loginOffer?.isConnected && request("/api/tokens/").catch(() => {}));
  }
  // Nothing outside a modal dialog can be clicked.
  const parent = document.querySelector("dialog:modal") ?? document.body;
  if (loginOffer.parentNode !== parent) parent.append(loginOffer);
}

/**
 * Send a request, and throw an ApiError unless it succeeds.
 * @param {string} url
 * @param {RequestInit} [options]
 */
export async function request(url, options = {}) {
  const headers = { "X-CSRFToken": csrfToken(), ...options.headers };
  const response = await fetch(url, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new ApiError(0, "The server cannot be reached.");
  });
  if (!response.ok) {
    const error = new ApiError(response.status, await response.json().catch(() => null));
    if (error.loggedOut) offerLogin();
    throw error;
  }
  loginOffer?.remove();
  return response;
}

/**
 * Send and receive JSON.
 * @param {"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} method
 * @param {string} url
 * @param {unknown} [body]
 * @param {RequestInit} [options]
 * @returns {Promise<any>}
 */
export async function api(method, url, body, options = {}) {
  const headers = { "Content-Type": "application/json", ...options.headers };
  const response = await request(url, { ...options, method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}
