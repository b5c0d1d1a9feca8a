// Check a typed answer by the rules that promptbook/checker.py wrote into its form.
function feedback(text, { rules, form, nudge }) {
  const count = rules[0][0].length;
  let plain = text.trim().toLowerCase().replaceAll("−", "-").replace(/^[([]|[)\]]$/g, "");
  if (!plain) return "Type your answer first.";
  // In one number, a comma or a space may group the thousands.
  if (count === 1 && /^-?[1-9]\d{0,2}([,_\s]\d{3})+(\.\d*)?$/.test(plain)) {
    plain = plain.replace(/[,_\s]/g, "");
  }
  const words = plain.split(/[\s,;]+/).filter(Boolean);
  const found = words.map((word) => (word === "true" ? 1 : word === "false" ? 0 : Number(word)));
  if (found.length !== count || found.some(Number.isNaN)) {
    const hint = form.includes("figures") ? " Write decimals with a point, as in 0.125." : "";
    return `Not yet. Give ${form}.${hint}`;
  }
  const met = rules.find(([target, tolerance]) =>
    found.every((number, i) => Math.abs(number - target[i]) <= tolerance[i]),
  );
  return met ? met[2] : `Not yet. ${nudge}`;
}

function connectAnswer(form) {
  const input = form.querySelector("input");
  const output = form.querySelector("output");
  input.addEventListener("input", () => (output.textContent = ""));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    output.textContent = feedback(input.value, JSON.parse(form.dataset.feedback));
  });
}

// Say so when a table or a formula is wider than the page, since phones hide their scroll bars.
function cueScrolling(box) {
  const cue = Object.assign(document.createElement("div"), {
    className: "promptlib-scroll-cue",
    textContent: "Scroll sideways for the rest →",
    hidden: true,
  });
  box.before(cue);
  const update = () => (cue.hidden = box.scrollWidth <= box.clientWidth + 2);
  new ResizeObserver(update).observe(box);
}

// The search fetches an excerpt of each result, which a page on disk may not do.
if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false;

window.addEventListener("load", async () => {
  document.querySelectorAll(".promptlib-answer").forEach(connectAnswer);
  await window.MathJax?.startup?.promise;
  const wide = ".promptlib-table, .pst-scrollable-table-container, div.math mjx-container";
  document.querySelectorAll(`.bd-article :is(${wide})`).forEach(cueScrolling);
});
