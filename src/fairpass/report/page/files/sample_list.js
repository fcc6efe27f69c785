// The filters, the list of samples and the chosen sample, which all follow the page's address.
"use strict";

// A source has `choices()` for the filters, `find(filters, next)` for a page of rows, and `open(sample)`.
// It sets `namesArePaths` if each run's name is a folder's path.
function listSamples(source) {
  const [form, list, pane] = ["filters", "list", "sample"].map(byId);
  const fields = [...form.querySelectorAll("input, select")];
  const ROWS_IN_SIGHT = 8;
  const NO_SAMPLE = { of: "", task: "", sample: "" };
  const nameOf = (sample) => (sample ? JSON.stringify([sample.run, sample.task, sample.number]) : "");
  let [listing, shown, runs] = [{ rows: [] }, null, []];

  async function offerChoices() {
    const { hasCosts, ...choices } = await source.choices();
    runs = choices.run;
    form.elements.cost.hidden = !hasCosts;
    for (const [name, values] of Object.entries(choices)) {
      const select = form.elements[name];
      const known = new Set([...select.options].map((option) => option.value));
      const label = ["reason", "flag"].includes(name) ? spaced : String;
      for (const value of values) if (!known.has(value)) select.add(new Option(label(value), value));
      select.hidden = values.length < 2 && !["reason", "flag"].includes(name);
    }
  }

  // A row has little room, so it leaves out the folders unless another run's name ends alike.
  function shortName(run) {
    const end = (name) => name.split("/").at(-1);
    return source.namesArePaths && runs.every((other) => other === run || end(other) !== end(run)) ? end(run) : run;
  }

  function rowFor(sample, place) {
    const origin = `${runs.length > 1 ? `${shortName(sample.run)} · ` : ""}sample ${sample.number}`;
    const top = make("div", "", make("b", "", sample.task), make("span", "muted", origin));
    const row = make("div", "row", top, make("div", "", badges(sample), make("span", "muted", sample.gist)));
    row.setAttribute("role", "option");
    return Object.assign(row, { id: `row-${place}`, onclick: () => choose(sample) });
  }

  // A search of a large run comes in parts, some of which are empty.
  async function addRows(own = listing) {
    if (own.isLoading || own.next === null) return;
    own.isLoading = true;
    const wanted = own.rows.length + 4 * ROWS_IN_SIGHT;
    do {
      const { rows, next, count, total } = await source.find(own.filters, own.next).catch((error) => {
        own.isLoading = false;
        throw error;
      });
      if (own !== listing) return;
      if (own.next === undefined) list.replaceChildren();
      list.append(...rows.map((sample, place) => rowFor(sample, own.rows.length + place)));
      Object.assign(own, { next, rows: [...own.rows, ...rows] });
      const found = count ?? own.rows.length;
      byId("count").value = `${written(found)}${count === null && next !== null ? " or more" : ""} of ${written(total)}`;
      showChosen();
    } while (own.next !== null && own.rows.length < wanted);
    own.isLoading = false;
  }

  function chosen() {
    if (address.get("task")) return { run: address.get("of"), task: address.get("task"), number: Number(address.get("sample")) };
    const first = listing.rows.slice(0, ROWS_IN_SIGHT);
    return first.find((one) => one.outcome !== "pass" || one.flags.length) ?? first[0];
  }

  const placeOf = (sample) => listing.rows.findIndex((one) => nameOf(one) === nameOf(sample));
  const choose = (sample, step) => address.change("samples", { of: sample.run, task: sample.task, sample: sample.number }, step);

  async function showChosen() {
    const sample = chosen();
    const place = placeOf(sample);
    const row = list.children[place];
    list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    row?.setAttribute("aria-selected", true);
    list[row ? "setAttribute" : "removeAttribute"]("aria-activedescendant", row?.id);
    const wanted = JSON.stringify([nameOf(sample), listing.rows[place]?.reason, listing.filters.search]);
    if (wanted === shown) return;
    shown = wanted;
    if (row) list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight));
    const found = sample && (await source.open(sample));
    if (wanted !== shown) return;
    if (!found) return pane.replaceChildren(make("p", "muted", sample ? "There is no such sample here." : "No sample matches."));
    showSample(pane, found.sample, found.details);
    markMatches(pane, listing.filters.search.toLowerCase());
  }

  function followAddress() {
    const filters = Object.fromEntries(fields.map(({ name }) => [name, address.get(name)]));
    for (const field of fields) if (field.value.trim() !== filters[field.name]) field.value = filters[field.name];
    if (JSON.stringify(filters) === JSON.stringify(listing.filters)) return listing.next !== undefined && showChosen();
    list.scrollTop = 0;
    listing = { filters, rows: [] };
    return addRows();
  }

  form.oninput = ({ target }) => address.change("samples", { [target.name]: target.value.trim(), ...NO_SAMPLE }, target.matches("input") && target.name);
  form.onsubmit = (event) => event.preventDefault();
  list.onscroll = () => list.scrollHeight - list.scrollTop < 3 * list.clientHeight && addRows();
  list.onkeydown = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const place = placeOf(chosen()) + step;
    if (place >= listing.rows.length) await addRows();
    if (listing.rows[place]) choose(listing.rows[place], "arrow");
  };
  const started = offerChoices().then(() => address.follow(followAddress));

  return {
    // Lists the samples again, unless that would take the reader's place in a long list or a search.
    async refresh() {
      await started;
      await offerChoices();
      if (list.scrollTop || listing.filters.search || listing.isLoading) return;
      listing = { rows: [] };
      await followAddress();
    },
  };
}
