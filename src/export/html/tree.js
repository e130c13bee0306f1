// Shows a frame's text: JSON as a tree, and all of it in portions, so that no size stalls the page.

const MEMBERS_AT_ONCE = 100;
const CHARACTERS_AT_FIRST = 2000;
const CHARACTERS_AT_ONCE = 50000;
// How many lines of a tree are open at first.
const OPEN_LINES = 300;
const OPEN_DEPTH = 8;

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function endOfString(text, start) {
  for (let quote = text.indexOf('"', start + 1); ; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
}

// Takes valid JSON. JSON.parse would round big integers and drop repeated keys, so values keep their spelling.
function parse(text) {
  const nextToken = /[{}[\]"]|[\w.+-]+/g;
  const top = { members: [] };
  const open = [top];
  let key;
  for (let found = nextToken.exec(text); found; found = nextToken.exec(text)) {
    let token = found[0];
    if (token === '"') {
      nextToken.lastIndex = endOfString(text, found.index);
      token = text.slice(found.index, nextToken.lastIndex);
    }
    const holder = open.at(-1);
    if (token === "}" || token === "]") {
      open.pop();
    } else if (holder.token === "{" && key === undefined) {
      key = token;
    } else {
      const isContainer = token === "{" || token === "[";
      const node = { key, token, members: isContainer ? [] : undefined };
      holder.members.push(node);
      if (isContainer) open.push(node);
      key = undefined;
    }
  }
  return top.members[0];
}

// Fills `container` with the first portion of `count` things, and a button for the next.
function inPortions(container, { count, first, step, unit }, makePortion) {
  let shown = 0;
  const more = button("", () => show(step));
  function show(size) {
    const end = Math.min(count, shown + size);
    more.before(...makePortion(shown, end));
    shown = end;
    more.textContent = `Show more (${grouped(count - shown)} ${unit} left)`;
    if (shown === count) more.remove();
  }
  container.append(more);
  show(first);
  return container;
}

function longText(className, text) {
  const portions = { count: text.length, first: CHARACTERS_AT_FIRST, step: CHARACTERS_AT_ONCE, unit: "characters" };
  // A portion must not begin in the middle of a surrogate pair.
  const boundary = (at) => (/[\udc00-\udfff]/.test(text.charAt(at)) && at > 0 ? at + 1 : at);
  const makePortion = (start, end) => [make("span", "", text.slice(boundary(start), boundary(end)))];
  return inPortions(make("span", className), portions, makePortion);
}

// `budget.lines` counts down as nodes are opened.
function tree({ key, token, members }, depth, budget) {
  const name = key === undefined ? "" : longText("key", `${JSON.parse(key)}: `);
  if (token.startsWith('"')) return make("div", "", name, longText("string", `"${JSON.parse(token)}"`));
  if (!members) return make("div", "", name, longText("literal", token));

  const closing = token === "{" ? "}" : "]";
  if (members.length === 0) return make("div", "", name, make("span", "literal", token + closing));
  const size = make("span", "dim", token + grouped(members.length) + closing);
  const details = make("details", "", make("summary", "", name, size));
  const portions = { count: members.length, first: MEMBERS_AT_ONCE, step: MEMBERS_AT_ONCE, unit: "values" };
  const makePortion = (start, end) => members.slice(start, end).map((member) => tree(member, depth + 1, budget));
  const open = fillWhenOpened(details, () => inPortions(make("div", "members"), portions, makePortion));
  if (depth < OPEN_DEPTH && budget.lines > 0) {
    budget.lines -= Math.min(members.length, MEMBERS_AT_ONCE);
    open();
  }
  return details;
}

function content(text) {
  if (!isJson(text)) return make("div", "", longText("", text));
  return tree(parse(text), 0, { lines: OPEN_LINES });
}
