import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: { atob: "readonly", btoa: "readonly", console: "readonly" } },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
