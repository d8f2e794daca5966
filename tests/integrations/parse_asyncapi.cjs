// Prints an AsyncAPI document as JSON, with its references and traits resolved, or fails with what
// the AsyncAPI project's parser has against it.
const { readFileSync } = require("node:fs");
const { DiagnosticSeverity, Parser } = require("@asyncapi/parser");

new Parser().parse(readFileSync(process.argv[2], "utf8")).then(({ document, diagnostics }) => {
  const faults = diagnostics.filter(({ severity }) => severity <= DiagnosticSeverity.Warning);
  for (const { path, message } of faults) console.error(`${path.join(".")}: ${message}`);
  if (faults.length > 0 || !document) process.exitCode = 1;
  else console.log(JSON.stringify(document.json()));
});
