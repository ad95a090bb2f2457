// Keeps a page up to date by fetching it again, and changing only what differs.
// So focus, selection and what has been typed all stay as they are.

const period = 1500;
const patience = 8000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const banner = /** @type {HTMLElement} */ (document.querySelector("#lost"));
const pause = document.querySelector("#pause");
let lastUpdate = new Date();

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function update(shown, fresh) {
  if (shown.matches("input:not([type=hidden]), select, textarea")) return;
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const olds = [...shown.childNodes];
  const news = [...fresh.childNodes];
  for (const [i, node] of news.entries()) {
    const old = olds[i];
    if (!old) shown.append(node);
    else if (old.isEqualNode(node)) continue;
    else if (old instanceof Element && node instanceof Element && same(old, node)) update(old, node);
    else old.replaceWith(node);
  }
  for (const old of olds.slice(news.length)) old.remove();
}

/**
 * A link or button that now does something else must not keep the focus.
 * @param {Element} a
 * @param {Element} b
 */
function same(a, b) {
  return (
    a.tagName === b.tagName &&
    ["href", "name", "action"].every((name) => a.getAttribute(name) === b.getAttribute(name)) &&
    (a.tagName !== "BUTTON" || a.isEqualNode(b))
  );
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(patience) });
  if (response.status === 401) return location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (!fresh || response.status >= 500) throw new Error(response.statusText);
  update(main, fresh);
  lastUpdate = new Date();
}

async function keepLive() {
  if (!document.hidden && pause?.ariaPressed !== "true") {
    const lost = await refresh().then(
      () => false,
      () => true,
    );
    if (lost && banner.hidden) {
      banner.textContent = `The connection to the manager is lost. This is how things stood at ${lastUpdate.toLocaleTimeString()}. Trying again…`;
    }
    banner.hidden = !lost;
  }
  setTimeout(keepLive, period);
}

if (main.hasAttribute("data-live")) setTimeout(keepLive, period);

pause?.addEventListener("click", () => {
  const paused = pause.ariaPressed !== "true";
  pause.ariaPressed = String(paused);
  pause.textContent = paused ? "Resume updates" : "Pause updates";
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target instanceof HTMLTextAreaElement) {
    event.target.form?.requestSubmit();
  }
});
