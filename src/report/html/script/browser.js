// What a page asks of the browser: storage, the theme and downloads.

/** @param {string} key @returns {string | null} Null too where the browser keeps nothing for a local file. */
function recall(key) {
  try {
    return localStorage.getItem(`caseload-${key}`);
  } catch {
    return null;
  }
}

/** @param {string} key @param {string} value @returns {boolean} Whether it was kept. */
function remember(key, value) {
  try {
    localStorage.setItem(`caseload-${key}`, value);
    return true;
  } catch {
    return false;
  }
}

function startTheme() {
  const { dataset } = document.documentElement;
  const kept = recall("theme");
  if (kept) dataset.theme = kept;
  byId("theme").addEventListener("click", () => {
    const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = dark ? "light" : "dark";
    remember("theme", dataset.theme);
  });
}

/** @param {string} name @param {string} text */
function download(name, text) {
  const address = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  el("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
