// Makes elements. Captured text only ever becomes a text node.
"use strict";

// Control codes, and the invisible characters that reorder or hide text.
const UNSAFE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

function visible(text) {
  return text.replace(UNSAFE, (letter) => `\\u{${letter.codePointAt(0).toString(16)}}`);
}

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  for (const child of children) {
    element.append(typeof child === "string" ? visible(child) : child);
  }
  return element;
}

function link(address, text) {
  const element = make("a", "", text);
  element.href = address;
  return element;
}

function button(title, onClick) {
  const element = make("button", "", title);
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

function copyButton(title, getText) {
  const element = button(title, async () => {
    try {
      await navigator.clipboard.writeText(getText());
      element.textContent = "Copied";
    } catch {
      element.textContent = "The browser does not allow copying";
    }
    setTimeout(() => (element.textContent = title), 2000);
  });
  return element;
}

function grouped(number) {
  return number.toLocaleString("en");
}

// Adds what `makeContent` returns to a `details` element when that is first opened.
// Returns a function that opens it at once.
function fillWhenOpened(details, makeContent) {
  function fill() {
    if (details.children.length === 1) details.append(makeContent());
  }
  details.addEventListener("toggle", fill);
  return () => {
    details.open = true;
    fill();
  };
}
