// The open episode: why it has its verdict, its footage and its charts.

function heading(episode) {
  const mark = (label, name, tone) =>
    html("button", { class: tone, "data-label": label, onclick: () => toggleLabel(episode, label) }, name);
  const facts = [
    `score ${episode.score.toFixed(2)}`,
    counted(episode.steps, "step"),
    data.fps && moment(episode.steps),
    episode.success !== null && (episode.success ? "succeeded" : "did not succeed"),
  ];
  return html(
    "div",
    { class: "title" },
    html("h2", {}, "Episode ", html("bdi", {}, episode.id)),
    tag(episode.verdict),
    html("span", { class: "soft" }, facts.filter(Boolean).join(" · ")),
    html("div", { class: "marks", role: "group", "aria-label": "Your label" }, mark(1, "Good", "keep"), mark(0, "Bad", "drop")),
  );
}

function findingButton(finding, onclick) {
  return html(
    "button",
    { class: `finding ${toneOf(finding)}`, onclick },
    html("span", {}, html("b", {}, finding.check), " ", finding.place),
    html("span", {}, finding.message, " ", html("span", { class: "soft" }, finding.remedy)),
  );
}

/** Opens at `step`, or else where the gravest finding begins. */
function showDetail(episode, signals, step) {
  const footage = footageOf(episode, (reached) => charts.show(reached));
  const play = () => footage?.toggle();
  const charts = chartsOf(episode, signals, { onseek: seek, onplay: play });
  const { findings } = episode;
  let visited = 0;

  function seek(to) {
    charts.show(to);
    footage?.seek(to);
  }
  function visit(number) {
    visited = number;
    seek(Math.min(findings[number]?.start ?? 0, episode.steps - 1));
  }
  function showLabel() {
    for (const mark of $$("[data-label]")) {
      mark.setAttribute("aria-pressed", Number(mark.dataset.label) === episode.label);
    }
  }
  const reasons = [
    !episode.explained && html("p", { class: `finding ${episode.verdict}` }, episode.reason),
    ...findings.map((finding, number) => findingButton(finding, () => visit(number))),
  ];
  const story = [heading(episode), html("p", { class: "task" }, episode.task), html("div", { class: "reasons" }, reasons)];
  $("#detail").replaceChildren(html("div", { class: "story" }, html("div", {}, story), footage?.element), charts.element);
  showLabel();
  if (step === undefined) visit(0);
  else seek(step);
  return {
    episode,
    showLabel,
    play,
    nextFinding: () => visit((visited + 1) % Math.max(1, findings.length)),
    close: () => footage?.close(),
  };
}
