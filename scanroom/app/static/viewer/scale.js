// The scale bar.

/** By scanners' convention, a 20× objective gives 0.5 µm per pixel. */
export const UM_PER_PX_AT_1X = 10;

const LONGEST_PX = 150;

/** Draw the longest round length that fits. Without a pixel size there is no bar. */
export function showScale(element, umPerScreenPx) {
  element.hidden = !(umPerScreenPx > 0 && Number.isFinite(umPerScreenPx));
  if (element.hidden) return;
  const mostUm = LONGEST_PX * umPerScreenPx;
  const power = 10 ** Math.floor(Math.log10(mostUm));
  const um = power * ([5, 2].find((factor) => factor * power <= mostUm) ?? 1);
  const length = um >= 1000 ? `${um / 1000} mm` : `${um} µm`;
  const objective = Number((UM_PER_PX_AT_1X / umPerScreenPx).toPrecision(2));
  element.firstElementChild.textContent = `${length} · ${objective}×`;
  element.lastElementChild.style.width = `${um / umPerScreenPx}px`;
}
