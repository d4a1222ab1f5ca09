"use strict";

const ROWS_AT_ONCE = 50;

/** Strings among the children become text nodes, so no name or fact is ever read as markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** The side panel: a list of entities, one entity, or the facts of one link. */
class Panel {
  constructor(story, container, onChoice) {
    Object.assign(this, { story, container, onChoice });
  }

  show(step, chosen, words) {
    const parts = words.trim() ? this.matches(step, words)
      : !chosen ? this.overview(step)
      : chosen.ends ? this.link(step, chosen)
      : this.entity(step, chosen);
    this.container.replaceChildren(...parts.filter(Boolean));
    this.container.scrollTop = 0;
  }

  overview(step) {
    const entities = this.story.ranked(step);
    const hint = entities.length ? "Click an entity to explore it, or a line to read its facts and their citations."
      : this.story.entities.length ? "Nobody has appeared yet."
      : "There are no entities here. They come from the extractors local and llm.";
    return [
      element("p", { className: "hint" }, hint),
      entities.length && element("h3", {}, "Main entities"),
      this.entityRows(step, entities),
    ];
  }

  matches(step, words) {
    const found = this.story.find(words, step);
    return [element("h3", {}, counted(found.length, "match", "matches")), this.entityRows(step, found)];
  }

  entity(step, entity) {
    const { story } = this;
    const neighbours = story.neighbours(entity, step);
    const mentions = counted(story.mentions(entity, step), "mention");
    return [
      this.button("back", undefined, "← All entities"),
      element("h2", { className: entity.kind }, entity.name),
      element("small", {}, `In ${mentions}. First: ${story.place(entity.mentions[0])}`),
      element("p", { className: "summary", dir: "auto" }, story.summary(entity, step)),
      element("h3", {}, counted(neighbours.length, "link")),
      this.list(neighbours, ({ link, other, count }) => this.row(link, other, counted(count, "fact"))),
    ];
  }

  link(step, link) {
    const facts = this.story.factsOf(link, step);
    const [one, other] = link.ends.map((end) => this.button("", end, end.name));
    return [
      this.button("back", undefined, "← All entities"),
      element("h2", {}, one, " and ", other),
      element("h3", {}, counted(facts.length, "fact")),
      this.list(facts, (fact) => this.fact(step, fact)),
    ];
  }

  fact(step, fact) {
    const { story } = this;
    const ended = story.hasEnded(fact, step);
    const [from, to] = [fact.from, fact.to].map((id) => story.entities[id].name);
    return element("li", { className: ended ? "fact ended" : "fact" },
      fact.relation && element("small", {}, `${from} → ${fact.relation} → ${to}`),
      element("blockquote", { dir: "auto" }, fact.text),
      fact.since && element("small", {}, `Since ${fact.since}`),
      ended && element("small", {}, `Ended ${fact.ended.on}. Told in: ${story.place(fact.ended.step)}`),
      element("cite", {}, `${story.place(fact.step, fact.section)} · [${fact.start}:${fact.end}]`));
  }

  entityRows(step, entities) {
    return this.list(entities, (entity) =>
      this.row(entity, entity, counted(this.story.mentions(entity, step), "mention")));
  }

  row(target, entity, note) {
    const name = element("span", { className: entity.kind }, entity.name);
    return element("li", {}, this.button("row", target, name, element("small", {}, note)));
  }

  button(className, target, ...children) {
    return element("button", { type: "button", className, onclick: () => this.onChoice(target) }, ...children);
  }

  list(items, render) {
    const list = element("ul", {});
    const button = element("button", { type: "button", className: "more" }, "Show more");
    const more = element("li", {}, button);
    button.onclick = () => {
      more.remove();
      list.append(...items.slice(list.children.length, list.children.length + ROWS_AT_ONCE).map(render));
      if (list.children.length < items.length) list.append(more);
    };
    button.onclick();
    return list;
  }
}
