// Keeps a page up to date, and makes its Copy buttons work. Every page reads well without this.
"use strict";

const main = document.querySelector("main");
const light = document.querySelector("#live");
let paused = false;
let timer;

// Changes only what differs, so that focus, selection, scrolling and open sections stay as they are.
function patch(node, fresh) {
  if (node.isEqualNode(fresh) || node.matches?.("form:focus-within, .copy")) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((child) => child.id));
  for (const child of [...node.children]) {
    if (child.id && !ids.has(child.id)) child.remove();
  }
  const kept = new Set([...node.children].map((child) => child.id));
  let place = node.firstChild;
  for (const child of wanted) {
    while (place && child.id && kept.has(child.id) && place.id !== child.id) place = dropped(place);
    if (place?.nodeName === child.nodeName && place.id === child.id) {
      patch(place, child);
      place = place.nextSibling;
    } else {
      node.insertBefore(child, place);
      if (child.nodeName === "TR") child.animate({ backgroundColor: ["#10b98140", "transparent"] }, 2000);
    }
  }
  while (place) place = dropped(place);
  if (node.matches("form")) node.reset(); // Its fields take the values that the rows were chosen by.
}

function dropped(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function show(state) {
  light.textContent = state;
  light.className = state.toLowerCase();
  light.hidden = false;
}

async function refresh(asked) {
  if (asked !== true && (paused || document.hidden)) return;
  const address = location.href;
  let state = "Live";
  try {
    const reply = await fetch(address, {
      headers: { "If-None-Match": main.dataset.version },
      signal: AbortSignal.timeout(30000),
    });
    if (reply.status !== 304) {
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      const fresh = page.querySelector("main#main");
      if (!fresh) state = "Offline";
      else if ((asked === true || !paused) && address === location.href) patch(main, fresh);
    }
  } catch {
    state = "Offline";
  }
  if (!paused) show(state);
  schedule();
}

function schedule() {
  clearTimeout(timer);
  timer = setTimeout(refresh, document.querySelector("#pending") ? 300 : 1500);
}

// A filter applies as it is filled in, so that the form, the address, the rows and an export always agree.
function follow(form) {
  const given = [...new FormData(form)].filter(([, value]) => value);
  history.replaceState(null, "", `?${new URLSearchParams(given)}${location.hash}`.replace(/^\?$/, location.pathname));
  clearTimeout(timer);
  timer = setTimeout(refresh, 120, true);
}

async function copy(button) {
  const lines = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(lines.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from a page that is neither on loopback nor behind TLS.
    getSelection().selectAllChildren(lines);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

light.addEventListener("click", () => {
  paused = !paused;
  show(paused ? "Paused" : "Live");
  refresh();
});
main.addEventListener("click", ({ target }) => target.matches(".copy") && copy(target));
main.addEventListener("input", ({ target }) => target.form && follow(target.form));
main.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
document.addEventListener("visibilitychange", refresh);
show("Live");
schedule();
