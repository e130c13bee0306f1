// page.mjs CHROMIUM FILE SCENARIO…
// Uses an exported page in headless Chromium. test_page.py says what is on it.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const [executablePath, file, ...chosen] = process.argv.slice(2);
const address = pathToFileURL(file).href;
let page;

const texts = (selector) => page.$$eval(selector, (elements) => elements.map((element) => element.innerText));
const shownFrames = () => page.$$eval("details.frame", (rows) => rows.map((row) => Number(row.id.replace("frame-", ""))));

// Waits until all of the element is in the window, with nothing over its middle.
function untilInView(selector) {
  const isInView = (selector) => {
    const element = document.querySelector(selector);
    if (!element) return false;
    const { top, bottom, left, right } = element.getBoundingClientRect();
    const middle = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    return top >= 0 && bottom <= innerHeight && element.contains(middle);
  };
  return page.waitForFunction(isInView, {}, selector);
}

const untilOpen = (frame) => untilInView(`#frame-${frame}[open] > summary`);

async function search(text) {
  await page.locator("#search").fill(text);
  return shownFrames();
}

const scenarios = {
  async firstScreen() {
    for (const part of [".comment", "#story", "#finding-1"]) await untilInView(part);
    assert.match((await texts(".comment"))[0], /never comes back/);
    assert.doesNotMatch((await texts("#findings"))[0], /mcpsnoop/);
    const rows = await texts("#tools tr");
    assert.match(rows[0], /^Tool\tCalls\tErrors\tHung\t/);
    assert.ok(rows.some((row) => row.startsWith("forecast\t1\t0\t1\t")));
    await page.click("#story a");
    await untilOpen(1);
  },

  async filters() {
    await page.select("#tool", "book_berth");
    assert.deepEqual(await shownFrames(), [8, 9]);
    await page.click("#clear");
    await page.select("#status", "hung");
    assert.deepEqual(await shownFrames(), [10]);
    await page.click("#clear");

    await page.click("#problems");
    // Frames 11 and 12 are those of a finding about a huge result.
    assert.deepEqual(await shownFrames(), [8, 9, 10, 11, 12]);
    await page.click("#clear");

    assert.deepEqual(await search('says "all calm"'), [7]);
    assert.deepEqual(await search('"isError": true'), [9]);
    await page.click("#tools a[data-tool=slow_survey]");
    assert.deepEqual(await shownFrames(), [6, 7]);
  },

  async headers() {
    assert.deepEqual(await search("x-harbor: gullhaven"), [1]);
    assert.deepEqual(await search("x-harbor: atlantis"), []);
  },

  async links() {
    for (const _ of ["once", "again"]) {
      await page.click("#findings a[href='#frame-10']");
      await untilOpen(10);
      await page.evaluate(() => scrollTo(0, 0));
    }
    await page.click("#findings a[href='#call-8']");
    await page.waitForSelector("#clear:not([hidden])");
    assert.deepEqual(await shownFrames(), [8, 9]);
    // A frame on a later page, which the filter hides.
    await page.goto(`${address}#frame-400`);
    await untilOpen(400);
  },

  async goingBack() {
    await page.click("#problems");
    const problems = await shownFrames();
    await page.click(".call .name a");
    await page.waitForSelector("#problems:not(:checked)");
    assert.deepEqual(await shownFrames(), [8, 9]);
    await page.goBack();
    await page.waitForSelector("#problems:checked");
    assert.deepEqual(await shownFrames(), problems);
  },

  async noDeadLinks() {
    assert.deepEqual(await shownFrames(), [9]);
    assert.match((await texts("#part"))[0], /has 1 of the session's 414 frames/);
    await page.click(".frame summary");
    await page.waitForSelector(".detail");
    const links = await page.$$eval("a[href^='#frame-']", (links) => links.map((link) => link.hash));
    assert.deepEqual(new Set(links), new Set(["#frame-9"]));
  },

  async copying() {
    await page.evaluate(() => (navigator.clipboard.writeText = async (text) => (window.copied = text)));
    await page.click("#frame-9 summary");
    assert.equal(await page.evaluate(() => location.hash), "#frame-9");
    await page.locator("button::-p-text(Copy JSON)").click();
    assert.equal(JSON.parse(await page.evaluate(() => window.copied)).result.isError, true);
    await page.locator("button::-p-text(Copy link)").click();
    assert.equal(await page.evaluate(() => window.copied), `${address}#frame-9`);
  },

  async sorting() {
    await page.click("[data-sort=duration]");
    assert.deepEqual((await texts(".call .name")).slice(0, 2), ["forecast", "slow_survey"]);
    await page.click("tr.call:nth-child(2) td:nth-child(5) a");
    await untilOpen(7);
  },

  async paging() {
    await page.focus("#frames .next");
    await page.keyboard.press("Enter");
    assert.equal((await shownFrames())[0], 301);
    assert.equal(await page.evaluate(() => document.activeElement.className), "next");
  },

  // Drawing is what takes time, so little may be drawn at once.
  async hugeResults() {
    for (const frame of [12, 14]) {
      await page.goto(`${address}#frame-${frame}`);
      await untilOpen(frame);
      const [before] = await texts(`#frame-${frame} .detail`);
      assert.ok(before.length < 5000, `${before.length} characters`);
      await page.locator(`#frame-${frame} button::-p-text(Show more)`).click();
      const [after] = await texts(`#frame-${frame} .detail`);
      assert.ok(after.length > before.length);
    }
  },

  async narrow() {
    await page.setViewport({ width: 390, height: 844 });
    await page.goto(`${address}#frame-14`);
    await untilOpen(14);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  },

  async markup() {
    const markup = "</script><img src=x onerror=";
    assert.ok((await page.title()).includes(markup));
    await page.locator("details.frame:has(.request) summary").click();
    await page.waitForSelector(".detail");
    const [detail] = await texts(".detail");
    assert.ok(detail.includes(markup), detail);
    assert.match(detail, /id: 18446744073709551617/);
    assert.doesNotMatch((await texts("body"))[0], /\u202e/);
    assert.deepEqual(await texts("img"), []);
  },
};

const args = ["--disable-gpu", "--disable-quic", "--disable-component-update"];
// Chromium's sandbox does not start as root.
if (process.getuid() === 0) args.push("--no-sandbox");
const browser = await puppeteer.launch({ executablePath, args, pipe: true });
try {
  for (const name of chosen) {
    const complaints = [];
    page = await browser.newPage();
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("request", (request) => request.url().startsWith(address) || complaints.push(request.url()));
    await page.setViewport({ width: 1280, height: 720 });
    await page.goto(address);
    await scenarios[name]();
    assert.deepEqual(complaints, []);
    await page.close();
  }
} finally {
  await browser.close();
}
