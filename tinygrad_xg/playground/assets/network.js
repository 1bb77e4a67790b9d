// The inside of the model: a small network as a diagram, any other as pictures, and the editor.

/** A diagram has at most so many layers, and so many units in each. */
const DEEPEST = 8, WIDEST = 20;
/** How many pictures are shown of one layer. */
const PICTURES = { tiles: 64, maps: 20, matrix: 1 };

/** Units in columns, each a picture of what it computes, joined by their weights. */
class Diagram {
  static fits({ experiment: { chain, table }, machine }) {
    const layers = machine.functions.watch.results;
    return chain && table && layers.length <= DEEPEST && layers.every(({ shape }) => product(shape.slice(2)) <= WIDEST);
  }

  constructor(run, plot, editor) {
    Object.assign(this, { run, plot, editor });
    const { layers } = run.experiment, last = layers.length;
    this.widths = run.machine.functions.watch.results.map(({ shape }) => product(shape.slice(2)));
    this.svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    this.headings = this.widths.map((_, k) => element("h3", {}, layerName(k, last)));
    this.edges = layers.flatMap(({ weight, byInput }, k) => {
      const [before, after] = this.widths.slice(k), parameter = run.parameters[weight];
      return range(before * after).map((entry) => {
        const [major, minor] = [Math.floor(entry / (byInput ? after : before)), entry % (byInput ? after : before)];
        const [line, target] = ["line", "target"].map((name) => {
          const path = this.svg.appendChild(document.createElementNS(this.svg.namespaceURI, "path"));
          path.classList.add(name);
          return path;
        });
        target.onclick = () => editor.choose(parameter, entry);
        const [from, to] = byInput ? [major, minor] : [minor, major];
        return { k, from, to, parameter, entry, line, target, label: element("span", { className: "number" }) };
      });
    });
    this.isTiny = this.edges.length <= 16;
    const isRaw = this.widths[0] === plot.names.length;
    this.units = this.widths.flatMap((width, k) => range(width).map((unit) => {
      const bias = layers[k - 1]?.others.map((i) => run.parameters[i]).find((p) => p.value.size === width);
      const name = k === 0 && isRaw ? plot.names[unit] : "";
      const [canvas, value] = [element("canvas"), element("span", { className: "number" })];
      const button = element("button", {
        className: "unit", disabled: !bias || !run.experiment.editable,
        ariaLabel: name || `${layerName(k, last)}, ${unit + 1}`, onclick: () => editor.choose(bias, unit),
      }, canvas, value, element("small", {}, name));
      return { k, unit, bias, button, canvas, value };
    }));
    this.area = element(
      "div", { id: "diagram" }, this.svg, ...this.headings, ...this.units.map((x) => x.button),
      ...(this.isTiny ? this.edges.map((x) => x.label) : []),
    );
    this.area.style.setProperty("--units", Math.max(...this.widths));
    $("inside").replaceChildren(this.area);
  }

  layOut() {
    const { clientWidth: width, clientHeight: height } = this.area, count = this.widths.length;
    if (this.size === (this.size = `${width} ${height}`)) return;
    const top = 1.5 * em, room = height - top, names = this.units.map(({ button }) => button.lastChild);
    const left = Math.max(...names.map((name) => name.offsetWidth)) + 0.5 * em, across = width - left - 0.8 * em;
    const tiles = this.widths.map((n) => Math.min((0.84 * room) / n, (0.42 * across) / count, 5 * em));
    const x = (k) => left + tiles[0] / 2 + ((across - (tiles[0] + tiles.at(-1)) / 2) * k) / (count - 1);
    const y = (k, unit) => top + room / 2 + (unit - (this.widths[k] - 1) / 2) * Math.min(room / this.widths[k], 10 * em);
    const put = (node, px, py) => Object.assign(node.style, { left: `${px}px`, top: `${py}px` });
    this.area.classList.toggle("narrow", room / this.edges.length < 1.5 * em);
    this.headings.forEach((heading, k) => put(heading, x(k), 0.6 * em));
    for (const { k, unit, button } of this.units) {
      put(button, x(k), y(k, unit));
      button.style.width = button.style.height = `${tiles[k]}px`;
      const isRoomy = room / this.widths[k] > tiles[k] + 2 * em; // for its value to go beneath it
      button.className = `unit ${isRoomy ? "roomy" : tiles[k] < 2.6 * em ? "small" : ""}`;
    }
    for (const { k, from, to, line, target, label } of this.edges) {
      const [x0, y0, x1, y1] = [x(k) + tiles[k] / 2, y(k, from), x(k + 1) - tiles[k + 1] / 2, y(k + 1, to)];
      const middle = (x0 + x1) / 2, path = `M${x0} ${y0}C${middle} ${y0} ${middle} ${y1} ${x1} ${y1}`;
      for (const each of [line, target]) each.setAttribute("d", path);
      // A label lies on its curve, towards the end at which the curves are further apart.
      const t = this.widths[k] > this.widths[k + 1] ? 0.33 : 0.67;
      put(label, x0 + (x1 - x0) * (1.5 * t * (1 - t) + t ** 3), y0 + (y1 - y0) * t * t * (3 - 2 * t));
    }
  }

  draw({ layers, probed }) {
    this.layOut();
    const { plot, editor } = this;
    layers.forEach((layer, k) => {
      const canvases = this.units.filter((x) => x.k === k).map(({ canvas }) => canvas);
      plot.tiles(canvases, layer, k === 0 ? "input" : k === layers.length - 1 ? "output" : "hidden");
    });
    for (const { k, unit, bias, button, value } of this.units) {
      value.textContent = probed[k].values[unit].toFixed(2).replace("-", "−");
      button.classList.toggle("chosen", editor.isAt(bias, unit));
    }
    this.area.classList.toggle("pointing", plot.pointing);

    const gradients = $("show-gradients").checked;
    const numbers = this.edges.map(({ parameter: p, entry }) => (gradients ? (p.gradient?.[entry] ?? 0) : p.value.get(entry)));
    const reach = gradients ? largest(numbers) : Math.max(largest(numbers), 1);
    this.edges.forEach(({ parameter, entry, line, target, label }, i) => {
      const size = Math.round((40 * Math.abs(numbers[i])) / reach || 0) / 40; // Most lines then stay as they are.
      Object.assign(line.style, {
        stroke: `var(--class${+(numbers[i] > 0)})`, strokeOpacity: 0.22 + 0.7 * size,
        strokeWidth: 0.7 + size * em * (this.isTiny ? 0.45 : 0.22),
      });
      target.classList.toggle("chosen", editor.isAt(parameter, entry));
      if (this.isTiny) label.textContent = digits(numbers[i], gradients ? 3 : 2);
    });
  }
}

const layerName = (k, last) => (k === 0 ? say("input") : k === last ? say("output") : say("hidden", { number: k }));

/** Rows of pictures: each layer's kernels or weights, and what its units compute. */
class Gallery {
  constructor(run, output) {
    const { layers, table } = run.experiment, { results } = run.machine.functions.watch;
    this.area = element("div", { id: "gallery" });
    this.painters = [];
    let hidden = 0;
    layers.forEach(({ weight, byInput }, k) => {
      const shape = results[k].shape.slice(2), parameter = run.parameters[weight];
      if (k > 0 || product(shape) !== run.X.width) this.addUnits(output, k, ++hidden, shape, table);
      const isTelling = !table && (!hidden || parameter?.value.shape.length > 2);
      if (parameter && (isTelling || layers.length === 1)) this.addWeights(run, parameter, byInput);
    });
    $("inside").replaceChildren(this.area);
  }

  /** A heading and up to `count` canvases, which `paint(canvases, seen)` fills. */
  add(title, note, count, kind, paint) {
    const canvases = range(Math.min(count, PICTURES[kind])).map(() => element("canvas"));
    const notes = [note, count > canvases.length && say("some", { shown: canvases.length, count })].filter(Boolean);
    this.area.append(
      element("h3", {}, title, element("small", {}, notes.join(", "))),
      element("div", { className: kind }, ...canvases),
    );
    this.painters.push((seen) => paint(canvases, seen));
  }

  /** The parts of `read(seen)`, each of this size, as pictures on one scale. */
  addMaps(title, note, count, [columns, rows], read) {
    this.add(title, note, count, count === 1 ? "matrix" : "maps", (canvases, seen) => {
      const values = read(seen), reach = largest(values), size = columns * rows;
      canvases.forEach((canvas, k) => pixels(canvas, columns, rows, (i) => signed(Number(values[k * size + i]) / reach)));
    });
  }

  addWeights(run, { name, value }, byInput) {
    const { shape, size } = value, image = pictureSize(run.X.shape.slice(1)), inputs = shape[byInput ? 0 : 1];
    if (shape.length > 2) {
      const kernel = [shape.at(-1), shape.length > 3 ? shape.at(-2) : 1];
      this.addMaps(say("kernels", { name }), "", size / product(kernel), kernel, () => value.values());
    } else if (inputs === product(image) && image[1] > 1) { // Each unit has a weight for each pixel.
      const units = size / inputs, byUnit = (w) => w.map((_, i) => w[(i % inputs) * units + Math.floor(i / inputs)]);
      this.addMaps(say("weights of", { name }), "", units, image, () => (byInput ? byUnit(value.values()) : value.values()));
    } else {
      this.addMaps(say("weights of", { name }), "", 1, [shape[1], shape[0]], () => value.values());
    }
  }

  addUnits(output, k, number, shape, table) {
    const title = say("hidden", { number }), width = product(shape);
    if (table) {
      this.add(title, "", width, "tiles", (canvases, { layers }) => output.tiles(canvases, layers[k], "hidden"));
    } else if (shape.length < 2) {
      this.addMaps(title, say("by sample"), 1, [width, output.rows.length], ({ layers }) => layers[k].values);
    } else {
      const size = pictureSize(shape);
      this.addMaps(title, say("for sample"), width / product(size), size, ({ layers }) => (
        layers[k].values.subarray(output.chosen * width, (output.chosen + 1) * width)
      ));
    }
  }

  draw(seen) { for (const paint of this.painters) paint(seen); }
}

/** Any one entry of any parameter, with its gradient. */
class Editor {
  constructor(run, redraw) {
    Object.assign(this, { redraw, entries: [] });
    $("editor").hidden = !run.experiment.editable;
    if (run.experiment.editable) {
      this.entries = run.parameters.flatMap((parameter) => range(parameter.value.size).map((entry) => ({ parameter, entry })));
    }
    $("entry").replaceChildren(...this.entries.map(({ parameter: { name, value: { shape } }, entry }) => {
      const index = shape.map((n, axis) => Math.floor(entry / product(shape.slice(axis + 1))) % n);
      return new Option(shape.length ? `${name}[${index.join(", ")}]` : name);
    }));
    $("entry").onchange = redraw;
    for (const input of [$("weight"), $("weight-slider")]) {
      input.oninput = () => {
        const { parameter, entry } = this.chosen;
        if (Number.isFinite(Math.fround(input.valueAsNumber))) parameter.value.set(entry, input.valueAsNumber);
        redraw();
      };
    }
  }

  get chosen() { return this.entries[$("entry").selectedIndex]; }
  isAt(parameter, entry) { return entry === this.chosen?.entry && parameter === this.chosen.parameter; }

  choose(parameter, entry) {
    $("entry").selectedIndex = this.entries.findIndex((x) => x.parameter === parameter && x.entry === entry);
    this.redraw();
  }

  draw() {
    if (!this.chosen) return;
    const { parameter, entry } = this.chosen, value = parameter.value.get(entry), slider = $("weight-slider");
    if (document.activeElement !== $("weight")) $("weight").value = Number.isFinite(value) ? +value.toPrecision(4) : "";
    if (!slider.matches(":active")) {
      const reach = 5 * Math.ceil(Math.abs(value) / 4 || 1);
      Object.assign(slider, { min: -reach, max: reach, value });
    }
    $("slope").textContent = digits(parameter.gradient?.[entry]);
  }
}
