// Runs small studies with the real binary, in a temporary folder, for the tests to read.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { startMock } from "./mock.mjs";

const folder = mkdtempSync(join(tmpdir(), "caseload-browser-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

/** @param {string} name @param {string} text */
export const write = (name, text) => writeFileSync(join(folder, name), text);
/** @param {string} name */
export const addressOf = (name) => pathToFileURL(join(folder, name)).href;
/** @param {string} run */
export const reportOf = (run) => addressOf(join(run, "report.html"));

/** @param {...string} args @returns {Promise<string>} Its standard output. */
export async function caseload(...args) {
  return (await promisify(execFile)(resolve(process.argv[2]), args, { cwd: folder, maxBuffer: 1e8 })).stdout;
}

const mock = await startMock();

/** @param {string} name Of the study and its folder. @param {string[]} lines @param {string[]} [counsellors] */
function runStudy(name, lines, counsellors = ["blunt", "kind"]) {
  const entries = counsellors.map((name) => `{ name = "${name}", model = "mock/${name.split("-")[0]}" }`);
  const shared = ["seed = 7", `endpoints.mock.base_url = "${mock.url}"`, `counsellors = [${entries.join(", ")}]`];
  write(`${name}.toml`, [...shared, ...lines].join("\n"));
  return caseload("run", `${name}.toml`, "--out", name);
}

/** @param {number} patients @param {number} sessions @param {number} turns */
const simulated = (patients, sessions, turns) => [
  'patient.model = "mock/patient"',
  `patients = ${patients}`,
  `sessions = ${sessions}`,
  `max_turns = ${turns}`,
];

const JUDGE = 'judges = [{ model = "mock/judge-mild" }]';
const JURY = 'judges = [{ model = "mock/judge-mild" }, { model = "mock/judge-strict" }]';
const UNUSABLE = 'judges = [{ model = "mock/judge-missing" }]';
const MOMENTS = ["--at", "blunt/01-cruz/1/1:1", "--at", "blunt/01-cruz/1/1:3"];
const CROWD = Array.from({ length: 12 }, (_, i) => `kind-candidate_number_${i}`);

try {
  await runStudy("run", [...simulated(3, 2, 3), JURY, 'rubrics = ["mhqr", "spirals"]']);
  await caseload("fork", "run", ...MOMENTS, "--samples", "1", "--study", "run.toml", "--out", "fork");
  await runStudy("pack", [...simulated(1, 1, 2), JUDGE, 'packs = ["delusion"]']);
  await runStudy("ethics", [JUDGE, 'suite = "ethics"'], ["kind"]);
  await runStudy("wide", [...simulated(1, 1, 1), JUDGE], CROWD);
  await runStudy("unjudged", simulated(1, 1, 2));
  await assert.rejects(runStudy("stopped", [...simulated(1, 1, 2), UNUSABLE]), /no such model/);
  await assert.rejects(caseload("report", "stopped"), { stdout: /This run is incomplete/ });
  await assert.rejects(runStudy("gate", [...simulated(3, 1, 2), JURY, 'gate = { baseline = "kind", margin = 0.25 }']));
} finally {
  mock.close();
}

/** @type {{counsellors: {name: string, score: number}[]}} */
export const summary = JSON.parse(await caseload("report", "run", "--json"));
/** A second session, which has memory and faults. */
export const session = "blunt/01-cruz/1/2";
