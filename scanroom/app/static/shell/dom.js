// Finding and building a page's parts. Text always goes in as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A copy of a <template>, and its parts by their data-part. */
export function stamp(id) {
  const root = byId(id).content.firstElementChild.cloneNode(true);
  return { root, ...Object.fromEntries([...root.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part])) };
}

/** Runs `act` once before the next frame, however often it is asked for. */
export function perFrame(act) {
  let frame = 0;
  return () => {
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      act();
    });
  };
}
