// Keeps a page current, and says so when it is not. The server renders everything: a stream says
// when to fetch the page again. Every link and form works without this file.
"use strict";

const events = document.body.dataset.events;
const refreshEvery = 10_000; // times and estimates age
const longestSilence = 5_000; // of the stream, which speaks every two seconds unless a proxy holds it back
const longestWait = 4_000; // for a page, before the reader is told
const fetchTimeout = 20_000;
const actionTimeout = 45_000; // the server may wait for GitHub, and then for the queue

async function load(address, timeout, options) {
  const response = await fetch(address, { ...options, signal: AbortSignal.timeout(timeout) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { response, page, problem: page.getElementById("problem"), ours: "login" in page.body.dataset };
}

let stream;
let shownAt = Date.now(); // when the page on screen was fetched
let heardAt = Date.now(); // when the stream last spoke, or a fetch ended
let askedAt = 0; // when the fetch that is under way began
let failure = ""; // why the last fetch brought no page
let wanted = false;
let refreshing = false;
let wasSignedIn = false;

function show(page) {
  wasSignedIn ||= Boolean(document.body.dataset.login);
  page.getElementById("signed-out")?.toggleAttribute("hidden", !wasSignedIn);
  patch(page);
  shownAt = Date.now();
  failure = "";
}

async function refresh() {
  wanted = true;
  if (refreshing || document.hidden) return;
  refreshing = true;
  while (wanted) {
    wanted = false;
    askedAt = Date.now();
    await fetchPage();
    heardAt = Date.now();
    const took = heardAt - askedAt;
    askedAt = 0;
    tellLiveness();
    // A page that is costly to make is asked for less often.
    await new Promise((resolve) => setTimeout(resolve, Math.min(400 + 2 * took, longestWait)));
  }
  refreshing = false;
}

async function fetchPage() {
  const address = location.href;
  try {
    const { response, page, problem, ours } = await load(address, fetchTimeout);
    if (address !== location.href) {
      wanted = true; // an action has ended meanwhile, and this page knows nothing of it
    } else if (ours && (response.ok || response.status === 404)) {
      show(page); // the loss of access clears the page, and a passing fault does not
    } else {
      failure = problem?.textContent ?? `The server is out of reach: the answer was not its own (${response.status}).`;
    }
    if (response.ok && stream?.readyState === EventSource.CLOSED) listen();
  } catch {
    failure = "The server is not answering.";
  }
}

function age(milliseconds) {
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 100) return `${seconds} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

function tellLiveness() {
  const cause = failure || (askedAt && Date.now() - askedAt > longestWait ? "The server is not answering." : "");
  document.documentElement.dataset.live = !cause;
  const notice = document.querySelector("#stale p");
  if (!notice) return;
  notice.hidden = !cause;
  const told = document.getElementById("stale-cause");
  if (told.textContent !== cause) told.textContent = cause; // or a screen reader would repeat it
  document.getElementById("stale-age").textContent = `What you see is ${age(Date.now() - shownAt)} old.`;
}

// A hidden tab gives up its stream, since browsers allow a host few connections.
function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(events);
  stream.addEventListener("alive", () => (heardAt = Date.now()));
  stream.addEventListener("change", refresh);
  stream.addEventListener("end", refresh);
}

function tick() {
  if (document.hidden) return;
  const now = Date.now();
  if (!refreshing && (now - heardAt > longestSilence || now - shownAt > refreshEvery)) refresh();
  if (askedAt) tellLiveness();
  if (document.documentElement.dataset.live === "true") {
    for (const bar of document.querySelectorAll("progress[value]")) bar.value += 0.5;
  } else if (failure) {
    tellLiveness();
  }
}

if (events) {
  listen();
  document.addEventListener("visibilitychange", listen);
  setInterval(tick, 500);
}

// Each page that loads tells the other tabs who is signed in. One that shows someone else's view
// is wiped at once, even if it is hidden or the server hangs.
const tabs = new BroadcastChannel(new URL(".", document.currentScript.src).href);
tabs.postMessage(document.body.dataset.login);
tabs.onmessage = ({ data: login }) => {
  if (!document.body.dataset.login || document.body.dataset.login === login) return;
  document.title = "Submit Queue";
  document.body.replaceChildren("You have been signed out.");
  location.reload();
};

// A form is sent in place, so that a refusal keeps what was typed.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-inline]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const output = form.querySelector("output");
  form.ariaBusy = "true";
  output.value = "Sending…";
  forgetOutcome();
  const body = new URLSearchParams(new FormData(form));
  const { response, page, problem, ours } = await load(form.action, actionTimeout, { method: "POST", body }).catch(() => ({}));
  form.ariaBusy = null;
  if (ours && response.ok) {
    dismiss(form);
    history.replaceState(null, "", response.url);
    show(page);
    document.getElementById("outcome")?.focus();
  } else if (problem && !response.redirected) {
    output.replaceChildren(...problem.childNodes);
    refresh();
  } else {
    output.value = "No answer came, so this may or may not have been stored. Sending it again is safe.";
  }
});

// forgetOutcome takes away an earlier action's outcome, which would be mistaken for the next one's.
function forgetOutcome() {
  const outcome = document.querySelector("#outcome:not(.pending)");
  if (!outcome) return;
  history.replaceState(null, "", outcome.querySelector(":scope > a").href);
  outcome.remove();
}

// dismiss closes a menu or clears a form's refusal, unless the form is waiting for its answer.
function dismiss(control) {
  if (control.matches("[aria-busy], :has([aria-busy])")) return;
  control.querySelector("output")?.replaceChildren();
  control.closest(".menu")?.removeAttribute("open");
}

const controls = () => document.querySelectorAll(".menu, [data-inline]:not(.panel)");

document.addEventListener("click", (event) => {
  for (const control of controls()) if (!control.contains(event.target)) dismiss(control);
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  document.querySelector(".menu[open] summary")?.focus();
  controls().forEach(dismiss);
});
