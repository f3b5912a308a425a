// Keeps a page current. The server renders everything: a stream says when to fetch the page
// again, and only what differs is changed, so that focus, scrolling and typing survive.
// Every link and form works without this file.
"use strict";

const events = document.body.dataset.events;
const refreshEvery = 10_000; // times and estimates age, and some proxies hold streams back
const leastPause = 400;

// sameAs reports whether a node can be changed into a fresh one.
const sameAs = (fresh) => (node) => node.nodeName === fresh.nodeName && node.id === fresh.id;

function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.matches("output") || node.isEqualNode(fresh)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  let next = node.firstChild;
  for (const child of [...fresh.childNodes]) {
    const known = child.id ? [...node.children].find(sameAs(child)) : next && sameAs(child)(next) && next;
    if (!known) {
      node.insertBefore(child, next);
      continue;
    }
    // Moving a node would take its focus, so those before it go instead.
    while (next !== known) next = drop(next);
    morph(known, child);
    next = known.nextSibling;
  }
  while (next) next = drop(next);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function show(page) {
  document.title = page.title;
  morph(document.body, page.body);
}

let refreshing = false;
let wanted = false;

async function refresh() {
  wanted = true;
  if (refreshing || document.hidden) return;
  refreshing = true;
  while (wanted) {
    wanted = false;
    try {
      const response = await fetch(location.href);
      // A passing fault leaves the page as it is, but the loss of access does not.
      if (response.ok || response.status === 404) show(await parse(response));
      document.documentElement.dataset.live = response.ok;
      if (response.ok && stream?.readyState === EventSource.CLOSED) listen();
    } catch {
      document.documentElement.dataset.live = false;
    }
    await new Promise((resolve) => setTimeout(resolve, leastPause));
  }
  refreshing = false;
}

let stream;

// A hidden tab gives up its stream, since browsers allow a host few connections.
function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(events);
  stream.addEventListener("change", refresh);
  stream.addEventListener("end", refresh);
}

if (events) {
  listen();
  document.addEventListener("visibilitychange", listen);
  setInterval(refresh, refreshEvery);
  setInterval(() => document.querySelectorAll("progress[value]").forEach((bar) => (bar.value += 0.25)), 250);
}

// A refused action is explained beside its form, which keeps what was typed.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-inline]")) return;
  event.preventDefault();
  const button = form.querySelector("button");
  const output = form.querySelector("output");
  button.disabled = true;
  output.value = "";
  try {
    const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    const page = await parse(response);
    if (response.ok) {
      form.closest("details")?.removeAttribute("open");
      show(page);
    } else {
      output.value = page.getElementById("problem")?.textContent ?? `The server answered ${response.status}.`;
    }
  } catch {
    output.value = "The server is out of reach. Try again.";
  }
  button.disabled = false;
});

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(event.target);
});

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  if (event.key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});
