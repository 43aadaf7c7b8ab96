// What the run page's plots share, and its curves. The page defines `embedding`, `curves` and `colours`.

const themeOf = (ink, rule, paper) => ({ layout: {
  font: { family: getComputedStyle(document.body).fontFamily, color: ink, size: 13 }, paper_bgcolor: paper, plot_bgcolor: paper,
  ...axesIn(rule, "xaxis", "yaxis"), scene: axesIn(rule, "xaxis", "yaxis", "zaxis"),
} });
const axesIn = (rule, ...names) => Object.fromEntries(names.map((name) => [name, { gridcolor: rule, linecolor: rule, zeroline: false }]));
const PRINT = themeOf("#1c2330", "#d9dee6", "white");
const screenTheme = () => themeOf(...["--ink", "--rule", "--card"].map((name) => getComputedStyle(document.body).getPropertyValue(name)));
const DARK = matchMedia("(prefers-color-scheme: dark)");

// Plotly reads its text as a subset of HTML.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const byId = (id) => document.getElementById(id);

// As vectors on white, whatever the screen's theme. WebGL gives only pixels, so a 3-D plot gets many.
function save({ id, data, layout, clientWidth: width, clientHeight: height }) {
  const kind = layout.scene ? { format: "png", scale: 3 } : { format: "svg" };
  return Plotly.downloadImage({ data, layout: { ...layout, template: PRINT } }, { ...kind, width, height, filename: id || "curve" });
}

const CONFIG = {
  displaylogo: false, typesetMath: false,
  modeBarButtons: [[{ name: "Save for print", icon: Plotly.Icons.camera, click: save }, "resetViews"]],
};

function drawCurve(plot, { stage, unit, lines }) {
  const traces = Object.entries(lines).map(([name, points]) => ({
    x: points.map(([epoch]) => epoch), y: points.map(([, value]) => value), name: asText(name),
    line: name === "validation" ? { color: colours[9], dash: "dash" } : { color: colours[0] },
    mode: points.length > 15 ? "lines" : "lines+markers",
  }));
  Plotly.react(plot, traces, {
    template: screenTheme(), title: { text: asText(stage), font: { size: 14 } }, height: 250, hovermode: "x unified",
    margin: { l: 56, r: 12, t: 56, b: 40 }, showlegend: unit === "error", legend: { orientation: "h", y: 1, yanchor: "bottom" },
    xaxis: { title: { text: "epoch" }, showgrid: false }, yaxis: { title: { text: asText(unit) }, automargin: true },
  }, { ...CONFIG, responsive: true });
}

// Every plot has its cell before any is drawn, so that their widths are final.
const cells = curves.map(() => byId("curves").appendChild(document.createElement("div")));
const drawCurves = () => curves.forEach((curve, index) => drawCurve(cells[index], curve));
DARK.addEventListener("change", drawCurves);
drawCurves();
