// One run of training: which rows each step gets, as in `fit`, and the losses so far.

/** The most epochs that the record keeps. Then every other one is dropped. */
const RECORD = 4096;
/** Up to this many rows times parameters, each picture is of the whole training set. */
const SMALL = 3e6;

class Run {
  constructor(experiment, machine) {
    Object.assign(this, { experiment, machine });
    [this.X, this.y] = [machine.view(experiment.X), machine.view(experiment.y)];
    this.parameters = experiment.parameters.map(({ name, value, grad }) => (
      { name, value: machine.view(value), grad: machine.view(grad) }
    ));
    const count = this.parameters.reduce((sum, p) => sum + p.value.size, 0);
    this.isSmall = count * experiment.trained <= SMALL;
    this.share = machine.view(experiment.share);
    this.rows = range(experiment.trained);
    this.heldRows = range(experiment.held, experiment.trained);
    /** After the data come the added points, and then rows for drawing. */
    this.spareRow = experiment.trained + experiment.held + experiment.adds;
    this.batchSize = this.sizeOf(experiment.batchSizes[0]);

    this.settings = {};
    for (const [name, places] of Object.entries(experiment.settings)) {
      const views = places.filter(Boolean).map((place) => machine.view(place));
      // Several groups' rates stay in proportion.
      const first = views.reduce((most, view) => Math.max(most, view.get()), 0);
      const ratios = views.map((view) => (first ? view.get() / first : 1));
      this.settings[name] = { views, ratios, first, value: first };
    }
    this.start = machine.snapshot();
    this.reset();
  }

  /** Accumulated BP takes all the rows, however many are added. */
  sizeOf(size) { return size === this.experiment.trained ? Infinity : size; }
  get added() { return this.rows.length - this.experiment.trained; }

  set(name, value) {
    const setting = Object.assign(this.settings[name], { value });
    setting.views.forEach((view, i) => view.set(0, value * setting.ratios[i]));
  }

  reset() {
    this.machine.restore(this.start);
    for (const [name, { value }] of Object.entries(this.settings)) this.set(name, value);
    Object.assign(this, { epochs: 0, updates: 0, history: [], stride: 1, diverged: false });
    this.order = this.latest = null;
  }

  reseed() {
    this.machine.restore(this.start);
    this.machine.call("reseed");
    this.start = this.machine.snapshot();
    this.reset();
  }

  setBatchSize(size) {
    this.batchSize = this.sizeOf(size);
    this.order = null; // The epoch starts again.
  }

  addPoint(x, y) {
    const row = this.experiment.held + this.rows.length;
    this.X.setRow(row, x);
    this.y.setRow(row, y);
    this.rows.push(row);
    this.order = null;
  }

  removePoint() {
    this.rows.pop();
    this.order = null;
  }

  /** The rows by their random keys, whose low bits make way for their positions. */
  shuffled() {
    const n = this.rows.length, low = 2 ** (32 - Math.clz32(n)) - 1;
    const keys = this.machine.call("shuffle")[0].raw.subarray(0, n);
    const halves = new Uint32Array(keys.buffer, keys.byteOffset, 2 * n);
    for (let i = 0; i < n; i++) halves[2 * i] = (halves[2 * i] & ~low) | i;
    keys.sort();
    return this.rows.map((_, i) => this.rows[halves[2 * i] & low]);
  }

  /** Update on batches of this size. Gives the sum of the rows' losses. */
  update(rows, size) {
    const { machine, experiment: { summed } } = this;
    const sum = ([losses], count) => losses.raw.subarray(0, count).reduce((a, b) => a + b, 0);
    let total;
    if (`step${size}` in machine.functions) {
      total = sum(machine.call(`step${size}`, rows), rows.length / size);
    } else {
      this.share.set(0, summed ? 1 : 1 / size);
      total = sum(machine.call("accumulate", rows.slice(1)), size - 1);
      total += sum(machine.call("conclude", rows.slice(0, 1)), 1);
    }
    return summed ? total : total * size;
  }

  /** Make up to so many updates, within one epoch. */
  advance(most) {
    const n = this.rows.length, usual = Math.min(this.batchSize, n);
    const joins = !this.experiment.loneRows && n % usual === 1; // A lone last row joins a batch.
    if (!this.order) {
      const shuffles = this.experiment.shuffle && n > usual + joins;
      Object.assign(this, { order: shuffles ? this.shuffled() : this.rows, done: 0, total: 0 });
    }
    const left = n - this.done, whole = Math.floor(left / usual) - joins;
    const [size, steps] = whole > 0 ? [usual, Math.min(whole, most)] : [left, 1];
    const rows = this.order.slice(this.done, (this.done += size * steps));
    this.total += this.update(rows, size);
    this.updates += steps;
    this.batch = rows.slice(-size);
    this.diverged = !Number.isFinite(this.total);
    if (this.done === n && !this.diverged) this.endEpoch();
  }

  endEpoch() {
    this.order = null;
    this.latest = { epoch: ++this.epochs, loss: this.total / this.rows.length, held: this.heldLoss() };
    if (this.epochs % this.stride === 0) this.history.push(this.latest);
    if (this.history.length === RECORD) {
      this.stride *= 2;
      this.history = this.history.filter(({ epoch }) => epoch % this.stride === 0);
    }
  }

  heldLoss() {
    if (!this.heldRows.length) return null;
    const loss = this.machine.call("validate", this.heldRows)[0].get();
    return this.experiment.summed ? loss / this.heldRows.length : loss;
  }

  /** Take a step and undo it, for the gradients at the present weights. Gives the loss. */
  rehearse() {
    const rows = this.isSmall ? this.rows : this.rows.slice(0, this.experiment.batchSizes[0]);
    const before = this.machine.snapshot(), loss = this.update(rows, rows.length) / rows.length;
    for (const p of this.parameters) p.gradient = p.grad?.values();
    this.machine.restore(before);
    return this.isSmall ? loss : (this.latest?.loss ?? loss);
  }

  /** For these rows, each layer's input and then the output: `{values, width, shape}`. */
  watch(rows, onlyOutput = false) {
    const { size, steps, results } = this.machine.functions.watch;
    const wanted = onlyOutput ? results.slice(-1) : results;
    const found = wanted.map((view) => {
      const shape = view.shape.slice(2), width = product(shape);
      return { shape, width, values: new view.raw.constructor(rows.length * width) };
    });
    for (let i = 0; i < rows.length; i += size * steps) {
      const part = rows.slice(i, i + size * steps), count = part.length;
      while (part.length % size) part.push(part[0]);
      this.machine.call("watch", part);
      found.forEach(({ values, width }, k) => values.set(wanted[k].raw.subarray(0, count * width), i * width));
    }
    return found;
  }

  /** The class of a row of y. */
  label(row) {
    const { coding } = this.experiment.task, y = this.y.row(row);
    return coding === "one-hot" ? y.indexOf(Math.max(...y)) : coding === "index" ? y[0] : +(y[0] > 0.5);
  }

  /** The row of y for a class. */
  target(label) {
    const { coding, classes, no } = this.experiment.task;
    return coding === "one-hot" ? range(classes).map((k) => +(k === label)) : [coding === "index" ? label : label || no];
  }

  /** How far a class is ahead of the best other one, in row i of the outputs. */
  lead({ values, width }, i, label) {
    if (width === 1) return (values[i] - this.experiment.task.threshold) * (label ? 1 : -1);
    let other = -Infinity;
    for (let k = 0; k < width; k++) if (k !== label) other = Math.max(other, values[i * width + k]);
    return values[i * width + label] - other;
  }

  answer({ values, width }, i) {
    if (width === 1) return +(values[i] > this.experiment.task.threshold);
    let best = 0;
    for (let k = 1; k < width; k++) if (values[i * width + k] > values[i * width + best]) best = k;
    return best;
  }

  accuracy(rows) {
    const [outputs] = this.watch(rows, true);
    return rows.filter((row, i) => this.answer(outputs, i) === this.label(row)).length / rows.length;
  }
}
