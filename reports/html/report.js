// Filters and conveniences. The page is complete without them.
"use strict";

const form = document.getElementById("filters");
const count = document.getElementById("count");
const expandButton = document.getElementById("expand");
const search = form.querySelector("input");
const menus = [...form.querySelectorAll("select")];
const checks = [...document.querySelectorAll(".check")];
const unfilteredCount = count.textContent;
const searchable = new Map();

// The check's own words: labels that every check has would match everything.
function textOf(check) {
  if (!searchable.has(check)) {
    const parts = check.querySelectorAll("summary, .fact > :not(.fact-head), dd");
    searchable.set(check, Array.from(parts, (part) => part.textContent).join("\n").toLowerCase());
  }
  return searchable.get(check);
}

function applyFilters() {
  const chosen = menus.filter((menu) => menu.value);
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  for (const check of checks) {
    const matches =
      chosen.every((menu) => check.dataset[menu.name].split(" ").includes(menu.value)) &&
      words.every((word) => textOf(check).includes(word));
    check.toggleAttribute("hidden", !matches);
    shown += matches;
  }
  // Spelled out, because a printed page shows this line but not the form.
  const terms = chosen.map((menu) => `${menu.name} ${menu.selectedOptions[0].text}`);
  if (words.length > 0) {
    terms.push(`text "${search.value.trim()}"`);
  }
  count.textContent =
    terms.length > 0 ? `${shown} of ${checks.length} shown: ${terms.join(", ")}` : unfilteredCount;
  labelExpandButton();
}

function clearFilters() {
  form.reset();
  applyFilters();
}

function anyShownIsClosed() {
  return checks.some((check) => !check.hidden && !check.open);
}

function labelExpandButton() {
  expandButton.textContent = anyShownIsClosed() ? "Expand all" : "Collapse all";
}

function toggleShown() {
  const open = anyShownIsClosed();
  for (const check of checks.filter((each) => !each.hidden)) {
    check.open = open;
  }
  labelExpandButton();
}

// A link to a check must work even if that check is closed or filtered out.
function reveal(fragment) {
  const check = document.getElementById(fragment.slice(1));
  if (!check?.matches(".check")) {
    return;
  }
  if (check.hidden) {
    clearFilters();
  }
  check.open = true;
  // After the browser's own jump, which moves the focus.
  setTimeout(() => {
    check.scrollIntoView();
    check.querySelector("summary").focus();
  });
}

function onClick(event) {
  const link = event.target.closest("a");
  if (link?.dataset.filter) {
    form.reset();
    menus.find((menu) => menu.name === link.dataset.filter).value = link.dataset.value;
    applyFilters();
  } else if (link) {
    reveal(link.hash);
  } else if (event.target.closest(".check > summary")) {
    setTimeout(labelExpandButton);
  }
}

function onKey(event) {
  const typing = event.target.matches("input, select");
  if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Escape" && form.contains(event.target)) {
    clearFilters();
  }
}

// Paper cannot be clicked, so whatever needs action is opened for it.
function openForPrint() {
  const closed = checks.filter(
    (check) => !check.open && ["fail", "error", "inconclusive"].includes(check.dataset.verdict),
  );
  const setOpen = (open) => closed.forEach((check) => check.toggleAttribute("open", open));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
}

form.addEventListener("input", applyFilters);
form.addEventListener("change", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("clear").addEventListener("click", clearFilters);
expandButton.addEventListener("click", toggleShown);
document.addEventListener("click", onClick);
document.addEventListener("keydown", onKey);
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("beforeprint", openForPrint);

form.hidden = false;
labelExpandButton();
reveal(location.hash);
