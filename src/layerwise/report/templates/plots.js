// The run page's interactive plots. The page defines `embedding`, `curves` and `colours`.

const CONFIG = { responsive: true, displaylogo: false, typesetMath: false, showSendToCloud: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d", "sendChartToCloud"] };
const FONT = { family: getComputedStyle(document.body).fontFamily, color: "#1c2330", size: 13 };
const RULE = "#d9dee6";
const SIDES = [["train", "training rows", [0, 0.49]], ["held_out", "held-out rows", [0.51, 1]]];

// Plotly reads its text as a subset of HTML.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const byId = (id) => document.getElementById(id);

function drawCurve(stage) {
  const traces = [["loss", "training loss", "solid"], ["validation", "validation", "dash"]]
    .map(([key, name, dash], index) => ({
      x: stage.epoch, y: stage[key], name, line: { color: colours[2 * index], dash },
      mode: stage.epoch.length > 15 ? "lines" : "lines+markers",
    }))
    .filter((trace) => trace.y);
  const layout = {
    title: { text: asText(stage.name), font: { size: 14 } }, font: FONT, height: 250, hovermode: "x unified",
    margin: { l: 48, r: 12, t: 56, b: 40 }, showlegend: true, legend: { orientation: "h", y: 1, yanchor: "bottom" },
    xaxis: { title: { text: "epoch" }, showgrid: false, zeroline: false },
    yaxis: { gridcolor: RULE, zeroline: false },
  };
  const plot = byId("curves").appendChild(document.createElement("div"));
  // Wait until every plot has its cell, so that this one's width is final.
  queueMicrotask(() => Plotly.newPlot(plot, traces, layout, { ...CONFIG, displayModeBar: false }));
}

// A code of one coordinate is spread out upwards, in a band for each class.
function placesOf(points) {
  const bands = new Map(embedding.classes.map(([name], index) => [name, -index]));
  return points.codes.map((code, row) =>
    code.length > 1 ? code : [code[0], (bands.get(points.labels?.[row]) ?? 0) + 0.6 * ((row * 0.618034) % 1)]);
}

function rangeOf(values) {
  const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  const margin = 0.05 * (high - low) || 1;
  return [low - margin, high + margin];
}

// The rows that share a look: one group for each class, or all rows on a colour scale.
function groupsOf(points, colouring) {
  const rows = points.ids.map((_, row) => row);
  if (colouring.classes) {
    return colouring.classes.map(([name, color, symbol]) =>
      ({ name: asText(name), rows: rows.filter((row) => points.labels?.[row] === name), marker: { color, symbol } }));
  }
  const color = points.factors[colouring.factor];
  return [{ rows, marker: color ? { color, coloraxis: "coloraxis" } : { color: colours[0] } }];
}

function hoverText(points, row) {
  const angles = Object.entries(points.factors).map(([name, degrees]) => `${name}: ${degrees[row].toFixed(0)}°`);
  return [points.ids[row], ...(points.labels ? [points.labels[row]] : []), ...angles].map(asText).join("<br>");
}

function drawEmbedding(view, colouring) {
  const places = SIDES.map(([side]) => placesOf(view[side])), everywhere = places.flat();
  const names = [..."xyz"].slice(0, everywhere[0].length), solid = names.length === 3;
  const size = Math.min(9, Math.max(4, 220 / Math.sqrt(everywhere.length))) * (solid ? 0.6 : 1);
  const axes = names.map((_, axis) => ({
    range: rangeOf(everywhere.map((place) => place[axis])), title: { text: "" }, showticklabels: false, zeroline: false,
    showgrid: solid, gridcolor: RULE, showline: true, linecolor: RULE, mirror: !solid, showspikes: false,
  }));
  const layout = {
    font: FONT, height: 520, margin: { l: 2, r: 2, t: 56, b: 2 }, hovermode: "closest", annotations: [],
    showlegend: Boolean(colouring.classes), legend: { itemsizing: "constant", tracegroupgap: 0 },
    coloraxis: { colorscale: colouring.scale, colorbar: { ticksuffix: "°", thickness: 14, outlinewidth: 0 } },
  };
  const listed = new Set();
  const traces = SIDES.flatMap(([side, title, domain], index) => {
    const suffix = index ? "2" : "";
    layout.annotations.push({ text: title, showarrow: false, xref: "paper", yref: "paper", font: { size: 15 },
      x: (domain[0] + domain[1]) / 2, y: 1, xanchor: "center", yanchor: "bottom" });
    if (solid) {
      layout[`scene${suffix}`] = { domain: { x: domain }, aspectmode: "cube", xaxis: axes[0], yaxis: axes[1],
        zaxis: axes[2], camera: { eye: { x: 1.45, y: 1.45, z: 1.1 } } };
    } else {
      layout[`xaxis${suffix}`] = { ...axes[0], domain, anchor: `y${suffix}`, matches: index ? "x" : undefined };
      layout[`yaxis${suffix}`] = { ...axes[1], anchor: `x${suffix}`, matches: index ? "y" : undefined };
    }
    return groupsOf(view[side], colouring).filter(({ rows }) => rows.length).map(({ name, rows, marker }) => ({
      ...(solid ? { type: "scatter3d", scene: `scene${suffix}` } : { xaxis: `x${suffix}`, yaxis: `y${suffix}` }),
      ...Object.fromEntries(names.map((letter, axis) => [letter, rows.map((row) => places[index][row][axis])])),
      // In 3-D, Plotly draws an x twice as large as the other shapes.
      mode: "markers", marker: { ...marker, size: solid && marker.symbol === "x" ? size / 2 : size, opacity: 0.85 },
      text: rows.map((row) => hoverText(view[side], row)), hoverinfo: "text",
      name, legendgroup: name, showlegend: !listed.has(name) && Boolean(listed.add(name)),
    }));
  });
  return Plotly.react("embedding", traces, layout, CONFIG);
}

// Turning one side turns the other.
function followCamera(change) {
  const moved = ["scene.camera", "scene2.camera"].filter((key) => key in change);
  if (moved.length === 1) {
    Plotly.relayout("embedding", { "scene.camera": change[moved[0]], "scene2.camera": change[moved[0]] });
  }
}

function startEmbedding() {
  const colourings = embedding.factors.map(([factor, scale]) =>
    ({ title: factor, factor, scale: scale.map((colour, index) => [index / (scale.length - 1), colour]) }));
  if (embedding.classes.length) colourings.unshift({ title: "label", classes: embedding.classes });
  const draw = () => drawEmbedding(embedding.views[byId("view").selectedIndex], colourings[byId("colour").selectedIndex] ?? {});
  for (const [select, choices] of [[byId("view"), embedding.views], [byId("colour"), colourings]]) {
    select.append(...choices.map(({ title }) => new Option(title)));
    select.parentElement.hidden = choices.length < 2;
    select.onchange = draw;
  }
  draw().then((plot) => plot.on("plotly_relayout", followCamera));
}

curves.forEach(drawCurve);
if (embedding) startEmbedding();
