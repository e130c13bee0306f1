// Filters and sorts the lists, and follows the page's addresses.

const [search, tool, outcome, problems, clear] = ["search", "tool", "status", "problems", "clear"].map((id) =>
  document.getElementById(id),
);
const GRAVITY = ["error", "warning"];
const SORT_KEYS = {
  start: (call) => call.startMicros,
  name: (call) => call.name,
  status: (call) => (GRAVITY.includes(call.tone) ? `${GRAVITY.indexOf(call.tone)}${call.status}` : call.status),
  duration: (call) => -call.durationMicros,
};

// Set by an address such as #call-7: { kind: "call" or "finding", number }.
let scope;
let order = { key: "start", isReversed: false };

function hasFailed(call) {
  return call.tone === "error";
}

function isProblem(frame) {
  const isBad = [frame.tone, frame.statusTone].some((tone) => tone === "error" || tone === "invalid");
  return isBad || frame.findings.length > 0 || frame.calls.some(hasFailed);
}

// What a frame is searched by: its text as it is shown, without the escapes of JSON, or of JSON in JSON.
function searchedText(frame) {
  const unescaped = frame.text.replace(/\\+(?:u([0-9a-fA-F]{4})|(["/]))?/g, (_, digits, character) => {
    if (digits) return String.fromCharCode(parseInt(digits, 16));
    return character ?? "\\";
  });
  return [frame.name, frame.status, frame.summary, ...frame.head, unescaped].join("\n").toLowerCase();
}

function hasWord(frame, word) {
  frame.searched ??= searchedText(frame);
  // The tree shows a key without its quotes.
  const spellings = [word, word.replace(":", '":'), word.replace(/\\+(")|(\\)+/g, "$1$2")];
  return spellings.some((spelling) => frame.searched.includes(spelling));
}

function isInScope(frame) {
  if (!scope) return true;
  if (scope.kind === "finding") return frame.findings.includes(scope.number);
  if (frame.calls.length > 0) return frame.calls.some((call) => [call.request, call.response].includes(scope.number));
  // Stderr, a notification or an event counts while the call was open.
  const call = framesByNumber.get(scope.number)?.calls[0];
  return call !== undefined && frame.number > call.request && frame.number < (call.response ?? Infinity);
}

function isChosen({ name, status }) {
  return (!tool.value || tool.value === name) && (!outcome.value || outcome.value === status);
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const isFound = (frame) => isInScope(frame) && words.every((word) => hasWord(frame, word));
  const keepsFrame = (frame) =>
    (isChosen(frame) || frame.calls.some(isChosen)) && (!problems.checked || isProblem(frame)) && isFound(frame);
  const isProblemCall = (call) => hasFailed(call) || call.frames.some((frame) => frame.findings.length > 0);
  const keepsCall = (call) => isChosen(call) && (!problems.checked || isProblemCall(call)) && call.frames.some(isFound);

  frameList.show(frames.filter(keepsFrame));
  callList.show(sorted(calls.filter(keepsCall)));
  clear.hidden = !(scope || search.value || tool.value || outcome.value || problems.checked);
  clear.textContent = scope ? `Only ${scope.kind} #${scope.number}. Show all` : "Show all";
}

function currentFilters() {
  return { scope, search: search.value, tool: tool.value, status: outcome.value, problems: problems.checked };
}

// A filter that `chosen` does not have is turned off.
function setFilters(chosen) {
  scope = chosen.scope;
  search.value = chosen.search ?? "";
  tool.value = chosen.tool ?? "";
  outcome.value = chosen.status ?? "";
  problems.checked = chosen.problems ?? false;
  filter();
}

function sorted(list) {
  const keyOf = SORT_KEYS[order.key];
  const direction = order.isReversed ? -1 : 1;
  return list.sort((first, second) => {
    if (keyOf(first) === keyOf(second)) return first.request - second.request;
    return keyOf(first) < keyOf(second) ? -direction : direction;
  });
}

function sortBy(key, isReversed) {
  order = { key, isReversed };
  for (const heading of document.querySelectorAll("[data-sort]")) {
    // The slowest call comes first.
    const isDescending = isReversed !== (key === "duration");
    const direction = isDescending ? "descending" : "ascending";
    heading.parentElement.ariaSort = heading.dataset.sort === key ? direction : null;
  }
  callList.show(sorted(callList.items));
}

function revealFrame(frame) {
  if (!frameList.items.includes(frame)) setFilters({});
  const element = () => document.getElementById(`frame-${frame.number}`);
  if (!element()) frameList.show(frameList.items, frameList.items.indexOf(frame));
  frame.open();
  element().querySelector("summary").focus({ preventScroll: true });
  element().scrollIntoView();
}

function showFrames(filters) {
  setFilters(filters);
  frameList.section.scrollIntoView();
}

// Returns false for an address that the browser can follow by itself.
function follow(address) {
  const [, kind, digits] = address.match(/^#(.*?)(?:-(\d+))?$/) ?? [];
  const number = Number(digits);
  if (kind === "frame" && framesByNumber.has(number)) {
    revealFrame(framesByNumber.get(number));
  } else if (kind === "call") {
    showFrames({ scope: { kind, number } });
  } else if (kind === "frames-of-finding") {
    showFrames({ scope: { kind: "finding", number } });
  } else if (kind === "problems") {
    showFrames({ problems: true });
  } else {
    return false;
  }
  return true;
}

function offer(select, values) {
  for (const value of [...new Set(values)].filter(Boolean).sort()) select.append(new Option(visible(value), value));
}

document.addEventListener("click", (event) => {
  const clicked = event.target.closest("a");
  if (!clicked || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // For the way back.
  history.replaceState(currentFilters(), "");
  if (clicked.dataset.tool !== undefined) {
    setFilters({ tool: clicked.dataset.tool });
  } else if (clicked.hash === location.hash && follow(clicked.hash)) {
    // The browser reports no change of address when a link is clicked a second time.
    event.preventDefault();
  }
});
window.addEventListener("hashchange", () => (history.state ? setFilters(history.state) : follow(location.hash)));
document.getElementById("filters").addEventListener("input", filter);
clear.addEventListener("click", () => {
  history.replaceState(null, "", "#frames");
  setFilters({});
  search.focus();
});
for (const heading of document.querySelectorAll("[data-sort]")) {
  const key = heading.dataset.sort;
  heading.addEventListener("click", () => sortBy(key, order.key === key && !order.isReversed));
}

offer(tool, [...calls, ...frames].map((row) => row.name));
offer(outcome, [...calls, ...frames].map((row) => row.status));
filter();
sortBy("start", false);
follow(location.hash);
