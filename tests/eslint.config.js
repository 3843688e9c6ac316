// Covers every script in the repository. It is here because its imports are installed here.
import js from "@eslint/js";
import globals from "globals";

export default [
    { ignores: ["build*/"] },
    js.configs.recommended,
    {
        languageOptions: { globals: globals.node },
        linterOptions: { reportUnusedDisableDirectives: "error" },
        rules: {
            "array-callback-return": "error",
            eqeqeq: ["error", "smart"],
            "no-duplicate-imports": "error",
            "no-self-compare": "error",
            "no-throw-literal": "error",
            "no-unreachable-loop": "error",
            "no-unused-expressions": "error",
            "no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
            "no-var": "error",
            "prefer-const": "error",
        },
    },
];
