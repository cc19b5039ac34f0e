const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
exports.activate = () => {
  const command = workspace.getConfiguration("goal").get("orbiPath", "orbi");
  client = new LanguageClient("goal", "Goal", { command, args: ["lsp"] }, { documentSelector: [{ language: "goal" }] });
  return client.start();
};

/** @returns {Promise<void> | undefined} */
exports.deactivate = () => client?.stop();
