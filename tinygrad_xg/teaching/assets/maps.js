"use strict";
// Heat maps: blue for positive and orange for negative, the stronger the larger.
const byId = (id) => document.getElementById(id);
const product = (lengths) => lengths.reduce((a, b) => a * b, 1);
const signed = (text) => text.replaceAll("-", "−").replace("Infinity", "∞");
const written = (x, digits) => {
  const rounded = Number(x.toPrecision(digits)), size = Math.abs(rounded);
  return signed(size && (size < 1e-4 || size >= 1e6) ? rounded.toExponential() : String(rounded));
};
function add(parent, tag, properties = {}, style = {}) {
  const element = parent.appendChild(Object.assign(document.createElement(tag), properties));
  Object.assign(element.style, style);
  return element;
}

const arrays = JSON.parse(byId("arrays").textContent);
function array(number) {
  if (Array.isArray(arrays[number])) {
    const [shape, width, text] = arrays[number];
    const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    const entries = new (width === 4 ? Float32Array : Float64Array)(bytes.buffer);
    const finite = entries.filter(Number.isFinite), [rows, columns] = [1, 1, ...shape].slice(-2);
    const [low, high] = [Math.min, Math.max].map((f) => finite.reduce((a, b) => f(a, b), finite[0] ?? 0));
    const planes = entries.length / (rows * columns), scale = Math.max(-low, high);
    // The planes of an array with more axes lie side by side, with a gap between them.
    const across = Math.min(planes, Math.ceil(Math.sqrt(2 * planes * rows / columns)));
    const size = [Math.ceil(planes / across) * (rows + 1) - 1, across * (columns + 1) - 1];
    // On the screen, a side counts for at most 40 cells, and a thin one is not lost.
    const extent = size.map((n) => Math.max(n * Math.min(1, 40 / Math.max(...size)), Math.min(n, 6)));
    arrays[number] = { shape, entries, low, high, scale, rows, columns, across, size, extent };
  }
  return arrays[number];
}

// The colour is translucent, so that it suits both themes and leaves text on it legible.
function colour(x, scale) {
  if (!Number.isFinite(x)) return [128, 128, 128, 0.3];
  return [...(x < 0 ? [245, 120, 20] : [45, 130, 245]), 0.7 * Math.abs(x) / (scale || 1)];
}
const tint = (x, scale) => ({ background: `rgba(${colour(x, scale)})` });

function paintPlane(plane, { entries, rows, columns, across, size: [height, width] }, scale) {
  const image = new ImageData(width, height);
  entries.forEach((x, k) => {
    const tile = Math.floor(k / (rows * columns)), [red, green, blue, alpha] = colour(x, scale);
    const top = Math.floor(tile / across) * (rows + 1) + Math.floor(k / columns) % rows;
    const left = tile % across * (columns + 1) + k % columns;
    image.data.set([red, green, blue, 255 * alpha], 4 * (top * width + left));
  });
  // It is enlarged here, since a PDF viewer would blur single pixels.
  const small = new OffscreenCanvas(width, height), zoom = Math.ceil(200 / Math.max(width, height));
  small.getContext("2d").putImageData(image, 0, 0);
  const pen = add(plane, "canvas", { width: zoom * width, height: zoom * height }).getContext("2d");
  pen.imageSmoothingEnabled = false;
  pen.drawImage(small, 0, 0, zoom * width, zoom * height);
}

function outline(plane, { size }, className, top, left, height, width) {
  const [down, across] = size.map((length) => (n) => `${100 * n / length}%`);
  add(plane, "span", { className }, {
    top: down(top), left: across(left), height: down(height), width: across(width),
  });
}

// `cell` is the side of an entry, in em. Where there is room, the numbers are written in.
function drawMap(button, cell) {
  const map = JSON.parse(button.dataset.map), shown = array(map.shown), [rows, columns] = shown.size;
  const scale = map.scale ?? shown.scale, [height, width] = shown.extent.map((n) => `${Math.max(0.9, n * cell)}em`);
  const plane = add(button, "span", { className: "plane" }, { height, width });
  paintPlane(plane, shown, scale);
  const tiles = shown.entries.length / (shown.rows * shown.columns);
  if (tiles > 64) outline(plane, shown, "tile", 0, 0, rows, columns);
  for (let k = 0; k < tiles && tiles <= 64; k++) {
    const corner = [Math.floor(k / shown.across) * (shown.rows + 1), k % shown.across * (shown.columns + 1)];
    outline(plane, shown, "tile", ...corner, shown.rows, shown.columns);
  }
  for (const [top, left] of map.marks ?? []) outline(plane, shown, "mark", top, left, 1, 1);
  const caption = add(button, "small");
  if (cell >= 1.45 && rows * columns === shown.entries.length) {
    const odd = shown.scale && (shown.scale < 0.095 || shown.scale >= 100);
    const power = odd ? Math.floor(Math.log10(shown.scale)) : 0;
    const cells = add(plane, "span", { className: "cells" }, {
      gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))`, fontSize: `${0.37 * cell}em`,
    });
    for (const x of shown.entries.map((x) => x / 10 ** power)) {
      const text = String(Number(x.toFixed(Math.abs(x) < 1 ? 2 : Math.abs(x) < 10 ? 1 : 0)));
      add(cells, "i", { textContent: Number.isFinite(x) ? signed(text.replace(/\b0\./, ".")) : "" });
    }
    caption.append(power ? "× 10" : " ");
    if (power) add(caption, "sup", { textContent: signed(String(power)) }, { lineHeight: 0 });
  } else {
    add(caption, "i", { textContent: written(shown.low, 2) }, tint(shown.low, scale));
    add(caption, "i", { textContent: written(shown.high, 2) }, tint(shown.high, scale));
    caption.firstChild.after("…");
    if (!button.closest(".map")) caption.append(`  (${shown.shape.join(", ")})`);
  }
  button.onclick = () => openNumbers(array(map.whole ?? map.shown));
  return { ...map, shown, plane };
}

// The maps of a picture share one size of cell, so that a window looks like its kernel.
function drawPicture(picture) {
  const buttons = [...picture.querySelectorAll(".heat")];
  const sizes = buttons.map((button) => array(JSON.parse(button.dataset.map).shown).extent);
  const across = sizes.reduce((sum, size) => sum + size[1], 0), room = 31 - 1.6 * buttons.length;
  const cell = Math.min(2.3, room / across, 9.8 / Math.max(...sizes.map((size) => size[0])));
  const least = (size) => buttons.length > 3 ? 0 : Math.min(2.3, 4.5 / Math.max(...size));
  const maps = buttons.map((button, k) => drawMap(button, Math.max(cell, least(sizes[k]))));
  const leader = maps.find(({ window: w }) => w && `${w.down},${w.across},${w.size}` === "1,0,0,1,1,1");
  if (!picture.dataset.start || !leader) return;

  const move = (i, j) => {
    picture.querySelectorAll(".window").forEach((frame) => frame.remove());
    for (const { window: w, plane, shown } of maps.filter((map) => map.window)) {
      const [top, left] = [w.down, w.across].map(([a, b]) => a * i + b * j);
      if (product(w.gaps) === 1 || product(w.size) > 400) {
        outline(plane, shown, "window", top, left, ...w.size.map((n, k) => (n - 1) * w.gaps[k] + 1));
        continue;
      }
      for (let k = 0; k < product(w.size); k++) {
        const u = Math.floor(k / w.size[1]), v = k % w.size[1];
        outline(plane, shown, "window", top + u * w.gaps[0], left + v * w.gaps[1], 1, 1);
      }
    }
  };
  const { rows, columns } = leader.shown, places = rows * columns;
  let timer;
  const rest = () => {
    timer = clearInterval(timer);
    move(...JSON.parse(picture.dataset.start));
  };
  leader.plane.onpointerleave = rest;
  leader.plane.onpointermove = ({ clientX, clientY }) => {
    const box = leader.plane.getBoundingClientRect();
    const along = (part, count) => Math.max(0, Math.min(count - 1, Math.floor(part * count)));
    move(along((clientY - box.top) / box.height, rows), along((clientX - box.left) / box.width, columns));
  };
  picture.play = () => {
    if (timer) return rest();
    let k = 0;
    const next = () => k < places ? move(Math.floor(k / columns), k++ % columns) : rest();
    timer = setInterval(next, Math.max(20, Math.min(600, 8000 / places)));
    next();
  };
  rest();
}

function drawMaps(slide) {
  if (!slide.querySelector(".heat:empty")) return;
  slide.querySelectorAll(".picture:has(.heat)").forEach(drawPicture);
  for (const button of slide.querySelectorAll(".heat:empty")) {
    const [rows, columns] = array(JSON.parse(button.dataset.map).shown).extent;
    drawMap(button, Math.min(0.8, 3.6 / rows, 10 / columns));
  }
}

// Every number: a menu for each axis picks a plane, and of a large plane a block.
function openNumbers({ shape, entries, rows, columns, scale }) {
  const dialog = byId("numbers"), heading = dialog.querySelector("b"), BLOCK = 50;
  const lengths = [...shape.slice(0, -2), rows, columns];
  heading.replaceChildren(`${shape.join(" × ")}  [`);
  const menus = lengths.map((length, axis) => {
    const step = axis < lengths.length - 2 ? 1 : BLOCK, menu = add(heading, "select");
    for (let i = 0; i < length; i += step) {
      menu.add(new Option(step > 1 ? `${i}:${Math.min(i + step, length)}` : i, i));
    }
    menu.hidden = axis < 2 - shape.length;
    return menu;
  });
  heading.append("]");
  heading.onchange = () => {
    const at = menus.map((menu) => Number(menu.value)), [top, left] = at.slice(-2);
    const start = at.reduce((sum, i, axis) => sum * lengths[axis] + i, 0);
    const [height, width] = [rows - top, columns - left].map((n) => Math.min(n, BLOCK));
    const table = document.createElement("table"), head = table.insertRow();
    for (let j = -1; j < width; j++) add(head, "th", { textContent: j < 0 ? "" : left + j });
    for (let i = 0; i < height; i++) {
      const row = table.insertRow();
      add(row, "th", { textContent: shape.length > 1 ? top + i : "" });
      for (const x of entries.subarray(start + i * columns).subarray(0, width)) {
        add(row, "td", { textContent: written(x, dialog.dataset.digits) }, tint(x, scale));
      }
    }
    dialog.lastElementChild.replaceChildren(table);
  };
  heading.onchange();
  dialog.showModal();
}

