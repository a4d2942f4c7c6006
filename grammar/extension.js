// Starts `nnp lsp` for VS Code.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function start(watcher) {
  const command = vscode.workspace.getConfiguration("nnp").get("command");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "nnp" }));
  const options = { documentSelector, synchronize: { fileEvents: watcher } };
  client = new LanguageClient("nnp", "nnp", { command, args: ["lsp"] }, options);
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(`Cannot start "${command} lsp". Set nnp.command to the full path of nnp.`);
  }
}

async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

function activate(context) {
  // A file that a script uses may be changed from outside the editor.
  const watcher = vscode.workspace.createFileSystemWatcher("**/*.nnp");
  const restarter = vscode.workspace.onDidChangeConfiguration(async (change) => {
    if (!change.affectsConfiguration("nnp.command")) return;
    await deactivate();
    await start(watcher);
  });
  context.subscriptions.push(watcher, restarter);
  return start(watcher);
}

module.exports = { activate, deactivate };
