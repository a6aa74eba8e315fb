// Joins the parts: which episode is open, and the keys that work anywhere on the page.

const signals = await unpackSignals(data.signals);
restoreLabels();
const list = episodeList(open);
const markers = [list.choose, scoreStrip(open), ...(data.map ? [stateMap(data.map, reveal)] : [])];
if ($("#coverage")) coverageCurve(data.coverage);
let detail = null;
open(episodes[data.order[0]]);

function open(episode, step) {
  const focusWasInside = $("#detail").contains(document.activeElement);
  detail?.close();
  detail = showDetail(episode, signals, step);
  for (const mark of markers) mark(episode);
  if (focusWasInside) $("#list").focus({ preventScroll: true });
}

/** Opens an episode from elsewhere on the page, and goes to it. */
function reveal(episode, step) {
  open(episode, step);
  $("#detail").scrollIntoView();
  $("#detail [role=slider]").focus({ preventScroll: true });
}

async function copyCommand(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  const copied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

for (const button of $$("[data-copy]")) button.onclick = () => copyCommand(button);
for (const button of $$("[data-open]")) {
  const { open: position, step } = button.dataset;
  button.onclick = () => reveal(episodes[position], step === undefined ? step : Number(step));
}
$("#save").onclick = saveLabels;
addEventListener("labelled", () => {
  detail.showLabel();
  list.draw();
});

const SHORTCUTS = {
  j: () => list.move(1),
  k: () => list.move(-1),
  f: () => detail.nextFinding(),
  p: () => detail.play(),
  g: () => toggleLabel(detail.episode, 1),
  b: () => toggleLabel(detail.episode, 0),
  s: saveLabels,
  "/": () => $("#search").focus(),
};
addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(SHORTCUTS, event.key)) return;
  event.preventDefault();
  SHORTCUTS[event.key]();
});
