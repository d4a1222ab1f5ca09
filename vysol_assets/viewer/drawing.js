"use strict";

const LONGEST_LABEL = 24;
const LINKS_THAT_PULL = 3;
const AREA_EACH = 14000;
const HEIGHT_EACH = 72;

function label(entity) {
  const letters = [...entity.name.replace(/\s+/g, " ")];
  return letters.slice(0, LONGEST_LABEL).join("") + (letters.length > LONGEST_LABEL ? "…" : "");
}

/** The library's forces know nothing of labels, so those that overlap are pushed apart afterwards. */
function separate(places) {
  for (let round = 0; round < 40; round++) {
    places.forEach((one, n) => {
      for (const other of places.slice(0, n)) {
        const overlap = {
          x: (one.width + other.width) / 2 - Math.abs(one.x - other.x),
          y: HEIGHT_EACH - Math.abs(one.y - other.y),
        };
        const axis = overlap.x < overlap.y ? "x" : "y";
        const push = (Math.max(0, overlap[axis]) / 2) * (one[axis] < other[axis] ? -1 : 1);
        one[axis] += push;
        other[axis] -= push;
      }
    });
  }
}

/** Half way between two colours. A translucent dot would show the lines that end under it. */
function blend(one, other) {
  const part = (colour, at) => parseInt(colour.slice(at, at + 2), 16);
  return `rgb(${[1, 3, 5].map((at) => Math.round((part(one, at) + part(other, at)) / 2))})`;
}

/** The canvas. A cast is laid out once, for the whole story, so that nothing moves while the reader slides. */
class Drawing {
  constructor(story, container, onChoice) {
    this.story = story;
    this.container = container;
    this.cast = [];
    this.links = [];
    this.nodes = new vis.DataSet();
    this.edges = new vis.DataSet();
    this.network = new vis.Network(container, { nodes: this.nodes, edges: this.edges }, {
      layout: { randomSeed: 7, improvedLayout: false },
      physics: false,
      interaction: { hover: true, selectConnectedEdges: false },
      nodes: { shape: "dot", borderWidth: 2, chosen: false, scaling: { label: { drawThreshold: 4 } } },
      // Straight lines would hide each other wherever three entities stand in a row.
      edges: { smooth: { type: "curvedCW", roundness: 0.12 }, selectionWidth: 0, hoverWidth: 1.5 },
    });
    this.network.on("click", ({ nodes, edges }) =>
      onChoice(nodes.length ? story.entities[nodes[0]] : story.links.get(edges[0])));
    for (const [event, cursor] of Object.entries({ hover: "pointer", blur: "" })) {
      for (const part of ["Node", "Edge"]) this.network.on(event + part, () => (container.style.cursor = cursor));
    }
  }

  /** Resolves once the cast has found its places. */
  async layOut(cast) {
    const { story, network } = this;
    const drawn = new Set(cast);
    const among = (entity) => story.neighbours(entity, story.last).filter(({ other }) => drawn.has(other));
    // Were every link a spring, a novel's cast would draw itself into a ball.
    this.strong = new Set(cast.flatMap((entity) => among(entity).slice(0, LINKS_THAT_PULL).map(({ link }) => link)));
    this.links = [...new Set(cast.flatMap((entity) => among(entity).map(({ link }) => link)))];
    this.cast = cast;
    this.edges.clear();
    this.nodes.clear();
    if (!cast.length) return;
    this.nodes.add(cast.map(({ id }, n) => {
      const [radius, angle] = [60 * Math.sqrt(n), 2.4 * n];
      return { id, size: 20, x: radius * Math.cos(angle), y: radius * Math.sin(angle) };
    }));
    this.edges.add(this.links.map((link) =>
      ({ id: link.id, from: link.ends[0].id, to: link.ends[1].id, physics: this.strong.has(link) })));
    await new Promise((settled) => {
      network.once("stabilizationIterationsDone", settled);
      network.setOptions({
        physics: {
          enabled: true,
          solver: "forceAtlas2Based",
          forceAtlas2Based: { gravitationalConstant: -90, centralGravity: 0.02, springConstant: 0.06 },
          stabilization: { fit: false },
        },
      });
      network.stabilize(cast.length > 100 ? 200 : 500);
    });
    network.setOptions({ physics: false });
    this.fillCanvas();
  }

  /** Forces make a disc of any size. Stretch it to the canvas, or beyond if the cast needs more room. */
  fillCanvas() {
    const positions = this.network.getPositions();
    const places = this.cast.map((entity) =>
      ({ ...positions[entity.id], entity, width: 24 + 8 * label(entity).length }));
    const { clientWidth, clientHeight } = this.container;
    const room = { x: Math.max(300, clientWidth - 220), y: Math.max(200, clientHeight - 170) };
    const crowding = (places.length * AREA_EACH) / (room.x * room.y);
    const growth = Math.sqrt(Math.min(places.length / 8, Math.max(1, crowding)));
    for (const axis of ["x", "y"]) {
      const values = places.map((place) => place[axis]);
      const stretch = (growth * room[axis]) / Math.max(100, Math.max(...values) - Math.min(...values));
      for (const place of places) place[axis] *= stretch;
    }
    separate(places);
    this.nodes.update(places.map(({ entity, x, y }) => ({ id: entity.id, x, y }))); // moveNode redraws all for each
  }

  fit() {
    if (!this.cast.length) return;
    const places = Object.values(this.network.getPositions(this.cast.map(({ id }) => id)));
    const [xs, ys] = ["x", "y"].map((axis) => places.map((place) => place[axis]));
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const { clientWidth, clientHeight } = this.container;
    const scale = Math.min(1, clientWidth / (right - left + 220), clientHeight / (bottom - top + 170));
    this.network.moveTo({ position: { x: (left + right) / 2, y: (top + bottom) / 2 + 20 }, scale });
  }

  /** Show what is known at the step. What has nothing to do with the chosen entity or link fades. */
  paint(step, chosen) {
    const { story } = this;
    const style = getComputedStyle(document.documentElement);
    const colour = (name) => style.getPropertyValue(`--${name}`).trim();
    const lit = chosen && (chosen.ends ? [chosen] : story.neighbours(chosen, step).map(({ link }) => link));
    const near = chosen && new Set([chosen, ...lit.flatMap((link) => link.ends)]);
    const weight = (entity, at) => story.mentions(entity, at) + story.neighbours(entity, at).length;
    const heaviest = Math.max(...this.cast.map((entity) => weight(entity, story.last)));
    this.nodes.update(this.cast.map((entity) => {
      const share = Math.sqrt(weight(entity, step) / heaviest);
      const faded = near && !near.has(entity);
      const marked = entity === chosen || chosen?.ends?.includes(entity);
      return {
        id: entity.id,
        hidden: entity.mentions[0] > step,
        label: label(entity),
        size: 4 + 18 * share,
        color: {
          background: faded ? blend(colour(entity.kind), colour("paper")) : colour(entity.kind),
          border: colour(marked ? "accent" : "paper"),
        },
        borderWidth: marked ? 3 : 2,
        font: {
          face: "system-ui, sans-serif",
          size: 12 + 4 * share,
          vadjust: -5,
          color: colour(faded ? "quiet" : "ink"),
          strokeWidth: 4,
          strokeColor: colour("paper"),
        },
      };
    }));
    this.edges.update(this.links.map((link) => {
      const facts = story.factsOf(link, step);
      const on = lit?.includes(link);
      const line = colour(on ? "accent" : "link");
      return {
        id: link.id,
        hidden: !facts.length,
        width: Math.min(7, 0.4 + Math.sqrt(facts.length)) + (link === chosen ? 1.5 : 0),
        dashes: facts.every((fact) => story.hasEnded(fact, step)),
        color: {
          color: line,
          highlight: line,
          hover: colour("accent"),
          opacity: on ? 0.9 : (this.strong.has(link) ? 0.75 : 0.35) * (chosen ? 0.6 : 1),
        },
      };
    }));
  }
}
