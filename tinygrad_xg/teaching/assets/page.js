// A slide's cue says what happens in the drawing, and how many slides of ops lie inside it.
const cues = JSON.parse(byId("cues").textContent);
const articles = [...document.querySelectorAll(".xg-slide")];
for (const cue of cues) cue.slides = articles.splice(0, 1 + cue.inside);
const stage = byId("stage"), svg = stage.querySelector("svg"), panel = byId("panel");
const firstBackward = cues.findIndex((cue) => cue.slides[0].classList.contains("backward"));
const finalText = new Map([...svg.querySelectorAll(".grad")].map((t) => [t, t.textContent]));
const phase = (index) => index < firstBackward ? "forward" : "backward";
// The slide, the op inside it (0 if it is closed), and which of its parts is in sight.
let current = 0, op = 0, part = 0, parts = [], whole = false;

// The arrowhead for a gradient, which travels against its edge.
const TIP = `<marker id="tip" viewBox="0 0 10 10" refX="8" refY="5" markerWidth="13"
  markerHeight="13" markerUnits="userSpaceOnUse" orient="auto-start-reverse">
  <path d="M0 0L10 5L0 10z" style="fill: var(--grad)"/></marker>`;
svg.insertAdjacentHTML("afterbegin", TIP);

// The drawing at any slide is the sum of the cues up to it, so stepping back needs no undoing.
function paint(index) {
  for (const shape of svg.querySelectorAll(".node, .edge")) {
    shape.classList.remove("lit", "known", "reached", "partial", "muted");
  }
  const reached = {};
  for (const cue of cues.slice(0, index + 1)) {
    for (const id of cue.known) byId(id).classList.add("known");
    Object.assign(reached, cue.reached);
  }
  for (const [id, lines] of Object.entries(reached)) {
    byId(id).classList.add("reached");
    byId(id).classList.toggle("partial", lines.length > 0);
    byId(id).querySelectorAll(".grad").forEach((text, i) => {
      text.textContent = lines[i] ?? finalText.get(text);
    });
  }
  for (const kind of ["lit", "muted"]) cues[index][kind].forEach((id) => byId(id)?.classList.add(kind));
}

// Show all of the drawing if it stays legible. If not, follow the part that is lit.
function frame(behavior) {
  const { width, height } = svg.viewBox.baseVal;
  const usual = Math.max(1, parseFloat(getComputedStyle(document.body).fontSize) / 18);
  const label = Number(svg.querySelector(".value")?.getAttribute("font-size") ?? 14);
  const least = usual * (innerWidth > 560 ? 12.5 : 10) / label;
  // The drawing takes the width that it needs from the slide, if that shows all of it.
  const needed = 100 * (width * least + 20) / innerWidth, tall = height * least > stage.clientHeight;
  const most = tall || panel.querySelector(".picture") ? 50 : 62;
  document.body.style.setProperty("--drawing", `${needed > most ? 46 : Math.max(needed, label > 14 ? 52 : 42)}%`);
  const room = stage.getBoundingClientRect();
  const fit = Math.min((room.width - 2) / width, (room.height - 2) / height), fits = fit >= least;
  const across = Math.max((room.width - 16) / width, least);
  const scale = whole || fits ? Math.min(fit, 1.6 * usual) : Math.min(across, usual);
  svg.style.width = `${width * scale}px`;
  svg.style.height = `${height * scale}px`;
  byId("whole").hidden = fits;
  stage.classList.toggle("cropped", !whole && !fits);

  const boxes = cues[current].lit.map((id) => byId(id)?.getBoundingClientRect()).filter(Boolean);
  const span = (from, to) => [
    Math.min(...boxes.map((box) => box[from])), Math.max(...boxes.map((box) => box[to])),
  ];
  const centre = (from, to, size) => {
    const [start, end] = span(from, to);
    const middle = end - start <= size ? (start + end) / 2 : (boxes[0][from] + boxes[0][to]) / 2;
    return middle - room[from] - size / 2;
  };
  if (boxes.length) {
    const left = centre("left", "right", room.width), top = centre("top", "bottom", room.height);
    stage.scrollBy({ left, top, behavior });
  }
}

function shrink(element, sizes, tooLarge) {
  for (const size of sizes) {
    element.style.fontSize = `${size}em`;
    if (!tooLarge()) return true;
  }
}

// Nobody can scroll a projector from the back row. So a long slide shrinks a little, and if that
// is not enough, it is shown in parts. Returns the blocks of each part.
function divide(slide) {
  const blocks = [...slide.querySelectorAll(".picture, .line, tr:has(td), pre")];
  const tall = () => panel.scrollHeight > panel.clientHeight;
  const fitRows = () => {
    for (const row of slide.querySelectorAll("dd")) {
      shrink(row, [1.12, 1, 0.9, 0.8, 0.7, 0.6], () => row.scrollWidth > row.clientWidth + 1);
    }
    for (const row of slide.querySelectorAll(".picture")) {
      const wraps = () => [...row.children].some((x, i, all) =>
        i && x.getBoundingClientRect().left < all[i - 1].getBoundingClientRect().left);
      if (!shrink(row, [1, 0.92, 0.84, 0.76], wraps)) row.style.fontSize = "0.9em";
    }
  };
  slide.querySelectorAll(".later").forEach((block) => block.classList.remove("later"));
  slide.firstChild.dataset.part = "";
  const legible = (size) => size * parseFloat(getComputedStyle(panel).fontSize) >= 13.5;
  if (shrink(slide, [1.1, 1, 0.93, 0.86, 0.8].filter(legible), () => fitRows() || tall())) return [blocks];

  shrink(slide, [legible(0.86) ? 0.86 : 0.93], fitRows);
  slide.firstChild.dataset.part = " 0/0";
  blocks.forEach((block) => block.classList.add("later"));
  const found = [[]];
  for (const block of blocks) {
    block.classList.remove("later");
    if (tall() && found.at(-1).length) {
      // A picture stays beside the lines that follow, if there is room for both.
      const pictures = blocks.filter((x) => x.dataset.start && !x.classList.contains("later"));
      found.at(-1).forEach((earlier) => earlier.classList.toggle("later", !pictures.includes(earlier)));
      if (tall()) pictures.pop()?.classList.add("later");
      found.push(pictures);
    }
    found.at(-1).push(block);
  }
  return found;
}

function show(index, inside = 0, wanted = 0, behavior = "smooth") {
  cues[current].slides[op].classList.remove("current");
  current = Math.max(0, Math.min(index, cues.length - 1));
  op = Math.min(inside, cues[current].inside);
  const slide = cues[current].slides[op], number = `${current + 1}${op ? `.${op}` : ""}`;
  slide.classList.add("current");
  document.body.className = phase(current);
  byId("open").hidden = !cues[current].inside;
  byId("open").textContent = byId("open").dataset[op ? "close" : "open"];
  byId("progress").value = current + 1;
  byId("count").textContent = `${number} / ${cues.length}`;
  // Browsers complain of a page that changes its address many times a second.
  clearTimeout(show.timer);
  if (location.protocol !== "about:") {
    show.timer = setTimeout(() => history.replaceState(null, "", `#${number}`), 100);
  }
  paint(current);
  frame(matchMedia("(prefers-reduced-motion)").matches ? "instant" : behavior);
  drawMaps(slide);
  byId("play").hidden = !slide.querySelector(".picture")?.play;
  parts = divide(slide);
  part = Math.min(wanted, parts.length - 1);
  for (const block of parts.flat()) block.classList.toggle("later", !parts[part].includes(block));
  for (const table of slide.querySelectorAll("table")) {
    table.rows[0].classList.toggle("later", !parts[part].some((block) => table.contains(block)));
  }
  byId("play").disabled = !slide.querySelector(".picture:not(.later)");
  slide.firstChild.dataset.part = parts.length > 1 ? ` ${part + 1}/${parts.length}` : "";
  panel.scrollTop = 0;
  byId("back").disabled = current + part === 0;
  byId("next").disabled = current === cues.length - 1 && part === parts.length - 1;
}

// One step on or back: through a slide's parts, an open layer's ops, and the slides.
function step(by) {
  const end = by > 0 ? 0 : Infinity;
  if (parts[part + by]) show(current, op, part + by);
  else if (op && cues[current].slides[op + by]) show(current, op + by, end);
  else if (cues[current + by]) show(current + by, 0, end);
}

byId("progress").max = cues.length;
byId("progress").oninput = (event) => show(event.target.value - 1, 0, 0, "instant");
byId("back").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("play").onclick = () => panel.querySelector(".current .picture").play();
byId("open").onclick = () => show(current, op ? 0 : 1);
byId("to-forward").onclick = () => show(0);
byId("to-backward").onclick = () => show(firstBackward);
byId("whole").onclick = () => {
  byId("whole").setAttribute("aria-pressed", (whole = !whole));
  frame("instant");
};
byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || preferred) === "dark" ? "light" : "dark";
};
byId("list").onclick = () => {
  const dialog = byId("contents"), list = dialog.querySelector("nav");
  list.replaceChildren();
  cues.forEach((cue, i) => add(list, "button", {
    textContent: `${i + 1}. ${cue.slides[0].firstChild.textContent}`,
    className: phase(i),
    ariaCurrent: i === current,
    onclick: () => { dialog.close(); show(i); },
  }));
  dialog.showModal();
  list.children[current].focus();
};
// Each click on a box goes to the next slide that is about it.
stage.onclick = (event) => {
  const id = event.target.closest(".node")?.id;
  const own = [...cues.keys()].filter((i) => cues[i].lit.includes(id));
  const steps = own.filter((i) => i > 0 && i < cues.length - 1), found = steps.length ? steps : own;
  if (found.length) show(found.find((i) => i > current) ?? found[0]);
};
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.onclick = (event) => event.target === dialog && dialog.close();
  dialog.onclose = () => document.activeElement.blur();
}
// A clicked button would keep the focus, and Space would then press it again.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

// A presenter's remote control sends PageDown and PageUp.
const moves = { ArrowRight: 1, ArrowDown: 1, PageDown: 1, ArrowLeft: -1, ArrowUp: -1, PageUp: -1 };
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || document.querySelector("dialog[open]")) return;
  if (key in moves) step(moves[key]);
  else if (key === " " && target.tagName !== "BUTTON") step(event.shiftKey ? -1 : 1);
  else if (key === "Home" || key === "End") show(key === "End" ? Infinity : 0);
  else return;
  event.preventDefault();
});

addEventListener("beforeprint", () => {
  byId("handout").replaceChildren();
  cues.forEach((cue, i) => {
    paint(i);
    const sheet = add(byId("handout"), "section", { className: phase(i) });
    const drawing = sheet.appendChild(svg.cloneNode(true));
    const slide = sheet.appendChild(cue.slides[0].cloneNode(true));
    drawing.removeAttribute("style");
    drawing.querySelector("marker").id = `tip${i}`; // That of the hidden drawing would not show.
    if (i >= firstBackward) {
      drawing.querySelectorAll(".edge.lit").forEach((edge) => edge.style.markerStart = `url(#tip${i})`);
    }
    [slide, ...slide.querySelectorAll("dd, .picture")].forEach((x) => x.removeAttribute("style"));
    slide.firstChild.prepend(`${i + 1}. `);
    slide.querySelectorAll(".heat").forEach((button) => button.replaceChildren());
    drawMaps(slide);
  });
  paint(current);
});
addEventListener("afterprint", () => byId("handout").replaceChildren());

function fromAddress() {
  const [number, inside] = location.hash.slice(1).split(".").map((n) => parseInt(n) || 0);
  show((number || 1) - 1, Math.max(inside ?? 0, 0), 0, "instant");
}
addEventListener("hashchange", fromAddress);
addEventListener("resize", () => panel.clientHeight && show(current, op, part, "instant"));
fromAddress();
