// Numbers and times for people.
import { h } from "./dom.js";

const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow", numeric: "auto" });

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** @param {number} value */
export function number(value) {
  return (value < 100_000 ? exact : compact).format(value < 100 ? value : Math.round(value));
}

/** @param {number} value @param {string} noun one that takes an s */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} time */
export function clock(time) {
  return new Date(time).toLocaleTimeString("en", { hourCycle: "h23" });
}

/** Such as "5m ago"; updateTimes keeps it true. @param {string} timestamp */
export function when(timestamp) {
  return h("time", { datetime: timestamp, title: timestamp }, distance(timestamp));
}

export function updateTimes() {
  for (const time of document.querySelectorAll("time")) {
    time.textContent = distance(time.dateTime);
  }
}

/** @param {string} timestamp */
function distance(timestamp) {
  const seconds = (Date.parse(timestamp) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? ["second", 1];
  return relative.format(Math.trunc(seconds / size), unit);
}

/** @param {unknown} error */
export function message(error) {
  return error instanceof Error ? error.message : String(error);
}
