import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "data/"] },
  js.configs.recommended,
  { files: ["src/**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**/*.cjs"], languageOptions: { globals: globals.node } },
];
