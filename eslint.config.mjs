import js from "@eslint/js";
import globals from "globals";

const workerd = { WebSocketPair: "readonly", WebSocketRequestResponsePair: "readonly", scheduler: "readonly" };

export default [
  { ignores: ["**/target/", "**/build/", "**/.wrangler/", "mutants.out*/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  // Node runs the .mjs files; workerd or a browser runs the .js files.
  { files: ["**/*.mjs"], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["**/*.js"], languageOptions: { globals: { ...globals.browser, ...workerd } } },
];
