// The losses, epoch by epoch, and the size of each layer's gradient.

function drawLosses(run) {
  const area = surface($("losses")), points = [...run.history, ...(run.latest ? [run.latest] : [])];
  const [, highest] = extent(points.flatMap(({ loss, held }) => [loss, held]).filter(Number.isFinite));
  const [lowest] = extent([0, ...points.map(({ loss }) => loss)]);
  const box = axes(area, [0, Math.max(run.epochs, 10)], [lowest, highest > lowest ? highest + 0.05 * (highest - lowest) : 1], true);
  const line = (key) => points.map((point) => [box.x(point.epoch), box.y(point[key])]);
  if (run.heldRows.length) polyline(area.pen, line("held"), css(colours.class3), 0.14 * em);
  polyline(area.pen, line("loss"), css(colours.ink), 0.14 * em);
}

/** The bars run from the first of these powers of ten to the second. */
const POWERS = [-7, 1];

class GradientSizes {
  constructor(run, isDiagram) {
    const trained = run.parameters.filter(({ grad }) => grad), weights = trained.filter(({ value }) => value.shape.length > 1);
    const { layers } = run.experiment;
    this.bars = (weights.length ? weights : trained).map((parameter) => {
      const k = layers.findIndex(({ weight }) => run.parameters[weight] === parameter);
      const name = isDiagram && k >= 0 ? layerName(k + 1, layers.length) : parameter.name;
      return { parameter, name: element("span", { title: parameter.name }, name), bar: element("i"), number: element("output") };
    });
    $("sizes").replaceChildren(...this.bars.flatMap(({ name, bar, number }) => [name, element("div", {}, bar), number]));
  }

  draw() {
    for (const { parameter: { gradient }, bar, number } of this.bars) {
      const size = Math.sqrt(gradient.reduce((sum, x) => sum + x * x, 0) / gradient.length);
      bar.style.width = `${100 * clamp((Math.log10(size) - POWERS[0]) / (POWERS[1] - POWERS[0]) || 0, 0, 1)}%`;
      number.textContent = digits(size);
    }
  }
}
