// Runs after the install, and replaces the launcher with the binary, so that the command starts no Node.
const fs = require("node:fs");
const path = require("node:path");
const { findBinary } = require("./binary.js");

// Other package managers, and npm on Windows, write a script that hands the launcher to Node.
const linksDirectly = process.platform !== "win32" && process.env.npm_config_user_agent?.startsWith("npm/");

if (linksDirectly) {
  const launcher = path.join(__dirname, "mcpsnoop");
  try {
    fs.linkSync(findBinary(), `${launcher}.new`);
    fs.renameSync(`${launcher}.new`, launcher);
  } catch {
    // The launcher still works, or says what is missing.
  }
}
