// Charts of the whole set: every episode's score, the coverage curve and the map of states.

const HEAT_LEVELS = 6;

/** A caption that describes what the pointer is over, and says its usual text otherwise. */
function describeOnHover(chart, caption, describe) {
  const usual = caption.textContent;
  chart.onpointermove = (event) => (caption.textContent = describe(event) || usual);
  chart.onpointerleave = () => (caption.textContent = usual);
}

function scoreStrip(onopen) {
  const strip = $("#strip");
  const slots = Math.max(episodes.length, 16);
  const bar = ({ position, score }) => `M${position + 0.14} 100v${(-8 - 92 * score).toFixed(0)}h.72V100z`;
  const paths = ["keep", "trim", "review", "drop"].map((verdict) => {
    const own = episodes.filter((episode) => episode.verdict === verdict);
    // An outline keeps a rare verdict visible among thousands, and would let a common one cover the rest.
    const outline = Math.min(0.8, 60 / Math.max(1, own.length));
    return svg("path", { class: verdict, "stroke-width": outline, d: own.map(bar).join("") });
  });
  const marker = svg("line", { y1: 109, y2: 109 });
  filled(strip, { viewBox: `0 0 ${slots} 100` }, [...paths, marker]);
  const under = (event) => episodes[Math.floor(pointerShare(event) * slots)];
  describeOnHover(strip, $("#strip-note"), (event) => {
    const episode = under(event);
    return episode && `Episode ${episode.id.slice(-20)}: ${episode.verdict}, ${episode.score.toFixed(2)}`;
  });
  strip.onclick = (event) => under(event) && onopen(under(event));
  return ({ position }) => filled(marker, { x1: position + 0.14, x2: position + 0.86 }, []);
}

function coverageCurve(points) {
  const [most, reached] = points.at(-1);
  const x = (count) => 46 + (506 * count) / most;
  const y = (share) => 146 - 134 * share;
  const text = (left, top, anchor, words) => svg("text", { x: left, y: top, "text-anchor": anchor }, words);
  const curve = points.map(([count, share]) => [x(count), y(share)]);
  $("#coverage").append(
    ...[0, 0.5, 1].flatMap((share) => [
      svg("line", { class: "rule", x1: x(0), x2: x(most), y1: y(share), y2: y(share) }),
      text(x(0) - 6, y(share) + 4, "end", `${100 * share}%`),
    ]),
    ...ticks(most, 8, 1).map((count) => text(x(count), 165, "middle", String(count))),
    svg("path", { class: "area", d: pathThrough([[curve[0][0], y(0)], ...curve, [x(most), y(0)]]) }),
    svg("path", { class: "trace accent", d: pathThrough(curve) }),
    svg("circle", { cx: x(most), cy: y(reached), r: 3.5, fill: "var(--accent)" }),
    text(x(most) + 8, y(reached) + 4, "start", `${Math.round(100 * reached)}%`),
  );
}

/** The colours run evenly up to the 95th percentile, so that a few extreme states do not wash out the rest. */
function heatLayers(places, variances) {
  const known = variances.filter((variance) => variance !== null).sort((a, b) => a - b);
  const top = known[Math.floor(0.95 * known.length)] || known.at(-1) || 1;
  const colours = ["var(--line)", ...Array.from({ length: HEAT_LEVELS }, (_, level) => `var(--heat-${level})`)];
  const dots = colours.map(() => "");
  places.forEach(([x, y], at) => {
    const level = Math.min(HEAT_LEVELS, 1 + Math.floor((HEAT_LEVELS * variances[at]) / top));
    dots[variances[at] === null ? 0 : level] += `M${x.toFixed(1)} ${y.toFixed(1)}h0`;
  });
  const swatches = colours.map((colour) => html("i", { style: `background: ${colour}` }));
  const undefinedKey = known.length < variances.length ? [swatches[0], " undefined\u2003"] : [];
  $("#map-key").replaceChildren(...undefinedKey, "0 ", ...swatches.slice(1), ` ${figure(top, top / 2)}+`);
  return dots.map((d, level) => svg("path", { d, style: `stroke: ${colours[level]}` }));
}

function stateMap(map, onopen) {
  const chart = $("#map");
  const places = map.places.map(([x, y]) => [30 + 0.562 * x, 312 - 0.304 * y]);
  const [across, up] = map.axes.map(({ names, share }) => {
    const text = names.join(", ").length > 26 ? names[0].slice(-26) : names.join(", ");
    return `${text} (${Math.round(100 * share)}%)`;
  });
  const heat = svg("g");
  const route = svg("path", { class: "open" });
  chart.append(
    heat,
    route,
    svg("text", { x: 310, y: 335, "text-anchor": "middle" }, `mostly ${across}`),
    svg("text", { transform: "translate(13 160) rotate(-90)", "text-anchor": "middle" }, `mostly ${up}`),
  );
  const variances = () => map.variance[$("#colour").value];
  const paint = () => heat.replaceChildren(...heatLayers(places, variances()));
  if (variances().every((variance) => variance === null)) $("#colour").value = "all";
  $("#colour").onchange = paint;
  paint();

  function nearest(event) {
    // A click has whole coordinates and a move does not, and both must find the same state.
    const pointer = new DOMPoint(Math.floor(event.clientX), Math.floor(event.clientY));
    const { x, y } = pointer.matrixTransform(chart.getScreenCTM().inverse());
    const distances = places.map((place) => Math.hypot(place[0] - x, place[1] - y));
    const least = Math.min(...distances);
    return least < 12 ? distances.indexOf(least) : -1;
  }
  $("#map-note").textContent = "Pick a state to open it. Rings mark the open episode.";
  describeOnHover(chart, $("#map-note"), (event) => {
    const at = nearest(event);
    const id = episodes[map.episode[at]]?.id.slice(-20);
    return at >= 0 && `Episode ${id} at ${moment(map.step[at])}: ${variances()[at] ?? "undefined"}`;
  });
  chart.onclick = (event) => {
    const at = nearest(event);
    if (at >= 0) onopen(episodes[map.episode[at]], map.step[at]);
  };
  return ({ position }) => {
    const own = places.filter((_, at) => map.episode[at] === position).slice(0, 80);
    route.setAttribute("d", own.map(([x, y]) => `M${x - 3} ${y}a3 3 0 1 0 6 0a3 3 0 1 0 -6 0`).join(""));
  };
}
