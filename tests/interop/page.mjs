// Uses an exported page in headless Chromium, and prints what it saw.
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const [executablePath, file] = process.argv.slice(2);
const args = ["--disable-gpu", "--disable-quic", "--disable-component-update"];
// Chromium's sandbox does not start as root.
if (process.getuid() === 0) args.push("--no-sandbox");
const browser = await puppeteer.launch({ executablePath, args, pipe: true });
const page = await browser.newPage();
const seen = { problems: [], requests: 0 };
page.on("console", (message) => seen.problems.push(message.text()));
page.on("pageerror", (error) => seen.problems.push(error.message));
page.on("request", () => seen.requests++);

async function count(selector) {
  const elements = await page.$$(selector);
  return elements.length;
}

async function text(selector) {
  const handle = await page.waitForSelector(selector);
  return handle.evaluate((element) => element.innerText);
}

await page.goto(pathToFileURL(file).href);
seen.rows = await count("details.frame");
seen.bars = await count(".bar");
await page.type("#search", '"n": 642');
seen.found = await count("details.frame");
await page.click(".call");
seen.tree = await text(".frame[open] .detail");
await page.click(".finding.error a");
seen.linked = await text(".frame[open]:not(#frame-1) .detail");
seen.images = await count("img");
seen.title = await page.title();
await browser.close();
console.log(JSON.stringify(seen));
