"use strict";

const KINDS = ["Person", "Location", "Organization", "Term"];

/** The data of page.py, and what of it is known at a step. */
class Story {
  constructor(data) {
    Object.assign(this, data);
    this.last = this.steps.length - 1;
    const links = new Map();
    this.entities.forEach((entity, id) => Object.assign(entity, { id, kind: KINDS.includes(entity.kind) ? entity.kind : "Other", links: [] }));
    for (const fact of this.facts) {
      const ends = [fact.from, fact.to].sort((a, b) => a - b);
      const id = ends.join("-");
      if (!links.has(id)) {
        links.set(id, { id, ends: ends.map((end) => this.entities[end]), facts: [] });
        for (const end of new Set(ends)) this.entities[end].links.push(links.get(id));
      }
      links.get(id).facts.push(fact);
    }
    this.links = links;
  }

  mentions(entity, step) {
    return entity.mentions.filter((at) => at <= step).length;
  }

  factsOf(link, step) {
    return link.facts.filter((fact) => fact.step <= step);
  }

  hasEnded(fact, step) {
    return fact.ended !== undefined && fact.ended.step <= step;
  }

  summary(entity, step) {
    return entity.summaries.findLast(([at]) => at <= step)?.[1] ?? "";
  }

  /** The entity's links, the strongest first. */
  neighbours(entity, step) {
    return entity.links
      .map((link) => ({
        link,
        other: link.ends.find((end) => end !== entity) ?? entity,
        count: this.factsOf(link, step).length,
      }))
      .filter(({ count }) => count)
      .sort((a, b) => b.count - a.count);
  }

  /** The entities met so far, the main ones first. */
  ranked(step) {
    const weight = (entity) => entity.links.reduce((sum, link) => sum + this.factsOf(link, step).length, 0);
    return this.entities
      .filter((entity) => entity.mentions[0] <= step)
      .map((entity) => ({ entity, mentions: this.mentions(entity, step), facts: weight(entity) }))
      .sort((a, b) => b.mentions - a.mentions || b.facts - a.facts)
      .map(({ entity }) => entity);
  }

  /** Those whose name holds the words, whatever their case and accents; an exact name first. */
  find(words, step) {
    const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
    const wanted = fold(words);
    return this.ranked(step)
      .filter((entity) => fold(entity.name).includes(wanted))
      .sort((a, b) => (fold(b.name) === wanted) - (fold(a.name) === wanted));
  }

  place(step, section = "") {
    const { book, chunk } = this.steps[step];
    return [`Book ${book}, chunk ${chunk}`, this.books[book], section].filter(Boolean).join(" · ");
  }
}

function counted(number, noun, plural = `${noun}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}
