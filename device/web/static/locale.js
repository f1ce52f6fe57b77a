// The reader's language. The server sends the words, and the site's time zone.

import { api } from "./api.js";

const RETRY_MS = 3000,
  YEAR_S = 365 * 86400;

const load = () => api("locale").catch(() => new Promise((retry) => setTimeout(retry, RETRY_MS)).then(load));

export const { language, zone, offsets, words } = await load();

const translated = (key, english) => (Object.hasOwn(words, key) ? words[key] : english);

// A tag for templates. It gives a string, or a list of children if a value is an element.
export function t(strings, ...values) {
  const english = strings.reduce((before, text, i) => `${before}{${i - 1}}${text}`);
  const parts = translated(english, english)
    .split(/\{(\d+)\}/)
    .map((part, i) => (i % 2 ? values[part] : part))
    .map((part) => (typeof part === "object" ? part : String(part)));
  return parts.some((part) => typeof part === "object") ? parts : parts.join("");
}

// The word that the commands use for a code. Its kinds are the TERMS of tests/translations.py.
export const term = (code, kind) => translated(`${kind}\x04${code}`, code.replace(/[-_]/g, " "));

export const listOf = (texts, separator = ", ") => texts.join(term(separator, "separator"));

export function switchLanguage() {
  document.cookie = `dgamon-language=${language === "zh" ? "en" : "zh"}; max-age=${YEAR_S}; samesite=lax`;
  location.reload();
}
