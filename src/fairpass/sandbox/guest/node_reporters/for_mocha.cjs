// Reports from Mocha. It loads all the project's test files, since any of them may hold a hook that the
// others need, and then drops the tests that were not asked for.
"use strict";
const channel = require("./channel.cjs");
const { canFail } = require("./assertions.cjs");

let watch = () => null;
try {
  ({ watch } = require("./in_mocha.cjs"));
} catch (error) {
  // Node may be too old for it, or the project may be Mocha itself, and its tests must still run.
}

function titlesOf(one) {
  return one.parent ? [...titlesOf(one.parent), one.title] : [];
}

// A helper in another file may declare a test, so the outermost suite says where it belongs.
function fileOf(one) {
  return (one.parent && one.parent.parent && fileOf(one.parent)) || one.file;
}

function testsIn(suite) {
  return (suite.tests || []).concat(...(suite.suites || []).map(testsIn));
}

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

module.exports = function Reporter(runner) {
  const root = runner.suite;
  const isWanted = (one) => !one.file || channel.isWanted(one.file);
  root.suites = root.suites.filter(isWanted);
  root.tests = root.tests.filter(isWanted);
  const canary = watch(runner);
  neverBail(root);

  const reported = new Set();
  const report = (test, status, error) => {
    reported.add(test);
    if (test.parent !== canary) channel.report(fileOf(test), titlesOf(test), status, error);
  };
  const failedHooks = [];
  channel.start();
  runner.on("pass", (test) => report(test, "passed"));
  runner.on("pending", (test) => report(test, "skipped"));
  runner.on("fail", (failed, error) => {
    if (failed.parent === canary) return;
    console.log(`failed: ${titlesOf(failed).join(" > ")}\n${(error && error.stack) || error}`);
    if (failed.type === "test") return report(failed, "failed", error);
    channel.trouble(fileOf(failed), error);
    failedHooks.push([failed.parent || root, error]);
  });
  runner.on("end", () => {
    for (const [suite, error] of failedHooks) {
      for (const test of testsIn(suite)) if (!reported.has(test)) report(test, "failed", error);
    }
    channel.finish(canFail());
  });
};
