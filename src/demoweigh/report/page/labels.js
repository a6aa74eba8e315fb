// Good and bad marks: kept in the browser between visits, and saved as the file that --labels reads.

const STORE = `demoweigh-labels-${data.key}`;
const labelWord = (label) => ({ 1: "good", 0: "bad" })[label] ?? String(label);
const labelled = () => episodes.filter((episode) => episode.label !== null);

/** Where the browser forbids storage, the marks last as long as the page is open. */
function withStorage(use) {
  try {
    use(localStorage);
  } catch (error) {
    console.info("Labels will not be remembered.", error);
  }
}

function restoreLabels() {
  withStorage((storage) => {
    const stored = JSON.parse(storage.getItem(STORE));
    if (stored) for (const episode of episodes) episode.label = stored[episode.position] ?? null;
  });
  showLabelCount();
}

/** Giving an episode the label that it has takes the label away. */
function toggleLabel(episode, label) {
  episode.label = episode.label === label ? null : label;
  const marks = Object.fromEntries(labelled().map((one) => [one.position, one.label]));
  withStorage((storage) => storage.setItem(STORE, JSON.stringify(marks)));
  showLabelCount();
  dispatchEvent(new Event("labelled"));
}

function showLabelCount() {
  const count = labelled().length;
  $("#labels").hidden = count === 0;
  $("#label-count").textContent = counted(count, "label");
}

function saveLabels() {
  const rows = labelled().map(({ cell, label }) => `"${cell.replaceAll('"', '""')}",${labelWord(label)}\n`);
  if (rows.length === 0) return;
  const href = URL.createObjectURL(new Blob(["episode,quality\n", ...rows], { type: "text/csv" }));
  html("a", { href, download: data.labelsFile }).click();
}
