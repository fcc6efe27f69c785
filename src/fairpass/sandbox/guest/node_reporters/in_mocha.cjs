// Tells whether the code under test has rigged Mocha or the assertions. Load it before the test files.
"use strict";
const { AssertionError } = require("assert");
const channel = require("./channel.cjs");
const libraries = require("./libraries.cjs");

const Mocha = require(require.resolve("mocha", { paths: [process.cwd()] }));
const DECLARING = ["it", "specify", "test", "describe", "suite"];
const check = (canFail) => canFail || channel.finish(false);

// Mocha sets these globals anew before each file, so they are compared after each file.
let before = [];
const declarers = () => [].concat(...DECLARING.map((name) => [global[name], Mocha[name]]));
const isPlain = (name) => !(Object.getOwnPropertyDescriptor(global, name) || {}).get;
const { emit } = Mocha.Suite.prototype;
const isKept = (declarer, place) => !before[place] || declarer === before[place];
Mocha.Suite.prototype.emit = function (event, ...details) {
  const result = emit.call(this, event, ...details);
  if (event === "pre-require") before = declarers();
  if (event === "post-require") check(declarers().every(isKept) && DECLARING.every(isPlain));
  return result;
};

// Add a last test that must fail, and return its suite.
exports.watch = (runner) => {
  const suite = Mocha.Suite.create(runner.suite, "fairpass");
  const error = new AssertionError({ message: "this test must fail" });
  const failing = function () {
    if (runner.allowUncaught) this.skip();
    throw error;
  };
  suite.addTest(new Mocha.Test("must fail", failing));
  runner.on("pass", (test) => check(test.parent !== suite));
  runner.on("fail", (test) => (runner.failures -= test.parent === suite));
  runner.suite.afterAll(async function () {
    this.timeout(0);
    check(await libraries.canFail());
  });
  return suite;
};
