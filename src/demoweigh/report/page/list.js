// The sortable, filterable list. Only the rows in view exist, so its length costs nothing.

const ROW_HEIGHT = 54; // as .row has it
const ROWS_DRAWN = 24;
const longest = episodes.reduce((most, episode) => Math.max(most, episode.steps), 0);

function rowOf(episode) {
  const { label, steps } = episode;
  const mark = label !== null && html("b", { class: label >= 0.5 ? "keep" : "drop" }, labelWord(label));
  const ruler = { class: "ruler", title: counted(steps, "step"), style: `width: ${percent(steps / longest)}` };
  const places = episode.findings.slice(0, 4).map(({ check, place, message }) => {
    return place === "throughout" ? `${check}: ${message}` : `${check} ${place.split(" (")[0]}`;
  });
  const reasons = episode.explained ? places : [episode.reason, ...places];
  return html(
    "div",
    { class: "row", role: "option", id: `row-${episode.position}`, "data-position": episode.position },
    tail(episode.id, { class: "id" }),
    tag(episode.verdict),
    html("span", {}, episode.score.toFixed(2)),
    html("span", { class: "soft" }, episode.weight.toFixed(2)),
    html("span", ruler, flaggedRanges(episode)),
    html("span", { class: "why", title: episode.reason }, mark, reasons.join(" · ")),
  );
}

function matches(episode, { words, only, verdicts }) {
  if (verdicts.length && !verdicts.includes(episode.verdict)) return false;
  const kinds = ["", episode.label === null ? ":unlabelled" : ":labelled", ...episode.findings.map((f) => f.check)];
  episode.text ??= [episode.id, episode.verdict, episode.task, episode.reason]
    .concat(episode.findings.map((finding) => `${finding.check} ${finding.message}`))
    .join(" ")
    .toLowerCase();
  // A number on its own is an episode's, not a duration in some message.
  const holds = (word) => (/^\d+$/.test(word) ? `${episode.id} ${episode.task}` : episode.text).includes(word);
  return kinds.includes(only) && words.every(holds);
}

/** `onopen(episode)` is called when the reader picks one. */
function episodeList(onopen) {
  const box = $("#list");
  const order = { key: "rank", sign: 1 };
  let shown = [];
  let chosen = null;

  function draw() {
    const first = Math.max(0, Math.floor(box.scrollTop / ROW_HEIGHT) - 4);
    const rows = shown.slice(first, first + ROWS_DRAWN).map((episode, offset) => {
      const place = { "aria-posinset": first + offset + 1, "aria-setsize": shown.length };
      const style = `top: ${(first + offset) * ROW_HEIGHT}px`;
      return filled(rowOf(episode), { ...place, style, "aria-selected": episode === chosen }, []);
    });
    $("#rows").replaceChildren(...rows);
    if (shown.includes(chosen)) box.setAttribute("aria-activedescendant", `row-${chosen.position}`);
    else box.removeAttribute("aria-activedescendant");
  }
  function arrange() {
    const filter = {
      words: $("#search").value.toLowerCase().split(/\s+/),
      only: $("#only").value,
      verdicts: $$(".count[aria-pressed=true]").map((button) => button.dataset.verdict),
    };
    shown = episodes.filter((episode) => matches(episode, filter));
    shown.sort((a, b) => order.sign * (a[order.key] - b[order.key]) || a.rank - b.rank);
    for (const button of $$("[data-sort]")) {
      button.setAttribute("aria-pressed", button.dataset.sort === order.key);
      button.classList.toggle("descending", order.sign < 0);
    }
    const all = counted(episodes.length, "episode");
    $("#shown").textContent = shown.length < episodes.length ? `${shown.length.toLocaleString("en")} of ${all}` : all;
    $("#rows").style.height = `${shown.length * ROW_HEIGHT}px`;
    box.scrollTop = 0;
    draw();
  }
  function rearrange() {
    arrange();
    const exact = shown.find((episode) => episode.id === $("#search").value.trim());
    if (shown.length) onopen(exact ?? shown[0]);
  }
  function choose(episode) {
    chosen = episode;
    const top = shown.indexOf(episode) * ROW_HEIGHT;
    if (top >= 0) box.scrollTop = clamp(box.scrollTop, top + ROW_HEIGHT - box.clientHeight, top);
    draw();
  }
  function move(rows) {
    if (shown.length) onopen(shown[clamp(shown.indexOf(chosen) + rows, 0, shown.length - 1)]);
  }

  box.onscroll = draw;
  box.onclick = (event) => {
    const row = event.target.closest(".row");
    if (row) onopen(episodes[row.dataset.position]);
  };
  box.onkeydown = (event) => {
    const rows = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity }[event.key];
    if (rows) move(rows);
    else if (event.key === "Enter") $("#detail [role=slider]").focus();
    else return;
    event.preventDefault();
  };
  $("#search").oninput = $("#only").onchange = rearrange;
  $("#search").onkeydown = (event) => ["Enter", "ArrowDown"].includes(event.key) && box.focus();
  for (const button of $$(".count")) {
    button.onclick = () => {
      button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
      rearrange();
    };
  }
  for (const button of $$("[data-sort]")) {
    button.onclick = () => {
      Object.assign(order, { key: button.dataset.sort, sign: order.key === button.dataset.sort ? -order.sign : 1 });
      rearrange();
    };
  }
  arrange();
  return { choose, move, draw };
}
