// Finds the binary, which npm has installed as the optional dependency for this platform.
exports.findBinary = function findBinary() {
  // Windows on Arm runs the x64 binary.
  const platform = process.platform === "win32" ? "win32-x64" : `${process.platform}-${process.arch}`;
  const name = `mcpsnoop-rs-${platform}`;
  if (!(name in require("./package.json").optionalDependencies)) {
    throw new Error(`there is no binary for ${platform}`);
  }
  const program = process.platform === "win32" ? "mcpsnoop.exe" : "mcpsnoop";
  try {
    return require.resolve(`${name}/${program}`);
  } catch {
    throw new Error(`the package ${name} is missing: install mcpsnoop-rs again, with its optional dependencies`);
  }
};
