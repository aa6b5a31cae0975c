// The search box. Its index is loaded on first use, as a script, which works from a disk too.
"use strict";

const STROKES = { ø: "o", ł: "l", đ: "d", æ: "ae", œ: "oe", ς: "σ", ß: "ss" };

/** The words of a text, without letter case, accents or punctuation. */
function words(text) {
  const plain = text.normalize("NFKD").toUpperCase().toLowerCase().replace(/[\u0300-\u036f]/g, "");
  return plain.replace(/[øłđæœςß]/g, (c) => STROKES[c]).match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
}

let spellings;

/** The concepts that match, best first, each with the text that did. */
function find(query) {
  spellings ??= CONCEPTS.map(([title, , , ...others]) =>
    [title, ...others].map((text) => {
      const parts = words(text);
      return { text, spaced: ` ${parts.join(" ")}`, joined: parts.join("") };
    }),
  );
  const wanted = words(query), whole = wanted.join(""), found = [];
  const distance = ({ spaced, joined }) => {
    if (!joined.includes(whole) && !wanted.every((word) => spaced.includes(word))) return Infinity;
    if (joined.startsWith(whole)) return joined === whole ? 0 : 1;
    return wanted.every((word) => spaced.includes(` ${word}`)) ? 2 : 3;
  };
  if (!whole) return found;
  spellings.forEach((texts, concept) => {
    // Among equal matches, a title comes before a synonym, and a short text before a long one.
    const scores = texts.map((each, n) => distance(each) + (n ? 0.5 : 0) + each.text.length / 1e6);
    const score = scores.reduce((a, b) => Math.min(a, b));
    if (score < Infinity) found.push({ concept, score, text: texts[scores.indexOf(score)].text });
  });
  return found.sort((a, b) => a.score - b.score);
}

/** An element. Children that are strings stay text. */
function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

{
  const MOST = 30;
  const root = new URL("..", document.currentScript.src);
  const input = make("input", {
    type: "search", role: "combobox", placeholder: "Search  /", autocomplete: "off",
    spellcheck: false, "aria-label": "Search labels, synonyms and codes",
    "aria-controls": "results", "aria-autocomplete": "list", "aria-expanded": false,
  });
  const list = make("div", { id: "results", role: "listbox", "aria-label": "Results", tabindex: -1 });
  const status = make("p", { role: "status" });
  const popup = make("div", { class: "popup", hidden: "" }, list, status);
  const box = make("div", { role: "search" }, input, popup);
  document.querySelector("header").append(box);
  let chosen = 0, index;

  const load = () => index ??= new Promise((onload) => {
    if (window.CONCEPTS) return onload();
    const script = make("script", { src: new URL("assets/concepts.js", root) });
    document.head.append(Object.assign(script, { onload }));
  });

  const reveal = (shown) => {
    popup.hidden = !shown;
    input.setAttribute("aria-expanded", shown);
  };

  const choose = (place) => {
    const options = [...list.children];
    input.removeAttribute("aria-activedescendant");
    if (!options.length) return;
    chosen = (place + options.length) % options.length;
    options.forEach((option, n) => option.setAttribute("aria-selected", n === chosen));
    input.setAttribute("aria-activedescendant", options[chosen].id);
    options[chosen].scrollIntoView({ block: "nearest" });
  };

  const option = ({ concept, text }, n) => {
    const [title, path, kind] = CONCEPTS[concept];
    const attributes = { id: `result-${n}`, role: "option", tabindex: -1, href: new URL(path, root) };
    const detail = text === title ? kind : `${kind} · ${text}`;
    return make("a", attributes, make("bdi", {}, title), make("small", {}, detail));
  };

  const search = async () => {
    await load();
    const pages = new Set(); // each is offered once, however many of its values match
    const isNew = (path) => !pages.has(path) && pages.add(path);
    const found = find(input.value).filter(({ concept }) => isNew(CONCEPTS[concept][1]));
    const count = found.length.toLocaleString("en");
    list.replaceChildren(...found.slice(0, MOST).map(option));
    status.textContent = found.length > MOST ? `The first ${MOST} of ${count}` : `${count} found`;
    reveal(input.value.trim() !== "" && document.activeElement === input);
    choose(0);
  };

  input.addEventListener("focus", search);
  input.addEventListener("input", search);
  input.addEventListener("blur", () => reveal(false));
  popup.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step) {
      event.preventDefault();
      choose(chosen + step);
    } else if (event.key === "Enter") {
      await load();
      list.children[chosen]?.click();
    } else if (event.key === "Escape") {
      input.value = "";
      search();
    }
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    input.select();
    input.focus();
  });
}
