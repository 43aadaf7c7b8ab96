// The picture of the codes: training rows beside held-out rows, or above them on a narrow page.

const SIDES = [["train", "training", ""], ["held_out", "held-out", "2"]];
const MARKS = [
  { name: "misclassified", symbol: "circle-open", applies: (points, row) => points.predicted && points.labels && points.predicted[row] !== points.labels[row] },
  { name: "unlike any known row", symbol: "square-open", applies: (points, row) => points.unknown?.[row] },
];
const hidden = new Set();  // the legend's entries that were clicked away
let camera = { eye: { x: 1.3, y: 1.3, z: 1 } };

// The same number from 0 to 1 for the same row, unrelated to its class.
const scramble = (row) => Math.abs(Math.sin(row + 1) * 43758.5453) % 1;
const placesOf = (points) => points.codes.map((code, row) => (code.length > 1 ? code : [code[0], scramble(row + 0.5)]));

// Axes on one scale, so that distances keep their proportions.
function axesOf(places, width) {
  const ends = places[0].map((_, axis) => [Math.min, Math.max].map((end) => places.reduce((a, place) => end(a, place[axis]), places[0][axis])));
  const widest = Math.max(...ends.map(([low, high]) => high - low));
  return ends.map(([low, high], axis) => {
    const half = 0.55 * (width === 3 ? widest : high - low) || 1;
    return { range: [(low + high) / 2 - half, (low + high) / 2 + half], showticklabels: false, showgrid: width === 3,
      title: { text: axis < width ? `code ${axis + 1}` : "random jitter", standoff: 4 }, showline: true, mirror: width < 3, showspikes: false };
  });
}

function hoverText(points, row) {
  return [
    points.ids[row], points.labels && `label: ${points.labels[row]}`, points.predicted && `prediction: ${points.predicted[row]}`,
    points.unknown?.[row] && MARKS[1].name,
    ...Object.entries(points.factors).map(([name, values]) => `${name}: ${Number(values[row].toPrecision(4))}`),
  ].filter(Boolean).map(asText).join("<br>");
}

function titleOf({ ids, total }, side) {
  const count = (rows) => rows.toLocaleString("en");
  if (!total) return `${side} rows (${count(ids.length)} shown)`;  // format 1 does not say
  return `${total > ids.length ? `a sample of ${count(ids.length)} of ${count(total)}` : count(ids.length)} ${side} rows`;
}

// One trace holds all classes in random order, so that none paints over another. Further traces ring the marked rows.
function tracesOf(points, { factor, classes }, size) {
  const places = placesOf(points), solid = places[0]?.length === 3;
  const styles = new Map(classes?.map(([name, color, symbol]) => [name, { color, symbol }]));
  const rows = places.map((_, row) => row).filter((row) => !(classes && hidden.has(`class ${points.labels?.[row]}`)))
    .sort((a, b) => scramble(a) - scramble(b));
  const trace = (members, marker) => ({
    ...Object.fromEntries([..."xyz"].slice(0, 2 + solid).map((letter, axis) => [letter, members.map((row) => places[row][axis])])),
    mode: "markers", marker, text: members.map((row) => hoverText(points, row)), hoverinfo: "text", showlegend: false,
  });
  const looks = rows.map((row) => styles.get(points.labels?.[row]) ?? { color: points.factors[factor]?.[row] ?? colours[0], symbol: "circle" });
  const marker = {
    color: looks.map(({ color }) => color), symbol: looks.map(({ symbol }) => symbol), coloraxis: factor && "coloraxis",
    // In 3-D, Plotly draws an x twice as large as the other shapes.
    size: looks.map(({ symbol }) => (solid && symbol === "x" ? size / 2 : size)), opacity: 0.85, line: { width: 0 },
  };
  return [trace(rows, marker), ...MARKS.filter(({ name }) => !hidden.has(name)).map(({ symbol, applies }) =>
    trace(rows.filter((row) => applies(points, row)), { symbol, size: solid ? 0.8 * size : size + 5, color: "#808896", line: { width: 1 } }))];
}

function legendOf(view, { classes = [] }) {
  const marks = MARKS.filter(({ applies }) => SIDES.some(([side]) => view[side].ids.some((_, row) => applies(view[side], row))));
  return [
    ...classes.map(([name, color, symbol]) => [`class ${name}`, name, { color, symbol }]),
    ...marks.map(({ name, symbol }) => [name, name, { symbol, color: "#808896" }]),
  ].map(([meta, name, marker]) => ({ x: [null], y: [null], mode: "markers", meta, name: asText(name), showlegend: true,
    marker: { ...marker, size: 10 }, visible: hidden.has(meta) ? "legendonly" : true }));
}

async function drawEmbedding(plot, view, colouring) {
  const width = (view.held_out.codes[0] ?? view.train.codes[0]).length, places = SIDES.flatMap(([side]) => placesOf(view[side])), axes = axesOf(places, width);
  const stacked = plot.parentElement.clientWidth < 760, panels = stacked ? 960 : 500;
  const size = Math.min(9, Math.max(4, 220 / Math.sqrt(places.length)));
  const layout = {
    template: screenTheme(), width: byId("controls").clientWidth, hovermode: "closest", annotations: [], uirevision: view.title,
    legend: { orientation: "h", y: -36 / panels, yanchor: "top", maxheight: 1e5, itemdoubleclick: false },
    coloraxis: { colorscale: colouring.scale, colorbar: { title: { text: asText(colouring.title ?? ""), side: "right" }, thickness: 14, outlinewidth: 0 } },
  };
  const traces = SIDES.flatMap(([side, name, suffix], index) => {
    const domain = stacked ? { x: [0, 1], y: index ? [0, 0.46] : [0.54, 1] } : { x: index ? [0.52, 1] : [0, 0.48], y: [0, 1] };
    layout.annotations.push({ text: titleOf(view[side], name), showarrow: false, xref: "paper", yref: "paper", font: { size: 15 },
      x: (domain.x[0] + domain.x[1]) / 2, y: domain.y[1], xanchor: "center", yanchor: "bottom" });
    if (width === 3) {
      layout[`scene${suffix}`] = { domain, aspectmode: "cube", xaxis: axes[0], yaxis: axes[1], zaxis: axes[2], camera: structuredClone(camera) };
      layout.xaxis = layout.yaxis = { visible: false };  // the legend's entries lie on these
    } else {
      layout[`xaxis${suffix}`] = { ...axes[0], domain: domain.x, anchor: `y${suffix}`, matches: index ? "x" : undefined };
      layout[`yaxis${suffix}`] = { ...axes[1], domain: domain.y, anchor: `x${suffix}`, ...(index ? { matches: "y" } : { scaleanchor: width === 2 && "x" }) };
    }
    const panel = width === 3 ? { type: "scatter3d", scene: `scene${suffix}` } : { xaxis: `x${suffix}`, yaxis: `y${suffix}` };
    return tracesOf(view[side], colouring, size).map((trace) => ({ ...trace, ...panel }));
  });
  // The plot grows to hold the whole legend, whose height is known only once it is drawn.
  const legendHeight = () => Number(plot.querySelector(".legend .bg")?.getAttribute("height") ?? 0);
  const room = () => ({ height: panels + 96 + legendHeight(),
    margin: { l: 24, r: colouring.factor ? 100 : 4, t: 56, b: 40 + legendHeight(), autoexpand: false } });
  await Plotly.react(plot, [...traces, ...legendOf(view, colouring)], { ...layout, ...room() }, CONFIG);
  if (room().height !== plot.layout.height) await Plotly.relayout(plot, room());
}

async function startEmbedding(plot) {
  const colourings = embedding.factors.map(([factor, scale]) =>
    ({ title: factor, factor, scale: scale.map((colour, index) => [index / (scale.length - 1), colour]) }));
  if (embedding.classes.length) colourings.unshift({ title: "label", classes: embedding.classes });
  const draw = () => drawEmbedding(plot, embedding.views[byId("view").selectedIndex], colourings[byId("colour").selectedIndex] ?? {});
  for (const [select, choices] of [[byId("view"), embedding.views], [byId("colour"), colourings]]) {
    select.append(...choices.map(({ title }) => new Option(title)));
    select.parentElement.hidden = choices.length < 2;
    select.onchange = draw;
  }
  await draw();
  DARK.addEventListener("change", draw);
  addEventListener("resize", draw);
  plot.on("plotly_legendclick", ({ data, curveNumber }) => {
    const { meta } = data[curveNumber];
    if (!hidden.delete(meta)) hidden.add(meta);
    draw();
    return false;
  });
  // Turning or zooming one side moves the other, and the next model keeps the angle.
  plot.on("plotly_relayout", (change) => {
    const moved = ["scene.camera", "scene2.camera"].filter((key) => key in change);
    if (moved.length !== 1) return;
    camera = change[moved[0]];
    Plotly.relayout(plot, { "scene.camera": camera, "scene2.camera": camera });
  });
  // Plotly reports a wheel's camera before it has moved. A turn of nothing makes it report again.
  let timer;
  plot.addEventListener("wheel", ({ target, isTrusted }) => {
    if (!isTrusted) return;
    clearTimeout(timer);
    timer = setTimeout(() => target.dispatchEvent(new WheelEvent("wheel")), 200);
  }, { capture: true, passive: true });
}

if (embedding) startEmbedding(byId("embedding"));
