// The list of a page's sections, and the search box. Both work on a site that is opened from the disk.
"use strict";

const siteRoot = document.currentScript.dataset.root;

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function listSections() {
  const list = element("ul", "nav flex-column");
  for (const heading of document.querySelectorAll("main h2[id], main h3[id]")) {
    const link = element("a", heading.tagName === "H2" ? "nav-link" : "nav-link small ms-3", heading.textContent);
    link.href = "#" + heading.id;
    list.appendChild(element("li", "")).append(link);
  }
  document.getElementById("toc")?.append(list);
}

// A word counts most where it is the name of a function, then in a page's title, then in a heading.
function score(section, word) {
  const holds = (text) => text.toLowerCase().includes(word);
  const isWordOf = (text, gaps) => text.toLowerCase().split(gaps).includes(word);
  return 8 * isWordOf(section.names, " ") + 4 * isWordOf(section.title, /[^a-z0-9]/) +
    2 * holds(section.title) + 2 * isWordOf(section.heading, /[^a-z0-9]/) +
    (holds(section.heading) || holds(section.text));
}

// Of each page, the best section that holds every word.
function findSections(words) {
  const found = window.siteSections
    .map((section) => ({ ...section, scores: words.map((word) => score(section, word)) }))
    .filter((section) => !section.scores.includes(0));
  const total = (section) => section.scores.reduce((sum, part) => sum + part);
  found.sort((a, b) => total(b) - total(a));
  return found.filter((section) => found.find((other) => other.title === section.title) === section);
}

function offerSearch() {
  const input = document.getElementById("search-input");
  const menu = input.form.appendChild(element("div", "dropdown-menu search-results"));
  input.setAttribute("aria-label", "Search");

  function showResults() {
    const words = input.value.toLowerCase().match(/[^\s()]+/g);
    if (!words || !window.siteSections) return menu.classList.remove("show");
    const links = findSections(words).map((section) => {
      const link = element("a", "dropdown-item", section.title);
      link.href = siteRoot + section.link;
      link.append(element("small", "d-block text-muted", section.heading));
      return link;
    });
    menu.replaceChildren(...(links.length ? links : [element("span", "dropdown-item-text", "Nothing was found.")]));
    menu.classList.add("show");
  }

  // The index is a script, because a page on the disk may not fetch JSON. It is large, so it is loaded only if used.
  input.addEventListener("focus", () => {
    const index = Object.assign(document.createElement("script"), { src: siteRoot + "search.js", onload: showResults });
    document.head.append(index);
  }, { once: true });
  input.addEventListener("input", showResults);
  input.form.addEventListener("submit", (event) => {
    event.preventDefault();
    menu.querySelector("a")?.click();
  });
  document.addEventListener("click", (event) => {
    if (event.target !== input) menu.classList.remove("show");
  });
}

listSections();
offerSearch();
