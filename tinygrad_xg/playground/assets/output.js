// What the model gives: a boundary or a curve over the data, or else its answers for some samples.

/** The pixels along each side of a unit's picture. */
const TILE = 24;

/** A table's rows as points. The model is drawn over two columns, with the rest at their means. */
class Plot {
  constructor(run, redraw) {
    Object.assign(this, { run, redraw, tool: null, pointing: false });
    const { task, features, side } = run.experiment, count = run.X.width;
    const given = [...run.rows, ...run.heldRows], column = (view, j) => given.map((row) => view.get(row * view.width + j));
    const columns = range(count).map((j) => column(run.X, j));
    this.isCurve = count === 1 && !task.classes;
    this.side = side;
    this.names = features ?? range(count, 1).map((j) => `x${count > 1 ? j : ""}`);
    this.means = columns.map((x) => x.reduce((a, b) => a + b) / x.length);
    this.spans = columns.map((x) => padded(extent(x)));
    this.targets = extent(column(run.y, 0));
    [this.across, this.up] = run.experiment.columns;
    this.probe = run.X.row(0);
    this.canvas = element("canvas", { id: "plot", role: "img" });
    this.image = element("canvas");
    this.title = this.canvas.ariaLabel = say(this.isCurve ? "curve" : task.classes ? "boundary" : "surface");
    $("picture").replaceChildren(this.canvas);
    this.listen();
    this.offerAxes();
    this.offerTools();
    this.layGrid();
  }

  listen() {
    const point = (event) => {
      const { left, right, top, bottom, at } = this.box;
      const [x, y] = at(clamp(event.offsetX, left, right), clamp(event.offsetY, top, bottom));
      Object.assign(this, { probe: this.rowAt(x, y), pointing: true });
      this.redraw();
      return y;
    };
    this.canvas.onpointermove = point;
    this.canvas.onpointerleave = () => {
      this.pointing = false;
      this.redraw();
    };
    this.canvas.onclick = (event) => {
      const y = point(event), { run, tool } = this;
      if (tool && run.added < run.experiment.adds) run.addPoint(this.probe, tool.target(y));
    };
  }

  offerAxes() {
    const choice = (axis, arrow) => {
      if (this.names.length <= 2) return element("span", {}, `${arrow} ${this.names[this[axis]]}`);
      const options = this.names.map((name, j) => new Option(name, j, false, j === this[axis]));
      const onchange = ({ target }) => {
        const other = axis === "up" ? "across" : "up";
        if (this[other] === +target.value) $(other).value = this[other] = this[axis];
        this[axis] = +target.value;
        this.layGrid();
        this.redraw();
      };
      return element("label", {}, arrow, element("select", { id: axis, ariaLabel: say(axis), onchange }, ...options));
    };
    $("output-note").replaceChildren(choice("across", "→"), this.up === undefined ? "" : choice("up", "↑"));
  }

  /** The legend, whose entries are also the kinds of point that a click can add. */
  offerTools() {
    const { run } = this, { task, adds } = run.experiment;
    const number = (y) => [run.experiment.y.dtype === "int64" ? Math.round(y) : y];
    const tools = task.classes
      ? range(task.classes).map((k) => ({ name: className(task, k), label: k, target: () => run.target(k) }))
      : this.isCurve ? [{ name: say("point"), label: 1, target: number }]
      : this.targets.map((y, k) => ({ name: `y = ${digits(y)}`, label: k, target: () => number(y) }));
    const canAdd = adds && (task.classes || run.y.width === 1);
    const buttons = tools.map((tool) => {
      const onclick = () => {
        this.tool = this.tool === tool ? null : tool;
        buttons.forEach((button, k) => (button.ariaPressed = tools[k] === this.tool));
        this.canvas.classList.toggle("adding", this.tool !== null);
      };
      const button = element("button", { className: `chip shape${tool.label % 2}`, ariaPressed: false, disabled: !canAdd, onclick }, tool.name);
      button.style.setProperty("--colour", `var(--class${tool.label % CLASS_COLOURS})`);
      return button;
    });
    const onclick = () => {
      run.removePoint();
      this.redraw();
    };
    this.undo = element("button", { id: "undo", onclick }, say("undo"));
    const held = run.heldRows.length ? element("span", { className: "chip hollow" }, say("held out")) : "";
    $("tools").replaceChildren(canAdd ? element("span", {}, say("add")) : "", ...buttons, held, canAdd ? this.undo : "");
  }

  rowAt(x, y) {
    const row = this.means.with(this.across, x);
    return this.up === undefined ? row : row.with(this.up, y);
  }

  /** Write the rows at which the model is drawn: a line of them, or a square from the top left. */
  layGrid() {
    const { run, side } = this;
    this.xs = this.spans[this.across];
    this.ys = this.isCurve ? padded(this.targets, 0.2) : (this.spans[this.up] ?? [-1, 1]);
    const between = ([low, high], share) => low + (high - low) * share;
    const columns = this.isCurve ? 4 * side : side;
    this.grid = range(this.isCurve ? columns : side * side, run.spareRow + 1);
    this.grid.forEach((row, i) => {
      const across = (i % columns) / (columns - 1), down = Math.floor(i / side) / (side - 1);
      run.X.setRow(row, this.rowAt(between(this.xs, across), between(this.ys, 1 - down)));
    });
    const at = (k) => Math.round((k * (side - 1)) / (TILE - 1));
    this.coarse = this.isCurve ? range(columns) : range(TILE * TILE).map((k) => at(Math.floor(k / TILE)) * side + at(k % TILE));
  }

  /** Each layer's values over the grid, and at the probe. */
  look() {
    this.run.X.setRow(this.run.spareRow, this.probe);
    return { layers: this.run.watch(this.grid), probed: this.run.watch([this.run.spareRow]) };
  }

  /** After a step on one sample, that sample is the one to look at. */
  follow(batch) { if (batch.length === 1) this.probe = this.run.X.row(batch[0]); }

  /** The shade of the output at a point of the grid: its class, paler where the model is unsure. */
  shade(outputs, i) {
    const { run, targets: [low, high] } = this, { task } = run.experiment;
    if (!task.classes) return signed((2 * outputs.values[i * outputs.width] - low - high) / (high - low || 1));
    const label = run.answer(outputs, i), lead = run.lead(outputs, i, label);
    const bounded = outputs.width > 1 ? task.probabilities : task.threshold;
    const strength = bounded ? lead * (outputs.width > 1 ? 1 : 2) : Math.tanh(lead / (task.no ? 1 : 2));
    return { colour: classColour(label), strength };
  }

  /** Draw each unit of a layer on a small canvas. An input's colours span its own range. */
  tiles(canvases, layer, role) {
    const { values, width } = layer;
    const units = canvases.map((_, unit) => this.coarse.map((i) => Number(values[i * width + unit])));
    const spans = units.map(extent), [low, high] = extent(spans.flat());
    const centre = low > 0 && high <= 1 ? 0.5 : 0; // as for a sigmoid
    units.forEach((own, unit) => {
      const [a, b] = spans[unit], middle = role === "input" ? (a + b) / 2 : centre;
      // A quiet unit is brightened, but only so far, so that it still looks quiet.
      const least = role === "input" ? 0 : Math.max(high - centre, centre - low) / 10;
      const reach = Math.max(b - middle, middle - a, least) || 1, level = (k) => (own[k] - middle) / reach;
      if (this.isCurve) {
        const { pen, width: w, height: h } = surface(canvases[unit]);
        const points = own.map((_, k) => [(w * k) / (own.length - 1), h * (0.5 - 0.42 * level(k))]);
        polyline(pen, points, css(colours.class1), Math.max(1.5, w / 24));
      } else if (role === "output" && width === 1) {
        pixels(canvases[unit], TILE, TILE, (k) => this.shade(layer, this.coarse[k]));
      } else {
        pixels(canvases[unit], TILE, TILE, (k) => signed(level(k)));
      }
    });
  }

  draw({ layers }) {
    const outputs = layers.at(-1), area = surface(this.canvas), { pen } = area, { run, side } = this;
    const box = (this.box = axes(area, this.xs, this.ys));
    const [width, height] = [box.right - box.left, box.bottom - box.top];
    pen.save();
    pen.beginPath();
    pen.roundRect(box.left, box.top, width, height, 0.4 * em);
    pen.clip();
    if (this.isCurve) {
      const last = this.grid.length - 1;
      const points = this.grid.map((_, i) => [box.left + (width * i) / last, box.y(outputs.values[i * outputs.width])]);
      this.drawPoints(pen, box);
      polyline(pen, points, css(colours.class0), 0.22 * em);
    } else {
      pixels(this.image, side, side, (i) => {
        const { colour, strength } = this.shade(outputs, i);
        return { colour, strength: 0.05 + 0.3 * Math.min(strength, 1) };
      });
      pen.drawImage(this.image, 0.5, 0.5, side - 1, side - 1, box.left, box.top, width, height);
      const { classes } = run.experiment.task;
      pen.beginPath();
      for (const label of range(classes === 2 ? 1 : classes)) {
        const leads = this.grid.map((_, i) => run.lead(outputs, i, label));
        contour(pen, leads, side, (x, y) => [box.left + x * width, box.top + y * height]);
      }
      Object.assign(pen, { strokeStyle: css(colours.ink), lineWidth: 0.12 * em }).stroke();
      this.drawPoints(pen, box);
    }
    this.drawProbe(pen, box);
    pen.restore();
    if (this.names.length > 2) {
      const note = [say("slice"), box.left + em / 2, box.top + 0.8 * em];
      Object.assign(pen, { fillStyle: css(colours.ink), strokeStyle: css(colours.card), lineWidth: em / 4, textAlign: "left" });
      pen.strokeText(...note);
      pen.fillText(...note);
    }
    this.undo.disabled = !run.added;
  }

  drawPoints(pen, box) {
    const { run, targets: [low, high] } = this, { X, y } = run, { classes } = run.experiment.task;
    const radius = em * clamp(1.5 / (run.rows.length + run.heldRows.length) ** 0.3, 0.12, 0.55);
    for (const rows of [run.rows, run.heldRows]) {
      for (const row of rows) {
        const target = y.get(row * y.width), label = classes ? run.label(row) : 1;
        const up = this.isCurve ? target : this.up === undefined ? 0 : X.get(row * X.width + this.up);
        const [px, py] = [box.x(X.get(row * X.width + this.across)), box.y(up)];
        const { colour, strength } = classes || this.isCurve
          ? { colour: classColour(label), strength: 1 } : signed((2 * target - low - high) / (high - low || 1));
        // Shapes tell the classes apart as well as colours do, and held-out points are hollow.
        pen.beginPath();
        if (label % 2) pen.arc(px, py, radius, 0, 2 * Math.PI);
        else pen.roundRect(px - 0.9 * radius, py - 0.9 * radius, 1.8 * radius, 1.8 * radius, radius / 4);
        const solid = css(colour.map((c, k) => colours.card[k] + (c - colours.card[k]) * strength));
        const rim = css(classes || this.isCurve ? colours.card : colours.faint);
        [pen.fillStyle, pen.strokeStyle] = rows === run.rows ? [solid, rim] : [css(colours.card), solid];
        pen.lineWidth = radius * (rows === run.rows ? 0.25 : 0.45);
        pen.fill();
        pen.stroke();
      }
    }
  }

  drawProbe(pen, box) {
    const x = box.x(this.probe[this.across]), ink = css(colours.ink, 0.7);
    if (this.isCurve) return polyline(pen, [[x, box.top], [x, box.bottom]], ink, 1, [4, 4]);
    const y = box.y(this.probe[this.up] ?? 0), [near, far] = [0.65 * em, em];
    for (const [dx, dy] of [[1, 0], [0, 1], [-1, 0], [0, -1]]) {
      polyline(pen, [near, far].map((r) => [x + dx * r, y + dy * r]), ink, 0.12 * em);
    }
  }
}

function padded([low, high], share = 0.1) {
  const margin = share * (high - low) || 1;
  return [low - margin, high + margin];
}

/** Trace where a square of values crosses 0, by marching squares. `place` maps from 0..1. */
function contour(pen, values, side, place) {
  const corners = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]];
  for (let i = 0; i < side * (side - 1); i++) {
    const x = i % side, y = (i - x) / side;
    const above = (values[i] > 0) + (values[i + 1] > 0) + (values[i + side] > 0) + (values[i + side + 1] > 0);
    if (x === side - 1 || above % 4 === 0) continue;
    for (let edge = 0, crossings = 0; edge < 4; edge++) {
      const [[x0, y0], [x1, y1]] = corners.slice(edge), a = values[i + y0 * side + x0], b = values[i + y1 * side + x1];
      if (a > 0 === b > 0) continue;
      const t = a / (a - b), point = place((x + x0 + t * (x1 - x0)) / (side - 1), (y + y0 + t * (y1 - y0)) / (side - 1));
      pen[crossings++ % 2 ? "lineTo" : "moveTo"](...point);
    }
  }
}

/** Images and sequences: some samples, each with the model's answer. */
class Predictions {
  constructor(run, redraw) {
    Object.assign(this, { run, chosen: 0 });
    this.rows = (run.heldRows.length ? run.heldRows : run.rows).slice(0, 24);
    this.title = say(run.heldRows.length ? "held predictions" : "predictions");
    this.samples = this.rows.map((row) => run.X.row(row));
    this.span = extent(this.samples.flat());
    this.cards = this.rows.map((_, i) => {
      const onclick = () => {
        this.chosen = i;
        redraw();
      };
      return element("button", { onclick }, element("canvas"), element("b"), element("small"));
    });
    $("picture").replaceChildren(element("div", { id: "samples" }, ...this.cards));
    $("output-note").replaceChildren();
    $("tools").replaceChildren();
  }

  look() { return { layers: this.run.watch(this.rows) }; }
  follow() {}

  picture(canvas, values, shape, [low, high]) {
    const [columns, rows] = pictureSize(shape), level = (i) => (Number(values[i]) - low) / (high - low || 1);
    const inColour = shape.length === 3 && shape[0] === 3;
    pixels(canvas, columns, rows, (i) => (
      inColour ? { colour: range(3).map((c) => 255 * level(c * columns * rows + i)), strength: 1 }
        : { colour: colours.ink, strength: level(i) }
    ));
  }

  draw({ layers }) {
    const { run } = this, { task } = run.experiment, outputs = layers.at(-1), { values, width } = outputs;
    this.cards.forEach((card, i) => {
      const [canvas, answer, truth] = card.children, row = this.rows[i];
      this.picture(canvas, this.samples[i], run.X.shape.slice(1), this.span);
      card.ariaPressed = i === this.chosen;
      if (task.classes) {
        const [given, label] = [run.answer(outputs, i), run.label(row)], name = (k) => task.names?.[k] ?? k;
        card.className = given === label ? "right" : "wrong";
        answer.textContent = name(given);
        truth.textContent = given === label ? "✓" : say("truth", { name: name(label) });
      } else if (width === 1) {
        answer.textContent = digits(values[i]);
        truth.textContent = say("truth", { name: digits(run.y.row(row)[0]) });
      } else { // as from an autoencoder
        const own = values.subarray(i * width, (i + 1) * width);
        this.picture(answer.firstChild ?? answer.appendChild(element("canvas")), own, outputs.shape, extent(own));
      }
    });
  }
}
