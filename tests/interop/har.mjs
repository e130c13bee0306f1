// Checks a file against the HAR 1.2 schema, and prints the number of its entries.
import { readFileSync } from "node:fs";
import validate from "har-validator";

const har = JSON.parse(readFileSync(process.argv[2], "utf8"));
await validate.har(har);
console.log(har.log.entries.length);
