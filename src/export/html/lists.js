// The two lists, of calls and of frames. Each shows one page at a time.

const STDERR_SHOWN = 400;

function readRows(kind) {
  return Array.from(document.querySelectorAll(`script.${kind}`), (data) => JSON.parse(data.textContent));
}

const calls = readRows("call");
const frames = readRows("frame");
const framesByNumber = new Map(frames.map((frame) => [frame.number, frame]));
const callsById = new Map(calls.map((call) => [call.id, call]));
for (const call of calls) call.frames = [];
for (const frame of frames) {
  frame.calls = frame.calls.map((id) => callsById.get(id)).filter(Boolean);
  for (const call of frame.calls) call.frames.push(frame);
}

class PagedList {
  items = [];
  start = 0;

  constructor(section, pageSize, makeRows) {
    this.section = document.getElementById(section);
    this.pageSize = pageSize;
    this.makeRows = makeRows;
    this.part("previous").addEventListener("click", () => this.turnTo(this.start - pageSize));
    this.part("next").addEventListener("click", () => this.turnTo(this.start + pageSize));
  }

  part(name) {
    return this.section.querySelector(`.${name}`);
  }

  turnTo(start) {
    if (start < 0 || start >= this.items.length) return;
    this.show(this.items, start);
    if (this.section.getBoundingClientRect().top < 0) this.section.scrollIntoView();
  }

  // Shows the page that has the item at `index`.
  show(items, index = 0) {
    this.items = items;
    this.start = index - (index % this.pageSize);
    const page = items.slice(this.start, this.start + this.pageSize);
    const end = this.start + page.length;
    this.part("rows").replaceChildren(...this.makeRows(page));
    const range = `${grouped(this.start + 1)}–${grouped(end)} of ${grouped(items.length)}`;
    this.part("count").textContent = items.length > 0 ? range : "None.";
    // A button that is really disabled would lose the focus.
    this.part("previous").ariaDisabled = this.start === 0;
    this.part("next").ariaDisabled = end === items.length;
    this.part("pager").classList.toggle("single", items.length <= this.pageSize);
  }
}

// A frame that a filter of the export left out has no link.
function frameLink(number, text) {
  if (framesByNumber.has(number)) return link(`#frame-${number}`, text);
  const missing = make("span", "dim", text);
  missing.title = "This frame is not on this page.";
  return missing;
}

function callRows(page) {
  // The axis spans the calls on the page.
  const from = Math.min(...page.map((call) => call.startMicros));
  const span = Math.max(1, ...page.map((call) => call.startMicros + call.durationMicros - from));
  const seconds = (micros) => `${(micros / 1e6).toFixed(3)} s`;
  document.querySelector(".axis").textContent = page.length > 0 ? `${seconds(from)} to ${seconds(from + span)}` : "";

  return page.map((call) => {
    const bar = make("span", `bar ${call.tone}`);
    bar.style.left = `${(99 * (call.startMicros - from)) / span}%`;
    bar.style.width = `${(99 * call.durationMicros) / span}%`;
    const response = call.response === null ? "none" : frameLink(call.response, `#${call.response}`);
    return make(
      "tr",
      "call",
      make("td", "", frameLink(call.request, `#${call.request}`)),
      make("td", "name", link(`#call-${call.request}`, call.name)),
      make("td", call.tone, call.status),
      make("td", "amount", call.duration),
      make("td", "amount dim", response),
      make("td", "wide track", bar),
    );
  });
}

function frameActions(frame) {
  const address = () => new URL(`#frame-${frame.number}`, location.href).href;
  const actions = make(
    "p",
    "links",
    copyButton(isJson(frame.text) ? "Copy JSON" : "Copy text", () => frame.text),
    copyButton("Copy link", address),
  );
  if (frame.calls.length === 1) {
    const [{ request, response }] = frame.calls;
    if (request !== frame.number) actions.append(frameLink(request, `Request #${request}`));
    if (response !== null && response !== frame.number) actions.append(frameLink(response, `Response #${response}`));
  }
  for (const number of frame.findings) actions.append(link(`#finding-${number}`, `Finding ${number}`));
  return actions;
}

function frameRow(frame) {
  const row = make(
    "summary",
    "row",
    make("span", frame.findings.length > 0 ? "marked" : "dim", `${frame.number}`),
    make("span", "dim", frame.time),
    make("span", frame.tone, frame.arrow),
    make("span", frame.tone, frame.name),
    make("span", "dim", frame.messageId),
    make("span", "", frame.duration),
    make("span", frame.statusTone, frame.status),
    make("span", "dim", frame.size),
    make("span", "", frame.summary),
  );
  // A stack trace needs its indents, and the room of the columns that it has no use for.
  if (frame.tone === "stderr") {
    row.replaceChildren(...[...row.children].slice(0, 3), make("span", "line", frame.text.slice(0, STDERR_SHOWN)));
  }
  const details = make("details", "frame", row);
  details.id = `frame-${frame.number}`;
  const makeDetail = () =>
    make("div", "detail", frameActions(frame), make("div", "dim head", frame.head.join("\n")), content(frame.text));
  frame.open = fillWhenOpened(details, makeDetail);
  row.addEventListener("click", () => {
    if (!details.open) history.replaceState(history.state, "", `#${details.id}`);
  });
  return details;
}

const callList = new PagedList("calls", 25, callRows);
const frameList = new PagedList("frames", 300, (page) => page.map(frameRow));
