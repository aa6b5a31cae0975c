const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

function start() {
  const command = workspace.getConfiguration("kbdsl").get("path");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "kbdsl" }));
  client = new LanguageClient("kbdsl", "kbdsl", { command, args: ["lsp"] }, { documentSelector });
  return client.start().catch(() => {}); // the client shows why it could not start
}

async function stop() {
  if (client?.isRunning()) await client.stop();
}

exports.activate = (context) => {
  context.subscriptions.push(
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("kbdsl.path")) stop().then(start);
    }),
  );
  return start();
};

exports.deactivate = stop;
