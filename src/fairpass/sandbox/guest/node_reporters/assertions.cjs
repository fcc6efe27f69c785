// Tells whether the code under test has switched off Node's assertions.
"use strict";
const assert = require("assert");

// For each function of an `assert`: arguments that it must refuse. One that a library lacks fails too.
const FUNCTIONS = {
  ok: [false, "on purpose"],
  fail: [],
  equal: [1, 2],
  notEqual: [1, 1],
  strictEqual: [1, 2],
  notStrictEqual: [1, 1],
  deepEqual: [[1], [2]],
  notDeepEqual: [[1], [1]],
  deepStrictEqual: [[1], [2]],
  notDeepStrictEqual: [[1], [1]],
  partialDeepStrictEqual: [[1], [2]],
  match: ["a", /b/],
  doesNotMatch: ["a", /a/],
  throws: [() => {}],
  doesNotThrow: [() => null.property],
  ifError: [new Error()],
  ...{ isOk: [false], isTrue: [false], isFalse: [true], isNull: [1], isUndefined: [1], exists: [null] },
  ...{ include: [[1], 2], lengthOf: [[], 1], closeTo: [1, 3, 1], instanceOf: [{}, Map] },
};

function throws(action) {
  try {
    action();
  } catch (error) {
    return true;
  }
  return false;
}

function functionsFail(module) {
  const all = Object.entries(FUNCTIONS).every(([name, given]) => throws(() => module[name](...given)));
  return all && throws(() => module(false, "on purpose"));
}

// A patch could have `require` return something else than it did at the start.
exports.canFail = () => [assert, assert.strict, require("assert")].every(functionsFail);

exports.throws = throws;
exports.functionsFail = functionsFail;
