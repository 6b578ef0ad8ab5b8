// Conveniences, asked for by data attributes. Every page works without them.
"use strict";

const TYPING = "textarea, select, input:not([type=checkbox], [type=radio], [type=submit], [type=button])";
const POLL_MILLISECONDS = 2000;
const BUSY_MILLISECONDS = 15000;
const all = (selector) => [...document.querySelectorAll(selector)];

// Single-key shortcuts get in the way of speech input, so they can be turned off.
const shortcuts = document.getElementById("shortcuts");
if (shortcuts) {
  shortcuts.checked = localStorage.getItem("shortcuts") !== "off";
  shortcuts.addEventListener("change", () => localStorage.setItem("shortcuts", shortcuts.checked ? "on" : "off"));
}
for (const element of all("[data-key]")) element.setAttribute("aria-keyshortcuts", element.dataset.key);

// data-key="x": that key presses the element or enters the field. data-step: j and k move among these.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches(TYPING)) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (!shortcuts?.checked) return;
  const target = all("[data-key]").find((element) => element.dataset.key === event.key && !element.disabled);
  if (target && !event.repeat) { // a key held down must not decide the next case too
    event.preventDefault();
    for (let fold = target; (fold = fold.parentElement.closest("details")); ) {
      if (fold !== target.closest("summary")?.parentElement) fold.open = true;
    }
    target.focus();
    if (!target.matches(TYPING)) target.click();
  } else if (event.key === "j" || event.key === "k") {
    const steps = all("[data-step]");
    const at = steps.findIndex((step) => (step.closest("tr") ?? step).contains(document.activeElement));
    steps[Math.max(0, at + (event.key === "j" ? 1 : -1))]?.focus();
  }
});

// data-confirm="question", on a form or its button. A posted form is sent once, however often it is pressed.
document.addEventListener("submit", (event) => {
  const form = event.target;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) event.preventDefault();
  else if (form.getAttribute("method") === "post" && !("download" in form.dataset)) {
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = null), BUSY_MILLISECONDS); // in case the user stops the request
  }
});
addEventListener("pageshow", () => all("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-print]")) print();
  if (event.target.closest("[data-back]")) history.back();
});

// data-draft="name", on a text area: the tab keeps what is typed until it is saved, or a data-forget form is sent.
// Only a page's message of success shows that it was saved: the session may have ended, or the server been away.
const sent = sessionStorage.getItem("sent");
sessionStorage.removeItem("sent");
if (sent && document.querySelector(".notice.good[role=status]")) sessionStorage.removeItem(sent);
for (const box of all("[data-draft]")) {
  const keep = () => sessionStorage.setItem(box.dataset.draft, box.value);
  if (box.value) keep();
  else box.value = sessionStorage.getItem(box.dataset.draft) ?? "";
  box.addEventListener("input", keep);
  box.form.addEventListener("formdata", () => sessionStorage.setItem("sent", box.dataset.draft));
}
for (const form of all("[data-forget]")) form.addEventListener("submit", () => sessionStorage.clear());

// data-poll="URL", on an element with an id: it is replaced by its namesake at that URL. Once that no longer asks
// for polling, the work is over and the page is reloaded.
async function poll(element) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  const reply = await fetch(element.dataset.poll, { headers: { "X-Poll": "1" } }).catch(() => null);
  if (!reply || reply.status >= 500) return poll(element);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById(element.id);
  if (!fresh?.dataset.poll) return location.replace(location.pathname + location.search);
  if (!fresh.isEqualNode(element)) element.replaceChildren(...fresh.childNodes);
  poll(element);
}
all("[data-poll]").forEach(poll);
