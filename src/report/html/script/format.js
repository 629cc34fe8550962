// Numbers and names as the page writes them. What is undefined is a dash, never 0.

const MISSING = "–";
const ORDER = new Intl.Collator("en", { numeric: true });
const GROUPED = new Intl.NumberFormat("en-GB");

/** @param {string} id @returns {string} An id such as `turn_limit`, as words. */
const label = (id) => id.replaceAll("_", " ").replace(/^./u, (first) => first.toUpperCase());

/** @param {number} value */
const count = (value) => GROUPED.format(value);

/** @param {number} value @param {string} one @param {string} [many] */
const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

/** @param {number | null | undefined} value @param {number} [places] */
const decimal = (value, places = 2) => (typeof value === "number" ? value.toFixed(places).replace("-", "−") : MISSING);

/** @param {number | null | undefined} share @returns {string} It never rounds to none or to all. */
function percent(share) {
  if (typeof share !== "number") return MISSING;
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${decimal(share * 100, share === 0 || share === 1 ? 0 : 1)}%`;
}

/** @param {number | null | undefined} value @param {boolean} isRate */
const figure = (value, isRate) => (isRate ? percent(value) : decimal(value));

/** @param {Interval | null} ends @param {boolean} isRate */
const interval = (ends, isRate) => (ends ? ends.map((end) => figure(end, isRate)).join(" to ") : "no interval");

/** @param {Estimate | null | undefined} estimate @param {boolean} isRate @returns {Content} */
function withInterval(estimate, isRate) {
  if (!estimate || estimate.value === null) return MISSING;
  return [figure(estimate.value, isRate), " ", small(interval(estimate.ci95, isRate))];
}

/** @param {number | null} amount */
const money = (amount) => (amount === null ? "unknown" : decimal(amount, amount > 0 && amount < 1 ? 4 : 2));

/** @template T @param {T[]} values @returns {T[]} */
const distinct = (values) => [...new Set(values)];

/** @param {(number | null | undefined)[]} values @returns {number[]} */
const known = (values) => values.filter((value) => typeof value === "number");

/** @param {number[]} values @returns {Interval} */
const extent = (values) => [
  values.reduce((a, b) => Math.min(a, b), Infinity),
  values.reduce((a, b) => Math.max(a, b), -Infinity),
];

/** @param {string[]} ids @returns {[string, string][]} Options for a picker. */
const labelled = (ids) => ids.map((id) => [id, label(id)]);

/** @param {Item | undefined} item @returns {AnyVariant<Exclude<Scale, string>>} Empty for yes or no. */
const scaleOf = (item) => (typeof item?.scale === "object" ? item.scale : {});

/** @param {ProductEvent} event @returns {HTMLElement} */
function eventView({ name, detail }) {
  const text = typeof detail === "string" || detail === null ? detail : JSON.stringify(detail);
  return el("p.said.event", { dir: "auto" }, small("Event "), el("b", {}, name), text && ` ${text}`);
}
