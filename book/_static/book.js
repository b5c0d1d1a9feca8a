// Fit tables, formulas and code to a narrow screen.

const LONG_FORMULA = 24; // glyphs, about two thirds of a line on a phone

const isTooWide = (box) => box.scrollWidth > box.clientWidth + 2;

// A table that is too wide becomes a list of cards, one for each row, so that no column is hidden.
function stackWhenTooWide(table) {
  const headings = [...table.querySelectorAll("thead tr:last-child th")];
  for (const row of table.querySelectorAll("tbody tr")) {
    headings.forEach((heading, i) => {
      const label = Object.assign(document.createElement("small"), { className: "promptlib-label" });
      label.append(...heading.cloneNode(true).childNodes);
      row.cells[i]?.classList.toggle("promptlib-empty", !row.cells[i].textContent.trim());
      row.cells[i]?.classList.toggle("promptlib-short", row.cells[i].textContent.length < 10);
      row.cells[i]?.classList.toggle("promptlib-long", row.cells[i].textContent.length > 24);
      row.cells[i]?.prepend(label);
    });
  }
  const box = table.closest(".promptlib-table, .pst-scrollable-table-container") ?? table.parentNode;
  let width;
  new ResizeObserver(() => {
    if (width === (width = box.clientWidth)) return;
    requestAnimationFrame(() => {
      table.classList.remove("promptlib-cards");
      table.classList.toggle("promptlib-cards", isTooWide(box));
    });
  }).observe(box);
}

// Say so when a formula or code is wider than the page, since phones hide their scroll bars.
function cueScrolling(box) {
  const cue = Object.assign(document.createElement("div"), {
    className: "promptlib-scroll-cue",
    textContent: "Scroll sideways for the rest →",
    hidden: true,
  });
  box.before(cue);
  new ResizeObserver(() => (cue.hidden = !isTooWide(box))).observe(box);
}

// An inline formula may break after a relation or an operator that is outside all brackets. A long
// one may also break inside them, and after a comma. MathJax 3 breaks no lines by itself.
function allowBreaks(formula) {
  const count = (part, glyphs) => part.querySelectorAll(glyphs).length;
  const isLong = count(formula, "mjx-c") > LONG_FORMULA;
  let depth = 0;
  for (const part of [...formula.children]) {
    depth += count(part, ".mjx-c28, .mjx-c5B, .mjx-c7B") - count(part, ".mjx-c29, .mjx-c5D, .mjx-c7D");
    const isOperator = part.matches("mjx-mo:is([space='3'], [space='4'])");
    const isComma = part.matches("mjx-mo") && count(part, ".mjx-c2C");
    if (isLong ? isOperator || isComma : isOperator && depth === 0) {
      part.after(Object.assign(document.createElement("span"), { className: "promptlib-break" }));
    }
  }
}

// Move the brackets and punctuation that touch a formula inside it, where no line breaks.
function attachPunctuation(math) {
  const { previousSibling: before, nextSibling: after } = math;
  if (before instanceof Text) math.prepend(before.splitText(before.data.search(/[([“]*$/)));
  if (after instanceof Text) {
    after.splitText(after.data.match(/^[.,;:?!)\]”]*/)[0].length);
    math.append(after);
  }
}

// The theme leaves its drawer open over the section that the reader has just chosen.
document.addEventListener("click", ({ target }) => {
  target.closest("dialog a[href]")?.closest("dialog").close();
});

window.addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  const each = (parts, action) => document.querySelectorAll(`.bd-article ${parts}`).forEach(action);
  each("span.math mjx-math", allowBreaks);
  each("span.math", attachPunctuation);
  each("table:has(thead)", stackWhenTooWide);
  each(":is(.promptlib-table, .pst-scrollable-table-container, div.math mjx-container, pre)", cueScrolling);
});
