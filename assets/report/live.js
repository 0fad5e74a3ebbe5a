// Keeps a served page up to date. It changes only what differs, so that open folds, focus and scrolling stay.
const POLL_MS = 1000;

/** Nodes are paired by id, or else by place. Other scripts fill the elements that have `data-own`. */
function morph(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.hasAttribute('data-own') && fresh.hasAttribute('data-own')) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name) || name === 'open') continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const keyOf = (node) => node.id || node.nodeName;
  const waiting = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    const at = waiting.findIndex(
      (node, index) => keyOf(node) === keyOf(child) && (index === 0 || child instanceof Element),
    );
    if (at < 0) old.insertBefore(child, waiting[0] ?? null);
    else {
      for (const passed of waiting.splice(0, at)) passed.remove();
      morph(waiting.shift(), child);
    }
  }
  for (const node of waiting) node.remove();
}

function update(fresh) {
  const belowBar = document.querySelector('nav').getBoundingClientRect().bottom;
  const anchor = [...document.querySelectorAll('main :is(h2, figure, .table, form, article)')].find(
    (element) => element.checkVisibility() && element.getBoundingClientRect().bottom > belowBar,
  );
  const top = anchor?.getBoundingClientRect().top;
  document.title = fresh.title;
  for (const id of ['page', 'data']) morph(document.getElementById(id), fresh.getElementById(id));
  document.dispatchEvent(new Event('update'));
  if (scrollY > 0 && anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

let version = '';
async function poll() {
  const response = await fetch('./', { headers: { 'If-None-Match': version } }).catch(() => {
    throw new Error('Not connected');
  });
  if (response.status === 304) return;
  if (!response.ok) throw new Error(await response.text());
  update(new DOMParser().parseFromString(await response.text(), 'text/html'));
  version = response.headers.get('ETag');
}

while (true) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  // Not in the middle of a drag.
  if (document.hidden || document.querySelector('.u-over:active')) continue;
  const fault = await poll().catch(({ message }) => message);
  Object.assign(document.getElementById('live'), { textContent: fault ?? 'Live', className: fault ? 'wrong' : '' });
}
