// The labelling page. The server holds every answer, and this shows its state. Users' text enters the document only
// as text nodes and attribute values, through `make`.

const TOKEN = new URLSearchParams(location.search).get("token");
const POLL_MS = 700, PATIENCE_MS = 15000, MATCHES = 6, SVG = "http://www.w3.org/2000/svg";
const LOST = "The server does not answer. Earlier answers are saved. Run the command again, and open its new address.";
const VERDICTS = [
  { name: "confirmed", title: "Confirm", key: "Y", example: "It becomes a seed", colour: "var(--alert)" },
  { name: "cleared", title: "Clear", key: "N", example: "It does not belong", colour: "#1a9e77" },
];

let state = null; // The server's last word.
let item = null; // The item on show. Its choices keep their order while it is, whatever the model learns.
let offered = [], selected = 0; // The choices that are listed now, and the one that Enter takes.
let changes = 0, sending = false; // A reply to a poll that a change has overtaken is out of date.
let renamed = null;

const $ = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;
const plain = (name) => name.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
const address = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token: TOKEN })}`;
const colourOf = (name) => (state.review ? VERDICTS : state.classes).find((each) => each.name === name)?.colour;
const tally = (name) => `${count(state.classes.find((each) => each.name === name)?.count ?? 0)} labelled`;

/** An element from "tag.class.class", its attributes, handlers and style, and its children. */
function make(kind, { style = {}, ...attributes } = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const drawn = ["svg", "line", "circle", "text", "g", "title"].includes(tag);
  const element = drawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Replace an element's children only if `facts` have changed, so that polling disturbs no click or focus. */
function fill(id, facts, build) {
  const element = $(id), key = JSON.stringify(facts);
  if (element.facts !== key) element.replaceChildren(...build().flat().filter(Boolean));
  element.facts = key;
}

const dot = (name) => make("i.dot", { style: { "--colour": colourOf(name) ?? "var(--rule)" } });
const named = (name) => [dot(name), make("bdi", {}, name)];
const bar = (share, colour) => make("span.bar", { style: { "--colour": colour } }, make("i", { style: { width: percent(share) } }));

// Talking to the server

async function ask(path, query, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const signal = path === "predictions.csv" ? null : AbortSignal.timeout(PATIENCE_MS);
  const reply = await fetch(address(path, query), { ...options, signal }).catch(() => null);
  const lost = !reply || reply.status === 403;
  document.body.classList.toggle("offline", lost);
  if (lost || !reply.ok) throw new Error(lost ? LOST : await reply.text());
  return reply;
}

/** Show a problem. One that a change met stays until a change succeeds, and one that a poll met until a poll does. */
function complain(message, source) {
  if (!message && source === "poll" && $("problem").source !== "poll") return;
  Object.assign($("problem"), { textContent: message ?? "", hidden: !message, source });
}

/** Send a change, or open another item. The page moves on only when the server has replied. */
async function act(path, query, body) {
  if (sending) return;
  sending = true;
  changes++;
  const typed = $("search").value;
  $("search").value = "";
  try {
    show(await (await ask(path, query, body)).json(), true);
    complain(null, "change");
    if ($("work").getBoundingClientRect().top < 0) $("work").scrollIntoView();
  } catch (error) {
    $("search").value = typed;
    if (item) item.seen = item.label; // Once told of another tab's answer, the user may replace it.
    complain(error.message === LOST || !body ? error.message : `Not saved. ${error.message}`, "change");
  }
  sending = false;
}

/** Whoever settles a doubt is taken to the next one. */
async function answer(label) {
  if (!item || sending) return;
  const { row, seen } = item, doubted = state.doubts.some((doubt) => doubt.row === row);
  await act("answer", {}, { row, label, seen });
  if (doubted && item?.row !== row && state.doubts.length) await open(state.doubts[0].row);
}

const skip = () => item && act("skip", {}, { row: item.row });
const undo = () => state.undoable && act("undo", {}, {});
const open = (row) => act("state", { row });

async function poll() {
  const before = changes;
  try {
    const fresh = sending ? null : await (await ask("state", item ? { row: item.row } : {})).json();
    if (fresh && before === changes) {
      show(fresh, !item);
      complain(fresh.notice || null, "poll");
    }
  } catch (error) {
    complain(error.message, "poll");
  }
  setTimeout(poll, POLL_MS);
}

async function download() {
  $("download").disabled = $("download").waiting = true;
  try {
    const href = URL.createObjectURL(await (await ask("predictions.csv")).blob());
    make("a", { href, download: state.review ? "ranking.csv" : "predictions.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  } catch (error) {
    complain(error.message, "change");
  }
  $("download").waiting = false;
}

// Showing the state

function show(fresh, moved) {
  state = fresh;
  if (moved) {
    item = fresh.item && { ...fresh.item, seen: fresh.item.label };
    selected = 0;
    showItem();
  } else {
    Object.assign(item, { label: fresh.item.label, word: fresh.item.word });
    if (fresh.item.reasons?.length) item.reasons = fresh.item.reasons;
    const gone = ({ name }) => !fresh.classes.some((each) => each.name === name);
    if (item.choices?.length === 0 || item.choices?.some(gone)) item.choices = fresh.item.choices;
  }
  document.querySelector("main").hidden = false;
  document.body.classList.toggle("review", state.review);
  $("job").textContent = state.review ? "Review" : "Labelling";
  $("status").textContent = `Saved in ${state.file}${state.learning ? " · Learning…" : ""}`;
  $("download").textContent = state.review ? "Download the ranking" : "Download predictions";
  $("download").disabled = !state.predicts || $("download").waiting;
  $("undo").disabled = !state.undoable;
  $("skip").disabled = $("search").disabled = !item;
  $("search").hidden = state.review;
  $("class-list").hidden = state.review || !state.classes.length;
  if (item) fill("current", item.word, () => [item.label && make("span.chip", {}, dot(item.label), make("bdi", {}, item.word))]);
  showFacts();
  showChoices();
  showReasons();
  requestAnimationFrame(() => setTimeout(showLists)); // The item is painted first, as it is what the user waits for.
  // The keys work without the focus, which on a touch screen would raise a keyboard over the item.
  if (moved && document.activeElement !== $("search")) document.activeElement.blur();
}

function showFacts() {
  const fact = (value, caption, note, kind = "div") => make(kind, {}, make("b", {}, `${value} `, make("small", {}, note)), caption);
  const { labelled, size, skipped, accuracy, doubted, note, classes, review } = state;
  fill("facts", [labelled, skipped, accuracy, doubted, note, classes], () => {
    const passed = skipped ? `${count(skipped)} skipped` : "";
    const doubts = fact(count(doubted), `${review ? "seed" : "label"}${doubted === 1 ? "" : "s"} in doubt`, "", doubted ? "div.alert" : "div");
    if (review) {
      const [yes, no] = classes.map((verdict) => verdict.answered);
      const share = yes + no ? `${percent(yes / (yes + no))} of reviewed` : "";
      return [fact(count(yes + no), "reviewed", passed), fact(count(yes), "confirmed", share), fact(count(no), "cleared"), doubts];
    }
    return [
      fact(count(labelled), `labelled, of ${count(size)}`, passed),
      fact(count(classes.length), classes.length === 1 ? "class" : "classes"),
      accuracy
        ? fact(percent(accuracy.value), "estimated accuracy", `${percent(accuracy.low)} to ${percent(accuracy.high)}`)
        : fact("–", "accuracy not estimated"),
      doubts,
    ];
  });
  Object.assign($("note"), { textContent: note, hidden: !note });
}

function showItem() {
  if (!item) {
    const back = state.skipped ? " Skipped items can be opened from the latest answers." : "";
    return $("item").replaceChildren(make("p.prose", {}, "Nothing is left to ask about."), make("p", {}, back));
  }
  const prose = item.cells.filter((cell) => cell.prose), others = item.cells.filter((cell) => !cell.prose);
  const picture = (place) => make("img", {
    src: address(`picture/${place}`, { row: item.row }),
    alt: "The item's picture",
    load: ({ target }) => target.classList.toggle("tiny", target.naturalHeight < 100),
    error: ({ target }) => target.replaceWith(make("p", {}, "The picture that this row names is not on this machine.")),
  });
  $("item").replaceChildren(
    make("div.heading", {}, make("bdi", {}, item.name), item.id && make("small", {}, item.id), make("span", { id: "current" }),
      item.novelty > 0.5 && make("span.chip", {}, "Perhaps of a new class")),
    ...item.pictures.map(picture),
    ...prose.map((cell) => make("div", {},
      prose.length > 1 && make("small", {}, cell.column),
      make(cell.text.length > 280 ? "p.prose.long" : "p.prose", { dir: "auto" }, cell.text))),
    make("dl", {}, others.map((cell) => make("div", {}, make("dt", {}, cell.column), make("dd", { dir: "auto" }, cell.text)))),
  );
  $("item").scrollTop = 0;
  const shown = item;
  if (item.linked) {
    ask("around", { row: item.row })
      .then((reply) => reply.json())
      .then((around) => shown === item && $("item").append(network(around)), () => {}); // The next poll tells of a failure.
  }
}

/** The item in the middle of a ring of its neighbours. A hollow one has no label, and is coloured as predicted. */
function network({ count: all, neighbours, links }) {
  if (!all) return make("p", {}, "It has no link in the network.");
  const short = (text) => (text.length > 18 ? `${text.slice(0, 17)}…` : text);
  const rise = Math.max(70, 12 * neighbours.length);
  const spots = neighbours.map((_, place) => {
    const angle = (2 * Math.PI * (place + 0.5)) / (neighbours.length + (neighbours.length % 2));
    return [105 * Math.sin(angle), -rise * Math.cos(angle)];
  });
  const line = (kind, [x1, y1], [x2, y2]) => make(kind, { x1, y1, x2, y2 });
  const nodes = neighbours.map(({ name, ways, label, word, predicted }, place) => {
    const [cx, cy] = spots[place], colour = colourOf(label ?? predicted) ?? "var(--muted)";
    const side = { x: cx + (cx < 0 ? -12 : 12), "text-anchor": cx < 0 ? "end" : "start" };
    const remarks = [word ?? (predicted && `${predicted}?`), ways.map((way) => (ways.length > 1 ? way.split(" ")[0] : way)).join(", ")];
    const lines = [name, ...remarks.filter(Boolean)], top = cy + cy / 9 + 4 - 6.5 * (lines.length - 1);
    return make("g", {},
      make("title", {}, [name, remarks[0], ...ways].filter(Boolean).join("\n")),
      make("circle", { cx, cy, r: 6, style: { fill: label ? colour : "var(--card)", stroke: colour, "stroke-width": 2 } }),
      lines.map((text, number) => make(number ? "text.label" : "text", { ...side, y: top + 13 * number }, short(text))));
  });
  const caption = all > spots.length ? `${spots.length} of its ${count(all)} neighbours` : "Its neighbours";
  return make("div", {},
    make("svg", { viewBox: `-245 ${-rise - 35} 490 ${2 * rise + 70}`, role: "img", "aria-label": caption },
      links.map(([one, other]) => line("line.aside", spots[one], spots[other])),
      spots.map((spot) => line("line", [0, 0], spot)),
      make("circle", { r: 10, style: { fill: "var(--ink)" } }),
      nodes),
    make("small", {}, `${caption}. ${state.review ? "" : "Hollow ones have no label yet."}`));
}

/** The classes in which each typed word occurs: the exact one, then those where words start so, the likeliest first. */
function matches(typed) {
  const words = plain(typed).split(/[ _]+/), likely = new Map(item.choices.map((choice) => [choice.name, choice]));
  const spaced = (name) => ` ${plain(name).replace(/[_\-/.]/g, " ")}`;
  const exact = (name) => plain(name) === plain(typed);
  const fit = ({ name, chance }) => 4 * exact(name) + 2 * words.every((word) => spaced(name).includes(` ${word}`)) + (chance ?? 0);
  const found = state.classes
    .filter(({ name }) => words.every((word) => plain(name).includes(word)))
    .map(({ name }) => likely.get(name) ?? { name })
    .sort((one, other) => fit(other) - fit(one));
  if (found.some(({ name }) => exact(name))) return found.slice(0, MATCHES);
  const created = { name: typed.trim(), example: "Create this class", fresh: true }, others = found.slice(0, MATCHES - 1);
  return /^[\d\s]+$/.test(typed) ? [created, ...others] : [...others, created]; // 1 is no short form of 10.
}

function showChoices() {
  const typed = $("search").value;
  // Where a name starts with a digit, or the user has begun with a space, digits are typed like any other sign.
  const keyed = !typed && !state.classes.some(({ name }) => /^\d/.test(name));
  if (!item) offered = [];
  else if (state.review) offered = VERDICTS;
  else if (typed.trim()) offered = matches(typed);
  else offered = item.choices.slice(0, MATCHES).map((choice, place) => ({ ...choice, key: keyed ? String(place + 1) : null }));
  selected = Math.max(0, Math.min(selected, offered.length - 1));
  fill("choices", [offered, selected, !item], () => {
    if (item && !offered.length) return [make("p", {}, "There are no classes yet. Type a name for this item's class, and press Enter.")];
    return offered.map(({ name, title, key, chance, example, fresh }, place) => {
      const chosen = !state.review && place === selected;
      return make("button.choice", { role: "option", "aria-selected": chosen, title: name, click: () => answer(name) },
        make("kbd", {}, key ?? (chosen ? "↵" : "")),
        make("span", {}, make("span.name.clip", {}, fresh ? "+ " : dot(name), make("bdi", {}, title ?? name)), make("small.clip", {}, example || tally(name))),
        typeof chance === "number" && make("span.meter", {}, bar(chance, colourOf(name)), make("span", {}, percent(chance))));
    });
  });
  const creates = offered.length > 1 && offered.at(-1).fresh;
  $("hint").textContent = state.review || !offered.length ? "" : creates ? "Shift+Enter creates" : "Enter accepts";
}

function showReasons() {
  const reasons = item?.reasons ?? [];
  fill("reasons", [state.review, !item, reasons, item?.label, state.learning && !reasons.length], () => state.review && item ? [
    make("h2", {}, item.label ? "Does it belong?" : "Why it is a lead"),
    reasons.map(({ path, share }) => make("div.reason", {}, make("bdi", {}, path), share && make("small", {}, percent(share)))),
    !reasons.length && !item.label && make("p", {}, state.learning ? "Working out the reason…" : "No path to a seed is at hand."),
  ] : []);
}

function showLists() {
  const { latest, doubts, classes, review } = state;
  const entry = (kind, { row, caption }, ...verdict) =>
    make(kind, { title: caption, click: () => open(row) }, make("bdi.clip", {}, caption), make("span.clip", {}, ...verdict));
  fill("latest", [latest, classes], () => latest.length
    ? latest.map((each) => entry("button.entry", each, each.label ? named(each.label) : make("small", {}, "skipped")))
    : [make("p", {}, "None yet. They will be listed here, and a click opens one again.")]);
  $("doubts-title").textContent = review ? "Doubtful seeds" : "Doubtful labels";
  fill("doubts", [doubts, classes], () => doubts.length
    ? doubts.map((each) => entry("button.entry.stacked", each, `${percent(each.trust)} trust`,
      each.likelier && [" in ", ...named(each.label), ", likelier ", ...named(each.likelier)]))
    : [make("p", {}, "None. Those that do not fit the rest will be listed here, to correct or to keep.")]);
  const most = Math.max(...classes.map((each) => each.count));
  fill("classes", classes, () => classes.toSorted((one, other) => one.name.localeCompare(other.name, [], { numeric: true })).map(
    ({ name, count: labels, colour }) => make("div", {},
      make("div.line", {},
        make("button.clip", { title: name, click: () => answer(name) }, name),
        make("button.edit", { "aria-label": `Rename ${name}`, click: () => startRenaming(name) }, "rename"),
        make("b", {}, count(labels))),
      bar(labels / most, colour))));
}

// Renaming and merging

function startRenaming(name) {
  renamed = name;
  $("names").replaceChildren(...state.classes.filter((each) => each.name !== name).map((each) => make("option", { value: each.name })));
  $("new-name").value = name;
  showRenaming();
  $("renaming").showModal();
  $("new-name").select();
}

function showRenaming() {
  const twin = state.classes.find(({ name }) => name !== renamed && plain(name) === plain($("new-name").value));
  $("rename").textContent = twin ? "Merge" : "Rename";
  $("renaming-effect").textContent = twin ? `The labels of “${renamed}” join “${twin.name}”.` : `A new name for “${renamed}”.`;
}

function finishRenaming() {
  $("renaming").close();
  if ($("new-name").value !== renamed) act("rename", {}, { old: renamed, new: $("new-name").value, row: item?.row });
}

// Keys

function press(event) {
  if (!state || event.isComposing || event.altKey) return;
  const { key, target } = event, typed = $("search").value, command = event.ctrlKey || event.metaKey;
  const keyed = offered.find((choice) => choice.key?.toLowerCase() === key.toLowerCase());
  let action = null;
  if ($("renaming").open) action = key === "Enter" && target === $("new-name") && finishRenaming;
  else if (command) action = key === "z" && !typed && undo;
  else if (key === "Enter" && target.tagName !== "BUTTON" && offered.length && !state.review) {
    action = () => answer(event.shiftKey && typed.trim() ? typed : offered[selected].name);
  } else if ((key === "ArrowDown" || key === "ArrowUp") && offered.length && !state.review) {
    action = () => (selected = (selected + offered.length + (key === "ArrowUp" ? -1 : 1)) % offered.length);
  } else if (key === "Escape") action = () => ($("search").value = "");
  else if (key === "ArrowRight" && !typed) action = skip;
  else if (key === "ArrowLeft" && !typed) action = undo;
  else if (keyed) action = () => answer(keyed.name);
  else if (key.length === 1 && (key !== " " || target.tagName !== "BUTTON")) $("search").focus();
  if (!action) return;
  event.preventDefault();
  if (event.repeat && key !== "ArrowDown" && key !== "ArrowUp") return; // A key that is held down answers only once.
  action();
  if (!sending) showChoices();
}

addEventListener("keydown", press);
$("search").addEventListener("input", () => {
  selected = 0;
  showChoices();
});
$("new-name").addEventListener("input", showRenaming);
const clicks = { skip, undo, download, rename: finishRenaming, cancel: () => $("renaming").close() };
for (const [id, action] of Object.entries(clicks)) $(id).addEventListener("click", action);
poll();
