// The audit's data, and the means to build elements. Text enters the page only as text nodes.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const data = JSON.parse($("#data").textContent);

const episodes = data.episodes.map((row, position) => {
  const [id, cell, steps, score, verdict, weight, keepFrom, label, success, task, reason, found] = row;
  const findings = found.map(([check, severity, start, stop, ...texts]) => {
    const [place, message, remedy] = texts.map((number) => data.texts[number]);
    return { check, severity, start, stop, place, message, remedy };
  });
  const explained = findings.some((finding) => finding.message === data.texts[reason]);
  const story = { task: data.texts[task], reason: data.texts[reason], findings, explained };
  return { position, id, cell, steps, score, verdict, weight, keepFrom, label, success, ...story };
});
data.order.forEach((position, rank) => (episodes[position].rank = rank));

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS($("#strip").namespaceURI, tag), attributes, children);

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const percent = (share) => `${(100 * share).toFixed(2)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const moment = (step) => (data.fps ? `${(step / data.fps).toFixed(1)} s` : `step ${step}`);
const tag = (verdict) => html("span", { class: `tag ${verdict}` }, verdict);

/** A name that is cut short on the left when it does not fit, since names tend to differ at their ends. */
const tail = (name, attributes = {}) => html("b", { title: name, ...attributes }, html("bdi", {}, name));

/** A value, to the digits that matter in a chart that is `span` high. */
function figure(value, span) {
  if (!Number.isFinite(value)) return "missing";
  if (Math.abs(value) >= 1e6 || (span > 0 && span < 1e-4)) return value.toExponential(1);
  const digits = span > 0 ? clamp(2 - Math.floor(Math.log10(span)), 0, 5) : 2;
  return String(Number(value.toFixed(digits)));
}

/** Round numbers from 0 up to `end`, about `count` of them. */
function ticks(end, count, finest = 0) {
  const power = 10 ** Math.floor(Math.log10(end / count));
  const gap = Math.max(finest, power * [1, 2, 5, 10].find((factor) => factor * power >= end / count));
  return Array.from({ length: Math.floor(end / gap) + 1 }, (_, n) => Number((n * gap).toPrecision(6)));
}

/** How far along an element the pointer is, from 0 to 1. */
function pointerShare(event) {
  const box = event.currentTarget.getBoundingClientRect();
  return clamp((event.clientX - box.left) / box.width, 0, 1);
}

const toneOf = (finding) => (finding.check === "idle start" ? "trim" : finding.severity);

/** A strip for each flagged range, to lay over anything as wide as the episode is long. */
function flaggedRanges({ findings, steps }) {
  const placed = findings.filter((finding) => finding.start !== null).slice(0, 60);
  return placed.reverse().map((finding) => {
    const share = (finding.stop - finding.start) / steps;
    const style = `left: ${percent(finding.start / steps)}; width: ${percent(share)}`;
    return html("i", { class: `${toneOf(finding)} ${share < 0.4 ? "" : "long"}`, style });
  });
}
