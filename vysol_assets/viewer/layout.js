"use strict";

const FACE = "system-ui, sans-serif";
const LARGEST_DOT = 17;
const FONT_SIZES = { least: 12, most: 14 };
const LINE_WIDTH = 116;
const MOST_LINES = 6;
const GAP = 8;

const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `${FONT_SIZES.most}px ${FACE}` });
const widthOf = (text) => ruler.measureText(text).width;

/** The name in lines. A word is broken only if it is much wider than a line, and then after a _ or / if it has one. */
function wrapped(name) {
  const pieces = (text, ...cuts) => (!cuts.length || widthOf(text) < 1.4 * LINE_WIDTH ? [text]
    : text.split(cuts[0]).flatMap((piece) => pieces(piece, ...cuts.slice(1))));
  const lines = [""];
  for (const word of name.trim().replace(/\s+/g, " ").split(/(?<= )/)) {
    for (const piece of pieces(word, /(?<=[_/.-])/, /(?:)/u)) {
      if (lines.at(-1) && widthOf(lines.at(-1) + piece.trimEnd()) > LINE_WIDTH) lines.push("");
      lines[lines.length - 1] += piece;
    }
  }
  const kept = lines.slice(0, MOST_LINES).map((line) => line.trimEnd());
  return lines.length > MOST_LINES ? kept.with(-1, `${kept.at(-1)}…`) : kept;
}

/** An entity's label, and the room that it needs with its dot. */
function boxOf(entity) {
  const lines = wrapped(entity.name);
  return {
    entity,
    label: lines.join("\n"),
    width: Math.max(2 * LARGEST_DOT, ...lines.map(widthOf)) + GAP,
    height: 2 * LARGEST_DOT + lines.length * FONT_SIZES.most + GAP,
  };
}

/**
 * Gives each box a centre in a room of the canvas's shape, and returns that room: the canvas, or more if they need it.
 * Forces make a disc with a dense middle and know nothing of labels, so only the order of their places is kept.
 */
function arrange(boxes, forced, canvas) {
  const needed = boxes.reduce((sum, { width, height }) => sum + width * height, 0);
  for (let growth = Math.max(1, Math.sqrt((2 * needed) / (canvas.width * canvas.height))); ; growth *= 1.06) {
    const room = { width: canvas.width * growth, height: canvas.height * growth };
    const spread = Math.min(1, Math.sqrt((14 * needed) / (room.width * room.height))); // a few need not fill a wall
    for (const [axis, side] of [["x", "width"], ["y", "height"]]) {
      boxes.toSorted((a, b) => forced[a.entity.id][axis] - forced[b.entity.id][axis]).forEach((box, rank) => {
        box[axis] = ((rank + 0.5) / boxes.length - 0.5) * (room[side] - box[side]) * spread;
      });
    }
    if (separate(boxes, room)) return room;
  }
}

/** Pushes boxes apart within the room, at first further than they need. Whether none overlaps in the end. */
function separate(boxes, room) {
  const free = Math.sqrt((room.width * room.height) / boxes.length);
  for (let round = 0; round < 160; round++) {
    const air = Math.max(0, 1 - round / 60) * Math.min(70, free / 2);
    let worst = 0;
    boxes.forEach((one, n) => {
      for (let m = 0; m < n; m++) {
        const other = boxes[m];
        const across = (one.width + other.width) / 2 + air - Math.abs(one.x - other.x);
        const down = (one.height + other.height) / 2 + air - Math.abs(one.y - other.y);
        const overlap = Math.min(across, down);
        if (overlap <= 0) continue;
        const axis = across < down ? "x" : "y";
        const push = (overlap / 2) * (one[axis] < other[axis] ? -1 : 1);
        one[axis] += push;
        other[axis] -= push;
        worst = Math.max(worst, overlap);
      }
    });
    for (const box of boxes) {
      const within = (at, reach) => Math.max(-reach, Math.min(reach, at));
      box.x = within(box.x, (room.width - box.width) / 2);
      box.y = within(box.y, (room.height - box.height) / 2);
    }
    if (!air && worst < GAP / 4) return true;
  }
  return false;
}
