// The buttons and sliders, and the loop that trains a little and then draws.

/** The page's state. In the console, `playground.run.history` has the losses. */
const page = (globalThis.playground = { run: null, playing: false });
/** Each experiment's run, so that one goes on where it was left. */
const runs = new Map();
/** Milliseconds of training between two pictures, unless a picture takes longer than that. */
const FRAME = 12;

/** 1, 2, 3, 5, 10, 20 and so on, between two powers of ten. */
const scale = (low, high) => [...range(high - low, low).flatMap((k) => [1, 2, 3, 5].map((m) => +`${m}e${k}`)), 10 ** high];
const SCALES = { rate: scale(-5, 1), l2: [0, ...scale(-6, 0)], l1: [0, ...scale(-6, 0)] };

function redraw() { page.frame ??= requestAnimationFrame(frame); }

function restyle() {
  readStyle();
  redraw();
}

function frame(now) {
  if (page.playing) train(Math.min(now - (page.then ?? now), 100));
  Object.assign(page, { frame: null, then: now });
  const started = performance.now();
  draw();
  page.drawing = performance.now() - started;
  if (page.playing) redraw();
}

/** The first epochs go slowly enough to watch, and later ones faster. */
function train(milliseconds) {
  const { run } = page, perSecond = clamp(run.epochs / 2, 60, 1500);
  const goal = run.epochs + Math.max(Math.round((perSecond * milliseconds) / 1000), 1);
  const deadline = performance.now() + Math.max(FRAME, page.drawing);
  while (run.epochs < goal && !run.diverged && performance.now() < deadline) run.advance(run.isSmall ? Infinity : 1);
  if (run.diverged) play(false);
}

function draw() {
  const { run, output, inside, editor, sizes } = page, loss = run.rehearse(), seen = output.look();
  for (const panel of [output, inside, editor, sizes]) panel.draw(seen);
  drawLosses(run);
  $("epoch").textContent = run.epochs.toLocaleString("en");
  $("updates").textContent = say("updates", { count: run.updates.toLocaleString("en") });
  $("notice").textContent = run.diverged ? say("diverged") : "";
  $("play").disabled = $("step").disabled = run.diverged;
  if (run.isSmall || !page.playing || page.scored !== run.epochs) {
    page.scored = run.epochs;
    showScore("training", loss, run.rows);
    showScore("held", run.heldLoss(), run.heldRows);
  }
}

function showScore(id, loss, rows) {
  const { run } = page, [number, share] = $(id).querySelectorAll("output");
  $(id).hidden = !rows.length;
  number.textContent = digits(loss);
  const isScored = rows.length && run.experiment.task.classes && Number.isFinite(loss);
  share.textContent = isScored ? say("right", { share: `${Math.floor(100 * run.accuracy(rows) + 1e-9)}%` }) : "";
}

function play(playing) {
  page.playing = playing;
  $("play").classList.toggle("playing", playing);
  $("play").ariaLabel = $("play").title = say(playing ? "pause" : "play");
  redraw();
}

/** Offer a choice: a row of buttons for a few names, and a menu for more. */
function offer(id, names, chosen, choose) {
  const radio = (name, i) => element(
    "label", {}, element("input", { type: "radio", name: id, checked: i === chosen, onchange: () => choose(i) }),
    element("span", { title: name }, name),
  );
  const menu = () => element(
    "select", { ariaLabel: $(id).ariaLabel, onchange: ({ target }) => choose(target.selectedIndex) },
    ...names.map((name, i) => new Option(name, i, false, i === chosen)),
  );
  const hadFocus = $(id).contains(document.activeElement);
  $(id).replaceChildren(...(names.length > 4 || names.join("").length > 40 ? [menu()] : names.map(radio)));
  $(id).parentNode.hidden = names.length < 2;
  if (hadFocus) $(id).querySelector("select, :checked").focus();
}

function offerSettings(run) {
  for (const [name, usual] of Object.entries(SCALES)) {
    const { first, value } = run.settings[name], slider = $(name);
    const values = [...new Set([...usual, first])].sort((a, b) => a - b);
    const show = (x) => (slider.ariaValueText = $(`${name}-value`).textContent = tickText(+x.toPrecision(3)));
    Object.assign(slider, { max: values.length - 1, value: values.indexOf(value) });
    slider.oninput = () => {
      run.set(name, values[slider.value]);
      show(values[slider.value]);
      redraw();
    };
    show(value);
  }
  const { batchSizes, trained, optimizer } = run.experiment, sizes = batchSizes.toSorted((a, b) => a - b);
  const names = sizes.map((size) => say(size === trained ? "accumulated" : size === 1 ? "standard" : "batches", { size }));
  $("algorithm").textContent = $("batch").ariaLabel = say("algorithm", { optimizer });
  offer("batch", names, sizes.findIndex((size) => run.sizeOf(size) === run.batchSize), (i) => run.setBatchSize(sizes[i]));
}

async function show(experiment) {
  const dataName = ({ data }) => data ?? say("data");
  const sets = [...new Set(experiments.map(dataName))], on = (name) => experiments.filter((x) => dataName(x) === name);
  const models = on(dataName(experiment));
  offer("data", sets, sets.indexOf(dataName(experiment)), (i) => (
    show(on(sets[i]).find(({ model }) => model === experiment.model) ?? on(sets[i])[0])
  ));
  offer("model", models.map(({ model }) => model), models.indexOf(experiment), (i) => show(models[i]));

  page.wanted = experiment;
  if (!runs.has(experiment)) runs.set(experiment, Machine.load(experiment.module).then((x) => new Run(experiment, x)));
  const run = await runs.get(experiment);
  if (page.wanted !== experiment) return; // Another was chosen meanwhile.
  const output = new (experiment.table ? Plot : Predictions)(run, redraw), editor = new Editor(run, redraw);
  const isDiagram = Diagram.fits(run), inside = new (isDiagram ? Diagram : Gallery)(run, output, editor);
  Object.assign(page, { run, output, editor, inside, sizes: new GradientSizes(run, isDiagram), scored: null });
  $("output-title").textContent = output.title;
  $("lines").hidden = !isDiagram;
  $("hint").hidden = !isDiagram || !experiment.editable;
  offerSettings(run);
  play(false);
}

function listen() {
  const dark = matchMedia("(prefers-color-scheme: dark)"), root = document.documentElement;
  const actions = {
    play: () => play(!page.playing),
    step() {
      play(false);
      page.run.advance(1);
      page.output.follow(page.run.batch);
    },
    reset() {
      play(false);
      page.run.reset();
    },
    reseed: () => page.run.reseed(),
    lines() {},
    theme() {
      const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : dark.matches;
      root.style.colorScheme = isDark ? "light" : "dark";
      restyle();
    },
  };
  for (const [id, act] of Object.entries(actions)) {
    $(id).onclick = () => {
      act();
      redraw();
    };
  }
  dark.onchange = restyle;
  onclick = ({ target, detail }) => { // Or Space would press the last button that the mouse did.
    if (detail) target.closest("button, [type=radio]")?.blur();
  };
  onkeydown = (event) => { // A control that has the focus keeps its own keys.
    const id = { " ": "play", ArrowRight: "step" }[event.key];
    if (!id || event.target.matches(id === "play" ? "button, select" : "input, select")) return;
    event.preventDefault();
    $(id).click();
  };
  new ResizeObserver(restyle).observe(document.body);
}

try {
  readStyle();
  await show(experiments[0]);
  listen();
} catch (error) {
  $("notice").textContent = say("unsupported", { error });
  throw error;
}
