"use strict";

const ROWS_AT_ONCE = 50;
const ALIASES_IN_A_ROW = 3;

/** Strings among the children become text nodes, so no name or fact is ever read as markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Words after a dot in the kind's colour. */
function dotted(story, kind, words) {
  const made = element("span", { className: "dot" }, words);
  made.style.setProperty("--dot", story.kinds.get(kind));
  return made;
}

/** The side panel: a list of entities, one entity, or the facts of one link. */
class Panel {
  constructor(story, container, onChoice) {
    Object.assign(this, { story, container, onChoice });
    this.unfolded = new Map(); // how many rows of each subject the reader has asked for
  }

  /** All is built anew, so the keyboard's focus is handed on: to the same button, the row left by, or the title. */
  show(step, chosen, words) {
    const { container, subject: before } = this;
    const focused = container.contains(document.activeElement) && document.activeElement;
    this.subject = words.trim() || chosen;
    const stays = this.subject === before;
    const parts = words.trim() ? this.matches(step, words)
      : !chosen ? this.overview(step)
      : chosen.ends ? this.link(step, chosen)
      : this.entity(step, chosen);
    container.replaceChildren(...parts.filter(Boolean));
    if (!stays) container.scrollTop = 0;
    if (!focused) return;
    const same = (button) => (stays
      ? button.className === focused.className && button.leadsTo === focused.leadsTo
      : !chosen && button.leadsTo === before);
    const title = container.querySelector("h2, h3, p");
    title.tabIndex = -1;
    const heir = (focused.matches("button") || !stays) && [...container.querySelectorAll("button")].find(same);
    (heir || title).focus({ preventScroll: stays });
  }

  overview(step) {
    const entities = this.story.ranked(step).filter((entity) => this.story.isShown(entity));
    const hint = entities.length ? "Click an entity to explore it, or a line to read its facts and their citations."
      : this.story.ranked(step).length ? "Every kind that has appeared is hidden."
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
    const aliases = story.otherNames(entity, step);
    return [
      this.button("back", undefined, "← All entities"),
      element("h2", {}, entity.name),
      element("small", {}, dotted(story, entity.kind, entity.kind), ` · ${mentions} · first in ${story.place(entity.mentions[0], entity.section)}`),
      aliases.length && element("p", { className: "aliases" }, element("small", {}, "Also called"), aliases.join(" · ")),
      element("p", { className: "summary", dir: "auto" }, story.summary(entity, step)),
      element("h3", {}, counted(neighbours.length, "link")),
      this.list(neighbours, ({ link, other, count }) =>
        this.row(link, other, counted(count, "fact"), this.relations(step, link))),
    ];
  }

  link(step, link) {
    const facts = this.story.factsOf(link, step);
    const [one, other] = link.ends.map((end) => this.button("", end, end.name));
    return [
      this.button("back", undefined, "← All entities"),
      element("h2", {}, one, " and ", other),
      ...this.relations(step, link).map((parts) => element("p", {}, ...parts)),
      element("h3", {}, counted(facts.length, "fact")),
      this.list(facts, (fact) => this.fact(step, fact)),
    ];
  }

  /** For each direction of the link, a line such as "Ann → daughter of, works for → Bob". */
  relations(step, link) {
    const all = this.story.relations(link, step);
    return [...new Set(all.map(({ from }) => from))].map((subject) => {
      const own = all.filter(({ from }) => from === subject);
      const named = own.flatMap(({ words, holding }, n) =>
        [n && ", ", element("span", { className: holding ? "relation" : "relation ended" }, words)]);
      return [`${subject.name} → `, ...named, ` → ${own[0].to.name}`];
    });
  }

  fact(step, fact) {
    const { story } = this;
    const ended = story.hasEnded(fact, step);
    const [from, to] = [fact.from, fact.to].map((id) => story.entities[id].name);
    return element("li", { className: ended ? "fact ended" : "fact" },
      fact.relation && element("small", {}, `${from} → `,
        element("span", { className: "relation" }, worded(fact.relation)), ` → ${to}`),
      element("blockquote", { dir: "auto" }, fact.text),
      fact.since && element("small", {}, `Since ${fact.since}`),
      ended && element("small", {}, `Ended ${fact.ended.on}. Told in: ${story.place(fact.ended.step)}`),
      element("cite", {}, `${story.place(fact.step, fact.section)} · [${fact.start}:${fact.end}]`));
  }

  entityRows(step, entities) {
    return this.list(entities, (entity) => {
      const aliases = this.story.otherNames(entity, step);
      const shown = aliases.slice(0, ALIASES_IN_A_ROW).join(" · ") + (aliases.length > ALIASES_IN_A_ROW ? " …" : "");
      return this.row(entity, entity, counted(this.story.mentions(entity, step), "mention"), shown ? [[shown]] : []);
    });
  }

  row(target, entity, note, lines) {
    const name = Object.assign(dotted(this.story, entity.kind, entity.name), { title: entity.kind });
    const below = lines.map((parts) => element("small", { className: "more-about" }, ...parts));
    return element("li", {}, this.button("row", target, name, element("small", {}, note), ...below));
  }

  button(className, leadsTo, ...children) {
    return element("button", { type: "button", className, leadsTo, onclick: () => this.onChoice(leadsTo) }, ...children);
  }

  list(items, render) {
    const list = element("ul", {});
    const more = element("li", {}, element("button", { type: "button", className: "more" }, "Show more"));
    const rows = () => this.unfolded.get(this.subject) ?? ROWS_AT_ONCE;
    const fill = () => {
      more.remove();
      const added = items.slice(list.children.length, rows()).map(render);
      list.append(...added, ...(rows() < items.length ? [more] : []));
      return added;
    };
    more.firstChild.onclick = () => {
      this.unfolded.set(this.subject, rows() + ROWS_AT_ONCE);
      const [first] = fill();
      (first.querySelector("button") ?? Object.assign(first, { tabIndex: -1 })).focus();
    };
    fill();
    return list;
  }
}
