// Asks the server for runs and samples, and follows the folder as it changes.
"use strict";

const POLL_MILLISECONDS = 1000;

class Unanswered extends Error {}

async function ask(action, body = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const stopped = { error: "The server has stopped. Run the command again, and open its new address" };
  const answer = await fetch(action, request).then((reply) => reply.json()).catch(() => stopped);
  if (answer?.error) throw new Unanswered(answer.error);
  return answer;
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Unanswered)) return;
  event.preventDefault();
  Object.assign(byId("notice"), { textContent: `${event.reason.message}.`, hidden: false });
});
address.follow(() => (byId("notice").hidden = true));

const sampleList = listSamples({
  namesArePaths: true,
  choices: () => ask("choices"),
  find: (filters, next) => ask("find", { filters, next }),
  open: (sample) => ask("open", sample),
});

// The server's templates escape every text in the table.
function drawRuns(table) {
  const [section, parts] = [byId("runs"), "a, [tabindex]"];
  const focused = [...section.querySelectorAll(parts)].indexOf(document.activeElement);
  const { scrollTop, scrollLeft } = section.querySelector(".scroll") ?? {};
  section.innerHTML = table;
  section.querySelector(".scroll")?.scrollTo(scrollLeft, scrollTop);
  section.querySelectorAll(parts)[focused]?.focus({ preventScroll: true });
}

let shownVersion = null;
async function followFolder() {
  try {
    const changed = await ask("runs", { version: shownVersion });
    if (!changed) return;
    drawRuns(changed.table);
    await sideBySide.offer(changed.names);
    await (shownVersion === null ? address.scroll() : sampleList.refresh());
    shownVersion = changed.version;
  } finally {
    setTimeout(followFolder, POLL_MILLISECONDS);
  }
}
followFolder();
