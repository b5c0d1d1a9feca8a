// The reader's search. `chosen` holds, for each class, the position of its prompt in the menu.

const MOST_MARKERS = 25;

// The rows of ranks.py, the training images first.
async function readRows(base64, rowLength) {
  const packed = Uint8Array.from(atob(base64), character => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const row = (_, i) => bytes.subarray(i * rowLength, (i + 1) * rowLength);
  return Array.from({ length: bytes.length / rowLength }, row);
}

function errorsByClass(rows, chosen, menuSize) {
  const columns = chosen.map((position, c) => 1 + c * menuSize + position);
  const errors = chosen.map(() => 0);
  for (const row of rows) {
    const label = row[0], own = row[columns[label]];
    for (let c = 0; c < columns.length; c++) {
      if (c !== label && row[columns[c]] >= own) {
        errors[label]++;
        break;
      }
    }
  }
  return errors;
}

const total = numbers => numbers.reduce((sum, number) => sum + number, 0);

// The number of errors with each prompt of class c, while the other classes keep theirs.
function errorsByPrompt(rows, chosen, menuSize, c) {
  const columns = chosen.map((position, k) => 1 + k * menuSize + position);
  const errors = new Array(menuSize).fill(0);
  for (const row of rows) {
    const label = row[0], own = row[columns[label]];
    let rival = 0;
    for (let k = 0; k < columns.length; k++) {
      if (k !== label && k !== c) rival = Math.max(rival, row[columns[k]]);
    }
    for (let position = 0; position < menuSize; position++) {
      const rank = row[1 + c * menuSize + position];
      if (c === label ? rival >= rank : Math.max(rival, rank) >= own) errors[position]++;
    }
  }
  return errors;
}

// The change of one prompt that removes the most errors, or null. Of equals, the first wins.
function greedyChange(trainRows, chosen, menuSize) {
  let best = null, fewest = total(errorsByClass(trainRows, chosen, menuSize));
  for (let c = 0; c < chosen.length; c++) {
    errorsByPrompt(trainRows, chosen, menuSize, c).forEach((errors, position) => {
      if (errors < fewest) [best, fewest] = [{ c, position }, errors];
    });
  }
  return best;
}

function historyChart(history, roles) {
  const points = role => history.map((state, i) => [i, state[role]]);
  const values = history.flatMap(state => [state.train, state.test, state.bound]);
  const low = Math.max(0, Math.min(...values) - 0.003), high = Math.max(...values) + 0.003;
  const changes = history.length - 1, ticks = roundTicks(low, Math.min(1, high), 5);
  const places = Math.max(...ticks.map(tick => String(tick).length - "0.".length), 1);
  const lowest = Math.min(...history.map(state => state.bound));
  return {
    label: `Training error, test error and certified bound over ${counted(changes, "change")}`,
    x: { title: "changes made", ticks: roundTicks(0, Math.max(10, changes), 5), format: String },
    y: { title: "error", ticks, format: tick => tick.toFixed(places) },
    level: { value: lowest, name: `lowest bound so far: ${roundUp(lowest)}` },
    band: { points: [...points("train"), ...points("bound").reverse()], color: roles.bound.color },
    curves: ["test", "train", "bound"].map(role => ({
      look: roles[role],
      points: points(role),
      marked: points(role).slice(history.length > MOST_MARKERS ? -1 : 0),
    })),
  };
}

function menuRow({ name, prompts }) {
  const options = prompts.map((text, position) => html("option", { value: position }, text));
  const select = html("select", { "aria-label": `Prompt for ${name}` }, ...options);
  const errors = html("span", { class: "errors" }), nats = html("span", { class: "nats" });
  return { select, errors, nats };
}

async function start(root, { classes, choiceNats, m, delta, roles }) {
  const menuSize = classes[0].prompts.length;
  const rows = await readRows(root.dataset.scores, 1 + classes.length * menuSize);
  const trainRows = rows.slice(0, m), testRows = rows.slice(m);

  const menus = classes.map(menuRow);
  const values = {}, history = [], chart = createChart();
  const status = html("p", { class: "status", role: "status" });
  const step = html("button", { type: "button", class: "primary" }, "Take a greedy step");
  const reset = html("button", { type: "button" }, "Reset");
  const chosen = () => menus.map(menu => menu.select.selectedIndex);

  function readout(name, ...caption) {
    values[name] = html("b", { "data-value": name });
    return html("div", {}, html("span", {}, ...caption), values[name]);
  }

  function record() {
    const byClass = errorsByClass(trainRows, chosen(), menuSize), errors = total(byClass);
    const nats = chosen().map((position, c) => classes[c].nats[position]);
    const kl = total(nats) + choiceNats;
    const test = total(errorsByClass(testRows, chosen(), menuSize)) / testRows.length;
    const state = { errors, train: errors / m, test, bound: BOUNDS.occam(errors, kl, m, delta) };
    history.push(state);
    menus.forEach((menu, c) => {
      menu.errors.textContent = withCommas(byClass[c]);
      menu.nats.textContent = nats[c].toFixed(2);
    });
    values.train.textContent = state.train.toFixed(4);
    values.test.textContent = state.test.toFixed(4);
    values.kl.textContent = kl.toFixed(1);
    values.bound.textContent = roundUp(state.bound);
    chart.show(historyChart(history, roles));
  }

  function changed(c) {
    record();
    const [before, now] = history.slice(-2), gain = before.errors - now.errors;
    const prompt = classes[c].prompts[chosen()[c]];
    const amount = gain ? counted(Math.abs(gain), "training error") : "no training errors";
    const effect = `${gain < 0 ? "adds" : "removes"} ${amount}`;
    const same = roundUp(now.bound) === roundUp(before.bound);
    const move = same ? "stays at" : now.bound < before.bound ? "falls to" : "rises to";
    status.textContent =
      `The prompt “${prompt}” ${effect}, and the bound ${move} ${roundUp(now.bound)}.`;
    menus.forEach((menu, i) => menu.select.classList.toggle("changed", i === c));
  }

  function restart() {
    for (const menu of menus) {
      menu.select.selectedIndex = 0;
      menu.select.classList.remove("changed");
    }
    history.length = 0;
    record();
    status.textContent = "Choose other prompts, and see how low you can bring the bound.";
  }

  menus.forEach((menu, c) => menu.select.addEventListener("change", () => changed(c)));
  reset.addEventListener("click", restart);
  step.addEventListener("click", () => {
    const best = greedyChange(trainRows, chosen(), menuSize);
    if (best) {
      menus[best.c].select.selectedIndex = best.position;
      changed(best.c);
    } else {
      status.textContent = "No change of one prompt lowers the training error any further.";
    }
  });

  const roleReadout = role => readout(role, legendKey(roles[role]), roles[role].label);
  const [train, bound, test] = ["train", "bound", "test"].map(roleReadout);
  const readouts = [train, readout("kl", "KL in nats"), bound, test];
  const headings = ["prompt for each class", "errors", "nats"].map(text => html("small", {}, text));
  const cells = menus.flatMap(menu => [menu.select, menu.errors, menu.nats]);
  const note =
    `The search and the bound use ${counted(m, "training image")}. ` +
    `The error on ${counted(testRows.length, "test image")} is shown only as a check.`;
  restart();
  replacePicture(
    root,
    "Search for prompts",
    html("div", { class: "readouts" }, ...readouts),
    html("div", { class: "menus" }, ...headings, ...cells),
    html("div", { class: "actions" }, step, reset, status),
    chart.element,
    html("p", { class: "note" }, note),
  );
}
