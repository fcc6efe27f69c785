// The labelling page. It moves on only once the server has saved a choice.
"use strict";

const CHOICES = {
  good: { label: "Good", key: "g", tone: "pass" },
  bad: { label: "Bad", key: "b", tone: "fail" },
  a: { label: "A is better", key: "a", tone: "s0" },
  b: { label: "B is better", key: "b", tone: "s0" },
  tie: { label: "Tie", key: "t", tone: "s4" },
  neither: { label: "Neither", key: "n", tone: "s4" },
};
const page = Object.fromEntries([...document.querySelectorAll("[id]")].map((node) => [node.id, node]));
const visited = [];
let state = null;
let isWaiting = false;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function tell(place, text) {
  place.textContent = text;
  place.hidden = !text;
}

// A key that is pressed meanwhile is dropped, or it would grade an output that nobody has seen.
async function send(action, body, complaints = page.notice) {
  if (isWaiting) return false;
  isWaiting = true;
  try {
    const reply = await fetch(action, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
    const answer = await reply.json();
    if (answer.error) tell(complaints, `Not saved: ${answer.error}.`);
    else draw(answer);
    return !answer.error;
  } catch {
    tell(complaints, "Not saved: the server has stopped. All earlier choices are safe. Run the command again, and open its new address.");
    return false;
  } finally {
    isWaiting = false;
  }
}

function draw(latest) {
  state = latest;
  const { item, choices, criteria, done, total } = state;
  Object.assign(page.progress, { value: done, max: total });
  page.count.textContent = `${done} of ${total} saved`;
  page.version.textContent = `version ${state.version}`;
  page.criteria.replaceChildren(
    ...criteria.map((one) => element("p", {}, element("b", {}, one.name), one.description)),
    criteria.length ? "" : element("p", { className: "muted" }, "None yet. Grade by your own judgement, and write them down as they come to you."),
  );
  const flips = state.regraded && `${state.flipped} of ${state.regraded} flipped when graded again.`;
  tell(page.drift, [state.to_revisit && `${state.to_revisit} to revisit.`, flips].filter(Boolean).join(" "));
  const revisiting = item?.earlier && `You graded this ${item.earlier} before the criteria changed.`;
  tell(page.notice, item ? revisiting || "" : "That is all of them. Stop the server with Ctrl-C to see what comes next.");
  page.asked.hidden = !item?.request;
  page.request.textContent = item?.request ?? "";
  const answers = item?.answers ?? [];
  const title = (number) => (answers.length > 1 ? `Answer ${"AB"[number]}` : "Answer");
  page.answers.replaceChildren(
    ...answers.map((text, number) => element("div", { className: "card" }, element("h4", {}, title(number)), element("pre", {}, text))),
  );
  page.choices.replaceChildren(
    ...(item ? choices : []).map((choice) => {
      const { label, key, tone } = CHOICES[choice];
      const properties = { className: tone, ariaPressed: String(item.given === choice), onclick: () => choose(choice) };
      return element("button", properties, `${label} `, element("kbd", {}, key.toUpperCase()));
    }),
  );
  scrollTo(0, 0);
}

async function leave(action, body) {
  const key = state?.item?.key;
  if (key && (await send(action, { key, show: state.after, ...body }))) visited.push(key);
}

const choose = (choice) => leave("choose", { choice });
const skip = () => leave("state", {});
const back = async () => visited.length && (await send("state", { show: visited.at(-1) })) && visited.pop();

function addRow({ name = "", description = "" } = {}) {
  const field = (value, label) => element("input", { value, placeholder: label, ariaLabel: label });
  page.rows.append(element("div", {}, field(name, "Name"), field(description, "What a good answer does")));
  page.rows.lastChild.firstChild.focus();
}

function edit() {
  page.rows.replaceChildren();
  tell(page.complaint, "");
  page.editor.showModal();
  [...state.criteria, {}].forEach((one) => addRow(one));
}

async function save() {
  const criteria = [...page.rows.children].map(({ children: [name, description] }) => ({ name: name.value, description: description.value }));
  if (await send("criteria", { criteria }, page.complaint)) page.editor.close();
}

for (const [id, action] of Object.entries({ back, skip, edit, save, add: () => addRow(), cancel: () => page.editor.close() })) {
  page[id].onclick = action;
}
document.onkeydown = (event) => {
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  if (page.editor.open) return void (event.key === "Enter" && isChord && save());
  const choice = state?.choices.find((one) => CHOICES[one].key === event.key.toLowerCase());
  const action = choice ? () => choose(choice) : { ArrowLeft: back, ArrowRight: skip, e: edit, E: edit }[event.key];
  if (!action || isChord || event.repeat) return;
  event.preventDefault();
  action();
};
send("state", {});
