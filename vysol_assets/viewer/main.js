"use strict";

const NEIGHBOURS_BROUGHT_ALONG = 8;
const PLAYING_MILLISECONDS = 15000;

const byId = (id) => document.getElementById(id);
const story = new Story(JSON.parse(byId("story").textContent));
const drawing = new Drawing(story, byId("graph"), choose);
const panel = new Panel(story, byId("panel"), choose);
const currentStep = () => Number(byId("step").value);

let chosen; // an entity or a link
let playing;
let layouts = Promise.resolve();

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
  byId("place").textContent = byId("place").title = story.steps.length ? story.place(step, story.steps[step].section) : "";
  drawing.paint(step, known ? chosen : undefined);
  panel.show(step, known ? chosen : undefined, byId("find").value);
}

/** Draw the main entities, and these besides. One layout runs at a time. */
function recast(besides = []) {
  byId("graph").ariaBusy = "true";
  layouts = layouts.then(async () => {
    const main = story.ranked(story.last).slice(0, Number(byId("most").value));
    await drawing.layOut([...new Set([...main, ...besides])]);
    refresh();
    drawing.fit();
    byId("graph").ariaBusy = "false";
  });
}

function choose(target) {
  chosen = target;
  byId("find").value = "";
  const wanted = target ? target.ends ?? [target] : [];
  if (wanted.some((entity) => !drawing.cast.includes(entity))) {
    const nearest = (entity) => story.neighbours(entity, currentStep()).slice(0, NEIGHBOURS_BROUGHT_ALONG);
    recast([...wanted, ...wanted.flatMap(nearest).map(({ other }) => other)]);
  }
  refresh();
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
byId("step").max = Math.max(0, story.last);
byId("step").value = byId("step").max;
byId("step").disabled = byId("play").disabled = story.last < 1;
byId("step").oninput = () => {
  pause();
  refresh();
};
byId("play").onclick = () => (playing ? pause() : play());
byId("most").onchange = () => recast();
byId("fit").onclick = window.onresize = () => drawing.fit();
byId("find").oninput = refresh;
byId("find").onkeydown = ({ key, isComposing, target }) => {
  const best = key === "Enter" && !isComposing && target.value.trim() && story.find(target.value, currentStep())[0];
  if (best) choose(best);
};
document.onkeydown = ({ key }) => {
  if (key === "Escape") choose(undefined);
};
matchMedia("(prefers-color-scheme: dark)").onchange = refresh;
recast();
