"use strict";

const HUES = new Map(Object.entries({
  Person: "#e07a3f", Location: "#2a9d8f", Organization: "#7a62d0", Term: "#3d8fd6", Identifier: "#d1568f",
  Section: "#c9a227", Document: "#6a9f3c", File: "#a9714b", Other: "#8b95a7",
}));
const SPARE_HUES = ["#d64545", "#22b3c7", "#b455c9", "#4d5fc1", "#8f9a27", "#3f7d5c"];

/** The data of page.py, and what of it is known at a step. */
class Story {
  constructor(data) {
    Object.assign(this, data);
    this.last = this.steps.length - 1;
    const links = new Map();
    this.entities.forEach((entity, id) => Object.assign(entity, { id, links: [] }));
    const present = new Set(this.entities.map(({ kind }) => kind));
    const own = [...present].filter((kind) => !HUES.has(kind)).sort();
    /** The colour of each kind that occurs. */
    this.kinds = new Map([
      ...[...HUES].filter(([kind]) => present.has(kind)),
      ...own.map((kind, n) => [kind, SPARE_HUES[n % SPARE_HUES.length]]),
    ]);
    this.hidden = new Set();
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

  /** The link's named relations, the commonest first, and before those that have ended. */
  relations(link, step) {
    const found = new Map();
    for (const fact of this.factsOf(link, step).filter(({ relation }) => relation)) {
      const key = `${fact.from} ${fact.relation}`;
      const [from, to] = [this.entities[fact.from], this.entities[fact.to]];
      if (!found.has(key)) found.set(key, { from, to, words: worded(fact.relation), holding: 0 });
      found.get(key).holding += !this.hasEnded(fact, step);
    }
    return [...found.values()].sort((a, b) => b.holding - a.holding);
  }

  aliases(entity, step) {
    return entity.aliases.filter(([at]) => at <= step).map(([, alias]) => alias);
  }

  /** The aliases that are worth listing: a plural or a hyphen makes no other name. */
  otherNames(entity, step) {
    const stem = (name) => fold(name).replace(/[\s-]+/g, " ").replace(/(?<=ss|x|[cs]h)es$|(?<!s)s$/, "");
    const seen = new Set([stem(entity.name)]);
    return this.aliases(entity, step).filter((alias) => !seen.has(stem(alias)) && seen.add(stem(alias)));
  }

  isShown(entity) {
    return !this.hidden.has(entity.kind);
  }

  hasEnded(fact, step) {
    return fact.ended !== undefined && fact.ended.step <= step;
  }

  summary(entity, step) {
    return entity.summaries.findLast(([at]) => at <= step)?.[1] ?? "";
  }

  /** The entity's links, the strongest first, less those to a hidden kind. */
  neighbours(entity, step) {
    return entity.links
      .map((link) => ({
        link,
        other: link.ends.find((end) => end !== entity) ?? entity,
        count: this.factsOf(link, step).length,
      }))
      .filter(({ count, other }) => count && this.isShown(other))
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

  /** Those of any kind with the words in one of their names, whatever the case and accents; an exact name first. */
  find(words, step) {
    const wanted = fold(words);
    return this.ranked(step)
      .map((entity) => ({ entity, names: [entity.name, ...this.aliases(entity, step)].map(fold) }))
      .filter(({ names }) => names.some((name) => name.includes(wanted)))
      .sort((a, b) => b.names.includes(wanted) - a.names.includes(wanted))
      .map(({ entity }) => entity);
  }

  place(step, section = "") {
    const { book, chunk } = this.steps[step];
    return [`Book ${book}, chunk ${chunk}`, this.books[book], section].filter(Boolean).join(" · ");
  }
}

function fold(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
}

function worded(relation) {
  return relation.replaceAll("_", " ").toLowerCase();
}

function counted(number, noun, plural = `${noun}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}
