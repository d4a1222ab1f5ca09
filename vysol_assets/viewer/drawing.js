"use strict";

const LINKS_THAT_PULL = 3;
const MOST_THAT_FIT = 36;
const MARGIN = 6;
const SHARE_FILLED = { small: 0.36, large: 0.2 }; // of the canvas. The rest is for lines and their words
const ROOM_A_CAPTION = 42; // along the picture's side. More of them would hide the lines
const RELATION_FONT_SIZE = 11;

/** Half way between two colours. A translucent dot would show the lines that end under it. */
function blend(one, other) {
  const part = (colour, at) => parseInt(colour.slice(at, at + 2), 16);
  return `rgb(${[1, 3, 5].map((at) => Math.round((part(one, at) + part(other, at)) / 2))})`;
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** The canvas. A cast is laid out once, for the whole story, so that nothing moves while the reader slides. */
class Drawing {
  constructor(story, container, onChoice) {
    this.story = story;
    this.container = container;
    this.cast = [];
    this.links = [];
    this.boxes = new Map();
    this.room = this.size;
    this.captions = [];
    this.nodes = new vis.DataSet();
    this.edges = new vis.DataSet();
    this.network = new vis.Network(container, { nodes: this.nodes, edges: this.edges }, {
      layout: { randomSeed: 7, improvedLayout: false },
      autoResize: false,
      physics: false,
      interaction: { hover: true, selectConnectedEdges: false },
      nodes: { shape: "dot", borderWidth: 2, chosen: false, scaling: { label: { drawThreshold: 4 } } },
      // Straight lines would hide each other wherever three entities stand in a row.
      edges: { smooth: { type: "curvedCW", roundness: 0.12 }, selectionWidth: 0, hoverWidth: 1.5 },
    });
    this.network.on("click", ({ nodes, edges }) =>
      onChoice(nodes.length ? story.entities[nodes[0]] : story.links.get(edges[0])));
    this.network.on("afterDrawing", (context) => this.writeCaptions(context));
    this.network.on("dragEnd", () => this.painted && this.paint(...this.painted));
    for (const [event, cursor] of Object.entries({ hover: "pointer", blur: "" })) {
      for (const part of ["Node", "Edge"]) this.network.on(event + part, () => (container.style.cursor = cursor));
    }
  }

  get size() {
    const { clientWidth, clientHeight } = this.container;
    return { width: Math.max(200, clientWidth - 2 * MARGIN), height: Math.max(200, clientHeight - 2 * MARGIN) };
  }

  /** How many of these, from the first on, the canvas holds with their names at full size. */
  howManyFit(entities) {
    const area = this.size.width * this.size.height;
    let left = Math.max(Math.min(area, 2e5) * SHARE_FILLED.small, area * SHARE_FILLED.large);
    return entities.slice(0, MOST_THAT_FIT).map(boxOf).filter(({ width, height }) => (left -= width * height) > 0).length;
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
    this.boxes = new Map(cast.map((entity) => [entity, boxOf(entity)]));
    this.captions = [];
    network.setSize("100%", "100%");
    this.edges.clear();
    this.nodes.clear();
    if (!cast.length) return;
    this.nodes.add(cast.toSorted((a, b) => a.id - b.id).map(({ id }, n) => {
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
    const boxes = [...this.boxes.values()];
    this.room = arrange(boxes, network.getPositions(), this.size);
    // All at once, as moveNode redraws everything for each.
    this.nodes.update(boxes.map(({ entity, x, y, height }) => ({ id: entity.id, x, y: y - (height - GAP) / 2 + LARGEST_DOT })));
  }

  fit() {
    if (this.cast.length) this.network.moveTo({ position: { x: 0, y: 0 }, scale: this.size.width / this.room.width });
  }

  /** Show what is known at the step. What has nothing to do with the chosen entity or link fades. */
  paint(step, chosen) {
    const { story } = this;
    this.painted = [step, chosen];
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
        label: this.boxes.get(entity).label,
        size: 5 + (LARGEST_DOT - 5) * share,
        color: {
          background: faded ? blend(story.kinds.get(entity.kind), colour("paper")) : story.kinds.get(entity.kind),
          border: colour(marked ? "accent" : "paper"),
        },
        borderWidth: marked ? 3 : 2,
        font: {
          face: FACE,
          size: FONT_SIZES.least + (FONT_SIZES.most - FONT_SIZES.least) * share,
          vadjust: -4,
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
        width: Math.min(5, 0.4 + 0.7 * Math.sqrt(facts.length)) + (link === chosen ? 1.5 : 0),
        dashes: facts.every((fact) => story.hasEnded(fact, step)),
        color: {
          color: line,
          highlight: line,
          hover: colour("accent"),
          opacity: on ? 0.6 : (this.strong.has(link) ? 0.65 : 0.2) * (chosen ? 0.4 : 1),
        },
      };
    }));
    const captioned = this.links.filter((link) => (lit ? lit.includes(link) : this.strong.has(link)));
    this.placeCaptions(step, captioned, chosen ? Infinity : (this.room.width * this.room.height) ** 0.5 / ROOM_A_CAPTION);
  }

  /** Each link's main relation is written along it, where that covers no name and no other relation. */
  placeCaptions(step, links, most) {
    const { story, network } = this;
    const taken = this.cast.filter((entity) => entity.mentions[0] <= step).flatMap((entity) => {
      const { x, y } = network.getPosition(entity.id);
      const [{ width, height }, { size }] = [this.boxes.get(entity), this.nodes.get(entity.id)];
      const lines = height - GAP - 2 * LARGEST_DOT;
      return [{ x, y, width: 2 * size, height: 2 * size }, { x, y: y + size + 2 + lines / 2, width: width - GAP, height: lines }];
    });
    const isFree = (spot) => taken.every((box) =>
      2 * Math.abs(box.x - spot.x) > box.width + spot.width || 2 * Math.abs(box.y - spot.y) > box.height + spot.height);
    const named = links
      .map((link) => ({ link, ...story.relations(link, step)[0] }))
      .filter(({ holding, from, to }) => holding && from !== to)
      .sort((a, b) => b.holding - a.holding);
    this.captions = [];
    for (const { link, from, words } of named) {
      if (this.captions.length >= most) break;
      const curve = network.body.edges[link.id].edgeType;
      const length = (widthOf(`${words} →`) * RELATION_FONT_SIZE) / FONT_SIZES.most;
      for (const share of [0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18, 0.82]) {
        const [{ x, y }, ahead] = [curve.getPoint(share), curve.getPoint(share + 0.01)];
        const angle = Math.atan((ahead.y - y) / (ahead.x - x || 1e-9));
        const spots = Array.from({ length: Math.ceil(length / GAP) + 1 }, (_, n) => n * GAP - length / 2).map((along) =>
          ({ x: x + along * Math.cos(angle), y: y + along * Math.sin(angle), width: RELATION_FONT_SIZE, height: RELATION_FONT_SIZE }));
        if (!spots.every(isFree)) continue;
        taken.push(...spots);
        const pointsRight = (ahead.x >= x) === (from === link.ends[0]);
        this.captions.push({ x, y, angle, text: pointsRight ? `${words} →` : `← ${words}` });
        break;
      }
    }
  }

  writeCaptions(context) {
    const [fillStyle, strokeStyle] = [colour("accent"), colour("paper")];
    for (const { x, y, angle, text } of this.captions) {
      context.save();
      context.translate(x, y);
      context.rotate(angle);
      Object.assign(context, { font: `${RELATION_FONT_SIZE}px ${FACE}`, textAlign: "center", textBaseline: "middle" });
      Object.assign(context, { fillStyle, strokeStyle, lineWidth: 5, lineJoin: "round" });
      context.strokeText(text, 0, 0);
      context.fillText(text, 0, 0);
      context.restore();
    }
  }
}
