"use strict";

const NEIGHBOURS_BROUGHT_ALONG = 8;
const PLAYING_MILLISECONDS = 15000;
const RESIZING_MILLISECONDS = 120;

const byId = (id) => document.getElementById(id);
const story = new Story(JSON.parse(byId("story").textContent));
const drawing = new Drawing(story, byId("graph"), choose);
const panel = new Panel(story, byId("panel"), choose);
const currentStep = () => Number(byId("step").value);

let chosen; // an entity or a link
let playing;
let layouts = Promise.resolve();
let layoutsOwed = 0;

function placeLines(step) {
  const { section } = story.steps[step];
  return [section, element("small", {}, story.place(step))];
}

function refresh() {
  const step = currentStep();
  const known = !chosen || (chosen.ends ? chosen.facts[0].step : chosen.mentions[0]) <= step;
  const met = (entities) => entities.filter((entity) => entity.mentions[0] <= step).length;
  const [drawn, all] = [met(drawing.cast), met(story.entities)];
  byId("counts").textContent = [
    (drawn < all ? `${drawn} of ` : "") + counted(all, "entity", "entities"),
    counted(story.facts.filter((fact) => fact.step <= step).length, "fact"),
    story.until && `until ${story.until}`,
  ].filter(Boolean).join(" · ");
  if (story.steps.length) byId("place").replaceChildren(...placeLines(step));
  drawing.paint(step, known ? chosen : undefined);
  panel.show(step, known ? chosen : undefined, byId("find").value);
}

const chosenEntities = () => (chosen ? chosen.ends ?? [chosen] : []);

/** Draw the main entities, and what is chosen with its neighbours. One layout runs at a time. */
function recast(delay = 0) {
  byId("graph").ariaBusy = "true";
  layoutsOwed += 1;
  const due = new Promise((resolve) => setTimeout(resolve, delay));
  layouts = layouts.then(async () => {
    await due;
    if (--layoutsOwed) return;
    const main = story.ranked(story.last).filter((entity) => story.isShown(entity));
    const nearest = (entity) => story.neighbours(entity, currentStep()).slice(0, NEIGHBOURS_BROUGHT_ALONG);
    const around = [...chosenEntities(), ...chosenEntities().flatMap(nearest).map(({ other }) => other)];
    const most = Number(byId("most").value);
    const cast = [...new Set([...around, ...(most ? main.slice(0, most) : main)])];
    await drawing.layOut(most ? cast : cast.slice(0, Math.max(chosenEntities().length, drawing.howManyFit(cast))));
    refresh();
    drawing.fit();
    byId("graph").ariaBusy = String(layoutsOwed > 0);
  });
}

function choose(target) {
  chosen = target;
  byId("find").value = "";
  if (chosenEntities().some((entity) => !drawing.cast.includes(entity))) recast();
  refresh();
}

function kindButton(kind) {
  const button = element("button", { type: "button", ariaPressed: "true", title: "Hide or show this kind" }, dotted(story, kind, kind));
  button.onclick = () => {
    if (!story.hidden.delete(kind)) story.hidden.add(kind);
    button.ariaPressed = String(!story.hidden.has(kind));
    if (chosenEntities().some((entity) => entity.kind === kind && !story.isShown(entity))) chosen = undefined;
    recast();
  };
  return button;
}

function pause() {
  clearInterval(playing);
  playing = undefined;
  byId("play").textContent = "Play";
}

function play() {
  const pace = Math.min(900, Math.max(100, PLAYING_MILLISECONDS / story.steps.length));
  const stride = Math.ceil((story.steps.length * pace) / PLAYING_MILLISECONDS);
  const goTo = (step) => {
    byId("step").value = step;
    refresh();
    if (step >= story.last) pause();
  };
  byId("play").textContent = "Pause";
  playing = setInterval(() => goTo(currentStep() + stride), pace);
  if (currentStep() === story.last) goTo(0);
}

document.title = `${story.world} · VySol`;
byId("world").textContent = story.world;
byId("kinds").append(...[...story.kinds.keys()].map(kindButton));
if (story.steps.length) {
  const lengths = story.steps.map(({ section }, step) => section.length + story.place(step).length);
  byId("longest-place").append(...placeLines(lengths.reduce((best, length, step) => (length > lengths[best] ? step : best), 0)));
}
byId("step").max = Math.max(0, story.last);
byId("step").value = byId("step").max;
byId("step").disabled = byId("play").disabled = story.last < 1;
byId("step").oninput = () => {
  pause();
  refresh();
};
byId("play").onclick = () => (playing ? pause() : play());
byId("most").onchange = () => recast();
byId("fit").onclick = () => drawing.fit();
byId("find").oninput = refresh;
byId("find").onkeydown = ({ key, isComposing, target }) => {
  const best = key === "Enter" && !isComposing && target.value.trim() && story.find(target.value, currentStep())[0];
  if (best) choose(best);
};
document.onkeydown = ({ key }) => {
  if (key === "Escape") choose(undefined);
};
matchMedia("(prefers-color-scheme: dark)").onchange = refresh;
refresh();
new ResizeObserver(() => recast(drawing.cast.length ? RESIZING_MILLISECONDS : 0)).observe(byId("graph"));
