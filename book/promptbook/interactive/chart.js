// A line chart in SVG. It is drawn at its size on the screen, so its text never shrinks.
// A curve's look is given as in Matplotlib: {color, marker, dashes}.

const MARGIN = { left: 46, right: 16, top: 26, bottom: 38 };
const LABEL_WIDTH = 28;
const MARKERS = {
  o: "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0",
  s: "M-3.5 -3.5h7v7h-7z",
  D: "M0 -5l5 5l-5 5l-5 -5z",
  "^": "M0 -5l5 8.5h-10z",
  v: "M0 5l5 -8.5h-10z",
};

// An axis is {title, ticks, format, scale}. It runs from its first tick to its last, and `scale`
// is an increasing function, such as Math.log, along which it is evenly spaced.
function fraction({ ticks, scale = value => value }, value) {
  const low = scale(ticks[0]), high = scale(ticks.at(-1));
  return Math.min(1, Math.max(0, (scale(value) - low) / (high - low)));
}

// Multiples of 1, 2 or 5 times a power of ten that cover [low, high] in about `count` steps.
function roundTicks(low, high, count) {
  const least = (high - low) / count, power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find(multiple => multiple * power >= least);
  const first = Math.floor(low / step), last = Math.ceil(high / step);
  return Array.from({ length: last - first + 1 }, (_, i) => +((first + i) * step).toPrecision(12));
}

function marker(look, x, y) {
  const transform = `translate(${x} ${y})`;
  return svg("path", { class: "marker", d: MARKERS[look.marker], fill: look.color, transform });
}

function line(look, points) {
  const dashes = (look.dashes ?? []).map(length => 2 * length).join(" ") || "none";
  const style = { stroke: look.color, "stroke-dasharray": dashes };
  return svg("polyline", { points: points.join(" "), ...style });
}

function legendKey(look) {
  const size = { width: 28, height: 12, "aria-hidden": true };
  return svg("svg", size, line(look, [[0, 6], [28, 6]]), marker(look, 14, 6));
}

// Returns the element, and `show` for {label, x, y, curves: [{look, points, marked}]}. A chart may
// also have a shaded `band`, a vertical line at `rule`, and a named horizontal line at `level`.
function createChart() {
  const picture = svg("svg", { role: "img" });
  const element = html("div", { class: "chart" }, picture);
  let shown;
  function draw() {
    if (!shown || !element.clientWidth) return;
    picture.setAttribute("aria-label", shown.label);
    picture.replaceChildren(...chartParts(shown, element.clientWidth, element.clientHeight));
  }
  new ResizeObserver(draw).observe(element);
  return { element, show(chart) { shown = chart; draw(); } };
}

function chartParts({ x, y, curves, band, rule, level }, width, height) {
  const { left, top } = MARGIN, right = width - MARGIN.right, bottom = height - MARGIN.bottom;
  const across = value => left + (right - left) * fraction(x, value);
  const down = value => bottom - (bottom - top) * fraction(y, value);
  const place = ([a, b]) => [across(a), down(b)];
  const text = (content, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, content);
  const stroke = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });
  const hasRoom = (tick, i) => i === 0 || across(tick) - across(x.ticks[i - 1]) > LABEL_WIDTH;
  const parts = [
    text(y.title, 0, 13, "start"),
    text(x.title, (left + right) / 2, height - 4, "middle"),
    ...y.ticks.flatMap(tick => [
      stroke("grid", left, down(tick), right, down(tick)),
      text(y.format(tick), left - 8, down(tick) + 4, "end"),
    ]),
    ...x.ticks.filter(hasRoom).flatMap(tick => [
      stroke("axis", across(tick), bottom, across(tick), bottom + 4),
      text(x.format(tick), across(tick), bottom + 17, "middle"),
    ]),
    stroke("axis", left, bottom, right, bottom),
  ];
  if (band) {
    parts.push(svg("polygon", { points: band.points.map(place).join(" "), fill: band.color }));
  }
  if (rule !== undefined) parts.push(stroke("axis", across(rule), top, across(rule), bottom));
  if (level) {
    const at = down(level.value);
    parts.push(stroke("axis level", left, at, right, at), text(level.name, right, 13, "end"));
  }
  return [
    ...parts,
    // The first curve's line is on top, and the last one's marker, so neither hides the other.
    ...curves.map(({ look, points }) => line(look, points.map(place))).reverse(),
    ...curves.flatMap(({ look, marked }) => marked.map(point => marker(look, ...place(point)))),
  ];
}
