// What the panels share: words, elements, colours and canvases. Text only ever becomes text nodes.

const { words, experiments } = JSON.parse(document.getElementById("content").textContent);
const say = (key, blanks = {}) => words[key].replace(/\{(\w+)\}/g, (_, name) => blanks[name]);
const $ = (id) => document.getElementById(id);
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function digits(x, count = 3) {
  const size = Math.abs(x);
  if (!Number.isFinite(x)) return "–";
  const text = x === 0 ? "0" : size < 1e-3 || size >= 1e5 ? x.toExponential(1)
    : size >= 10 ** count ? x.toFixed(0) : size < 1 ? x.toFixed(count + (size < 0.01)) : x.toPrecision(count);
  return text.replaceAll("-", "−");
}

function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (let i = 0; i < values.length; i++) {
    if (values[i] < low) low = values[i];
    if (values[i] > high) high = values[i];
  }
  return [Number(low), Number(high)];
}

const largest = (values) => Math.max(...extent(values).map(Math.abs)) || 1;

/** About so many round numbers between two ends. */
function ticks(low, high, count) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((k) => k * power >= rough), first = Math.ceil(low / step);
  return range(Math.floor(high / step) - first + 1, first).map((k) => +(k * step).toPrecision(12));
}

const tickText = (x) => (Math.abs(x) >= 1e6 ? x.toExponential() : `${x}`).replaceAll("-", "−");

/** The theme's colours as `[r, g, b]`, since a canvas cannot read CSS variables. */
const colours = {};
/** The size of the page's text in pixels, and the font of a canvas. */
let em, font;
const CLASS_COLOURS = 8;
const css = (colour, alpha = 1) => `rgb(${colour.join(" ")} / ${alpha})`;
const classColour = (label) => colours.classes[label % CLASS_COLOURS] ?? colours.faint;
const className = (task, label) => task.names?.[label] ?? say("class", { number: label || task.no || 0 });

function readStyle() {
  const { fontSize, fontFamily } = getComputedStyle(document.body);
  em = parseFloat(fontSize);
  font = `${0.78 * em}px ${fontFamily}`;
  const probe = document.body.appendChild(element("i"));
  for (const name of ["card", "ink", "faint", "wire", ...range(CLASS_COLOURS).map((k) => `class${k}`)]) {
    probe.style.color = `var(--${name})`;
    colours[name] = getComputedStyle(probe).color.match(/[\d.]+/g).slice(0, 3).map(Number);
  }
  colours.classes = range(CLASS_COLOURS).map((k) => colours[`class${k}`]);
  probe.remove();
}

function resize(canvas, width, height) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

/** A cleared canvas at the screen's resolution, to be drawn on in CSS pixels. */
function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  resize(canvas, Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio));
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = font;
  pen.lineJoin = pen.lineCap = "round";
  return { pen, width, height };
}

function polyline(pen, points, colour, width, dashes = []) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, clamp(y, -1e4, 1e4));
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}

/** Draw ticks and a faint grid. Gives the box inside them, and maps to and from its pixels. */
function axes({ pen, width, height }, [x0, x1], [y0, y1], wholeX = false) {
  const box = { top: 0.4 * em, bottom: height - 1.3 * em, right: width - 0.5 * em };
  const ys = ticks(y0, y1, clamp(height / em / 3, 3, 7));
  box.left = Math.max(...ys.map((y) => pen.measureText(tickText(y)).width), 1.2 * em) + 0.5 * em;
  box.x = (x) => box.left + ((x - x0) / (x1 - x0)) * (box.right - box.left);
  box.y = (y) => box.bottom - ((y - y0) / (y1 - y0)) * (box.bottom - box.top);
  box.at = (x, y) => [
    x0 + ((x - box.left) / (box.right - box.left)) * (x1 - x0),
    y0 + ((box.bottom - y) / (box.bottom - box.top)) * (y1 - y0),
  ];
  Object.assign(pen, { fillStyle: css(colours.faint), textAlign: "right", textBaseline: "middle" });
  for (const y of ys) {
    pen.fillText(tickText(y), box.left - 0.4 * em, box.y(y));
    polyline(pen, [[box.left, box.y(y)], [box.right, box.y(y)]], css(colours.wire, 0.25), 1);
  }
  pen.textAlign = "center";
  for (const x of ticks(x0, x1, clamp(width / em / 4.5, 3, 8))) {
    const half = pen.measureText(tickText(x)).width / 2;
    if (!wholeX || x % 1 === 0) pen.fillText(tickText(x), Math.min(box.x(x), width - half), height - 0.5 * em);
  }
  return box;
}

/** Give each pixel of a canvas a colour at some strength: `shade(i)` is `{colour, strength}`. */
function pixels(canvas, columns, rows, shade) {
  const image = new ImageData(columns, rows), { data } = image, paper = colours.card;
  for (let i = 0; i < columns * rows; i++) {
    const { colour, strength } = shade(i), mix = Math.min(strength || 0, 1);
    for (let c = 0; c < 3; c++) data[4 * i + c] = paper[c] + (colour[c] - paper[c]) * mix;
    data[4 * i + 3] = 255;
  }
  resize(canvas, columns, rows);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** The shade of a number from -1 to 1. */
const signed = (x) => ({ colour: x > 0 ? colours.class1 : colours.class0, strength: Math.abs(x) });

/** How to lay out some numbers as a picture: `[columns, rows]` of its first channel. */
function pictureSize(shape) {
  const side = Math.sqrt(shape[0] ?? 1);
  if (shape.length > 1) return [shape.at(-1), shape.at(-2)];
  return side >= 6 && side % 1 === 0 ? [side, side] : [shape[0] ?? 1, 1];
}
