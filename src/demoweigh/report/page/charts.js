// An episode's step weights and signals, one above the other under a shared cursor.

const FIRST_CHARTS = 10;
const isWide = data.signals.names.length > 16;
let allCharts = false;

/** Points in a box of 1000 by 100. The pen lifts over missing values. */
function pathThrough(points) {
  let down = false;
  const moves = points.map(([x, y]) => {
    const move = Number.isFinite(y) ? `${down ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}${down ? "" : "h0"}` : "";
    down = move !== "";
    return move;
  });
  return moves.join("");
}

function extent(values) {
  const known = values.filter(Number.isFinite);
  return known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
}

function bandPath(episode, [lower, upper], y) {
  const from = Math.min(episode.keepFrom, episode.steps - 1) / episode.steps;
  const edge = (values) => [
    [0, y(values[0])],
    ...values.map((value, phase) => [1000 * (from + ((1 - from) * phase) / (values.length - 1)), y(value)]),
  ];
  return pathThrough([...edge(lower), ...edge(upper).reverse()].filter(([, height]) => Number.isFinite(height)));
}

/** A thinned run's two points stand at its first and last step, so that a steady slope is not drawn as stairs. */
function shareOfPoint(at, points, steps) {
  if (points === steps) return (at + 0.5) / steps;
  return (2 * Math.ceil(at / 2)) / points + (at % 2 ? -0.5 : 0.5) / steps;
}

/** One row. A signal has a `band`; the weight has none, and is drawn as an area above zero. */
function chart(episode, { kind, name, values, band, named }) {
  const [low, high] = extent(band ? [...values, ...band.flat()] : [...values, 0, 1]);
  const y = (value) => (high > low ? 92 - (84 * (value - low)) / (high - low) : 50 + 0 * value);
  const points = values.map((value, at) => [1000 * shareOfPoint(at, values.length, episode.steps), y(value)]);
  const under = band
    ? svg("path", { class: "band", d: bandPath(episode, band, y) })
    : svg("path", { class: "area", d: pathThrough([[points[0][0], y(0)], ...points, [points.at(-1)[0], y(0)]]) });
  const pen = !band ? "accent" : values.length > 450 ? "dense" : "";
  const line = svg("path", { class: `trace ${pen}`, d: pathThrough(points) });
  const box = { viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": true };
  const plot = html("div", { class: "plot" }, svg("svg", box, under), flaggedRanges(episode), svg("svg", box, line));
  const reading = html("span");
  const limits = [high, low].map((limit) => html("span", {}, figure(limit, high - low)));
  const element = html(
    "div",
    { class: named ? "chart named" : "chart" },
    html("div", { class: "label" }, tail(name), reading),
    plot,
    html("div", { class: "scale" }, limits),
  );
  const rough = values.length < episode.steps ? "≈ " : "";
  function read(step) {
    const value = values[Math.floor(((step + 0.5) * values.length) / episode.steps)];
    reading.textContent = `${kind} ${rough}${figure(value, high - low)}`;
  }
  return { element, plot, read };
}

function timeTicks(steps) {
  const end = data.fps ? steps / data.fps : steps;
  const marks = ticks(end, 8, data.fps ? 0 : 1).filter((mark) => mark < 0.97 * end);
  return marks.map((mark) => html("span", { style: `left: ${percent(mark / end)}` }, `${mark}${data.fps ? " s" : ""}`));
}

/** How far a trace lies outside its band, as a share of the band's extent. It only picks the charts to show. */
function straying({ values, band: [lower, upper] }) {
  const [low, high] = extent([...lower, ...upper]);
  const outside = lower.map((edge, phase) => {
    const value = values[Math.round((phase * (values.length - 1)) / (lower.length - 1))];
    return Math.max(0, edge - value, value - upper[phase]) / (high - low) || 0;
  });
  return outside.reduce((sum, part) => sum + Math.min(1, part));
}

/** The signals that the findings name come first. Of many, only they and those that stray most are shown. */
function signalsOf({ position }, signals) {
  const named = data.signals.named[position] ?? [];
  const all = data.signals.names.map(([kind, name], index) => {
    const row = index + 1;
    return { kind, name, row, named: named.includes(row), values: signals.trace(position, row), band: signals.band(position, row) };
  });
  const first = named.map((row) => all[row - 1]);
  const others = all.filter((signal) => !signal.named);
  if (allCharts || !isWide) return [...first, ...others];
  const ranked = others.map((signal) => [straying(signal), signal]).sort((a, b) => b[0] - a[0]);
  const strayers = ranked.slice(0, Math.max(0, FIRST_CHARTS - first.length)).map(([, signal]) => signal);
  return [...first, ...strayers.sort((a, b) => a.row - b.row)];
}

function legend(episode, ontoggle) {
  const { bandSizes, bandOf, names, omitted, points } = data.signals;
  const size = bandSizes[bandOf[episode.position]];
  const notes = [
    size > 1 && names.length > 0 && `Grey: the ${size < 10 ? "range" : "middle 80%"} of ${counted(size, "episode")}, stretched to this one's length.`,
    isWide && !allCharts && size > 1 && "These signals stray from it most.",
    points[episode.position] < episode.steps && `Thinned to ${points[episode.position]} points, extremes kept.`,
    omitted > 0 && `${counted(omitted, "column")} left out.`,
  ];
  const label = allCharts ? "Show fewer" : `Show all ${names.length} signals`;
  const toggle = isWide && html("button", { id: "all-signals", onclick: ontoggle }, label);
  return html("p", { class: "caption split legend" }, html("span", {}, notes.filter(Boolean).join(" ")), toggle);
}

/** `onseek(step)` is called when the reader picks a step, and `onplay` on Space or Enter. */
function chartsOf(episode, signals, { onseek, onplay }) {
  const { position, steps } = episode;
  const weight = chart(episode, { kind: "", name: "Step weight", values: signals.trace(position, 0) });
  const clock = html("span");
  const axis = html("div", { class: "axis" }, clock, html("div", { class: "ticks" }, timeTicks(steps)));
  const rest = html("div");
  const element = html("div", { class: "charts" }, html("div", { class: "timeline" }, axis, weight.element), rest);
  let rows = [];
  let current = 0;

  function point(step) {
    element.style.setProperty("--cursor", percent((step + 0.5) / steps));
    clock.replaceChildren(moment(step), data.fps ? html("small", { class: "soft" }, ` · step ${step}`) : "");
    for (const row of [weight, ...rows]) row.read(step);
  }
  function show(step) {
    point((current = step));
    filled(weight.plot, { "aria-valuenow": step, "aria-valuetext": moment(step) }, []);
  }
  function listen({ plot }) {
    const stepAt = (event) => Math.min(steps - 1, Math.floor(pointerShare(event) * steps));
    plot.onpointermove = (event) => (event.buttons ? onseek : point)(stepAt(event));
    plot.onpointerdown = (event) => onseek(stepAt(event));
    plot.onpointerleave = () => point(current);
  }
  function draw() {
    rows = signalsOf(episode, signals).map((signal) => chart(episode, signal));
    rows.forEach(listen);
    rest.replaceChildren(...rows.map((row) => row.element), legend(episode, toggle));
    point(current);
  }
  function toggle() {
    allCharts = !allCharts;
    draw();
    $("#all-signals").focus({ preventScroll: allCharts });
  }
  function onkeydown(event) {
    const stride = event.shiftKey ? 10 : 1;
    const move = { ArrowLeft: -stride, ArrowRight: stride, Home: -steps, End: steps }[event.key];
    if (move) onseek(clamp(current + move, 0, steps - 1));
    else if (event.key === " " || event.key === "Enter") onplay();
    else return;
    event.preventDefault();
  }
  const slider = { role: "slider", tabindex: 0, "aria-label": "Time", "aria-valuemin": 0, "aria-valuemax": steps - 1 };
  filled(weight.plot, { ...slider, onkeydown }, []);
  listen(weight);
  draw();
  return { element, show };
}
