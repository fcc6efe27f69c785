// Runs in the process that Node's own runner starts for each test file, before that file.
"use strict";
const runner = require("node:test");
const assertions = require("./assertions.cjs");
const channel = require("./channel.cjs");
const libraries = require("./libraries.cjs");

const DECLARING = ["it", "test", "describe", "suite"];
const before = DECLARING.map((name) => runner[name]);
const check = (canFail) => canFail || channel.finish(false);

// This function can replace the assertions of `t.assert`.
if (runner.assert) {
  const { register } = runner.assert;
  runner.assert.register = (name, assertion) => {
    check(!(name in require("assert")));
    register(name, assertion);
  };
}
process.once("beforeExit", () => libraries.canFail().then(check));
process.on("exit", () => {
  const now = require("node:test");
  check(assertions.canFail() && DECLARING.every((name, place) => now[name] === before[place]));
});
