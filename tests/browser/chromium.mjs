// Drives headless Chromium over its debugging pipe, with nothing but Node's standard library.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const PATIENCE_MS = 120_000;
/** @type {Record<string, number>} */
const KEY_CODES = { Tab: 9, Enter: 13, ArrowDown: 40 };

/** One tab of a browser of its own. */
export class Tab {
  /** Uncaught exceptions, and errors on the console, which include breaches of the page's policy. @type {string[]} */
  errors = [];
  /** Every address that the page asked for. @type {string[]} */
  requests = [];
  /** @type {Map<number | string, (message: any) => void>} */
  #waiting = new Map();
  #lastId = 0;
  /** @type {string | undefined} */
  #session;
  #profile = mkdtempSync(join(tmpdir(), "caseload-chromium-"));
  /** @type {import("node:child_process").ChildProcess} */
  #child;

  constructor() {
    const flags = ["--headless", "--remote-debugging-pipe", `--user-data-dir=${this.#profile}`, "--no-first-run"];
    flags.push("--disable-gpu", "--disable-dev-shm-usage", "--disable-background-networking", "--hide-scrollbars");
    flags.push("--disable-component-update", "--disable-extensions", "--disable-sync", "--font-render-hinting=none");
    if (process.getuid?.() === 0) flags.push("--no-sandbox");
    this.#child = spawn("chromium", [...flags, "about:blank"], {
      stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
    });
    this.#child.on("error", (error) => {
      console.error(`cannot start chromium, which must be on PATH: ${error.message}`);
      process.exit(2);
    });
    let unread = "";
    const pipe = /** @type {import("node:stream").Readable} */ (this.#child.stdio[4]);
    pipe.setEncoding("utf8").on("data", (chunk) => {
      const messages = (unread + chunk).split("\0");
      unread = messages.pop() ?? "";
      for (const message of messages) this.#receive(JSON.parse(message));
    });
  }

  /** @returns {Promise<Tab>} A tab of 1280 by 800. */
  static async start() {
    const tab = new Tab();
    const { targetId } = await tab.send("Target.createTarget", { url: "about:blank" });
    tab.#session = (await tab.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
    for (const domain of ["Page", "Runtime", "Log"]) await tab.send(`${domain}.enable`);
    await tab.send("Emulation.setFocusEmulationEnabled", { enabled: true });
    await tab.resize(1280, 800);
    return tab;
  }

  /** @param {any} message */
  #receive(message) {
    const { id, method, params } = message;
    if (method === "Runtime.exceptionThrown") {
      this.errors.push(params.exceptionDetails.exception?.description ?? params.exceptionDetails.text);
    }
    if (method === "Log.entryAdded" && params.entry.level === "error") this.errors.push(params.entry.text);
    if (method === "Network.requestWillBeSent") this.requests.push(params.request.url);
    this.#waiting.get(id ?? method)?.(message);
  }

  /** @param {number | string} key A command's id or an event's name. @returns {Promise<any>} */
  #expect(key) {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`Chromium did not answer (${key})`)), PATIENCE_MS).unref();
      this.#waiting.set(key, ({ result, error }) => {
        clearTimeout(timer);
        this.#waiting.delete(key);
        if (error) reject(new Error(error.message));
        else resolve(result);
      });
    });
  }

  /** @param {string} method @param {object} [params] @returns {Promise<any>} */
  send(method, params = {}) {
    const id = ++this.#lastId;
    const pipe = /** @type {import("node:stream").Writable} */ (this.#child.stdio[3]);
    pipe.write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
    return this.#expect(id);
  }

  /** Loads the address afresh. @param {string} url @returns {Promise<void>} */
  async open(url) {
    for (const address of ["about:blank", url]) {
      await Promise.all([this.#expect("Page.loadEventFired"), this.send("Page.navigate", { url: address })]);
    }
    await this.settle();
  }

  /**
   * Runs a function in the page.
   * @template T
   * @param {(...args: any[]) => T} code
   * @param {...unknown} args
   * @returns {Promise<Awaited<T>>}
   */
  async run(code, ...args) {
    const expression = `(${code})(...${JSON.stringify(args)})`;
    const answer = await this.send("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
    if (answer.exceptionDetails) throw new Error(answer.exceptionDetails.exception.description);
    return answer.result.value;
  }

  /** Waits for pending events and the next paint. @returns {Promise<unknown>} */
  settle() {
    return this.run(() => new Promise((done) => setTimeout(() => requestAnimationFrame(() => setTimeout(done)))));
  }

  /** @param {string} selector @returns {Promise<string[]>} The text of each match. */
  texts(selector) {
    return this.run((css) => [...document.querySelectorAll(css)].map((node) => node.textContent), selector);
  }

  /** @param {string} selector @returns {Promise<void>} */
  async click(selector) {
    await this.run((css) => document.querySelector(css).click(), selector);
    await this.settle();
  }

  /** Sets a form control as a user would. @param {string} name @param {string} value @returns {Promise<void>} */
  async choose(name, value) {
    const set = (/** @type {string} */ css, /** @type {string} */ text) => {
      const control = /** @type {HTMLSelectElement} */ (document.querySelector(css));
      control.value = text;
      if (control.value !== text) throw new Error(`${css} does not offer ${text}`);
      control.dispatchEvent(new Event("change", { bubbles: true }));
    };
    await this.run(set, `[name=${name}]`, value);
    await this.settle();
  }

  /** @param {string} key @returns {Promise<void>} */
  async press(key) {
    const event = { key, windowsVirtualKeyCode: KEY_CODES[key] ?? key.toUpperCase().charCodeAt(0) };
    const text = key === "Enter" ? "\r" : key.length === 1 ? key : undefined;
    await this.send("Input.dispatchKeyEvent", { type: "keyDown", ...event, text });
    await this.send("Input.dispatchKeyEvent", { type: "keyUp", ...event });
    await this.settle();
  }

  /** @param {number} width @param {number} height @param {number} [deviceScaleFactor] @returns {Promise<unknown>} */
  resize(width, height, deviceScaleFactor = 1) {
    return this.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor, mobile: false });
  }

  /** @param {"light" | "dark"} value @param {"screen" | "print"} [media] @returns {Promise<unknown>} */
  prefer(value, media = "screen") {
    return this.send("Emulation.setEmulatedMedia", { media, features: [{ name: "prefers-color-scheme", value }] });
  }

  /** @param {string} path @returns {Promise<void>} */
  async screenshot(path) {
    await this.settle();
    writeFileSync(path, Buffer.from((await this.send("Page.captureScreenshot")).data, "base64"));
  }

  /** @returns {Promise<void>} */
  async close() {
    const exited = once(this.#child, "close");
    this.#session = undefined;
    void this.send("Browser.close");
    await exited;
    rmSync(this.#profile, { recursive: true, force: true, maxRetries: 10 });
  }
}
