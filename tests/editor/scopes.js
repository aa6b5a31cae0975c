// Prints the innermost TextMate scope of each character of standard input, line by line.
const fs = require("fs");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

const wasm = fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm"));
const registry = new textmate.Registry({
  onigLib: oniguruma.loadWASM(wasm).then(() => oniguruma),
  loadGrammar: async () => JSON.parse(fs.readFileSync(process.argv[2], "utf8")),
});
registry.loadGrammar("source.kbdsl").then((grammar) => {
  let state = textmate.INITIAL;
  const lines = fs.readFileSync(0, "utf8").split("\n").map((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    return tokens.flatMap((t) => Array(t.endIndex - t.startIndex).fill(t.scopes.at(-1)));
  });
  console.log(JSON.stringify(lines));
});
