// Edits that the server has not acknowledged, kept in the browser so that they outlive a reload.

const STORE = "edits";

const settled = (request, event = "success") =>
  new Promise((resolve, reject) => {
    request.addEventListener(event, () => resolve(request.result));
    for (const failure of ["error", "abort"]) request.addEventListener(failure, () => reject(request.error));
  });

/** `scope` names one person's layer on one slide. */
export async function openOutbox(scope) {
  const opening = indexedDB.open("scanroom-annotations", 1);
  opening.onupgradeneeded = () => {
    opening.result.createObjectStore(STORE, { keyPath: "id" }).createIndex("scope", "scope");
  };
  const database = await settled(opening);
  let order = 0;
  // A record holds one step's edits, under the id of the last. Edits are answered in order, and the
  // server ignores any that it has had, so a record goes when its last edit is answered.
  const records = new Set();

  async function write(act) {
    const transaction = database.transaction(STORE, "readwrite");
    act(transaction.objectStore(STORE));
    transaction.commit();
    await settled(transaction, "complete");
  }

  return {
    async read() {
      const kept = await settled(database.transaction(STORE).objectStore(STORE).index("scope").getAll(scope));
      kept.sort((a, b) => a.order - b.order);
      order = kept.at(-1)?.order ?? 0;
      for (const { id } of kept) records.add(id);
      return kept.flatMap(({ edits }) => edits);
    },
    add(edits) {
      const { id } = edits.at(-1);
      records.add(id);
      return write((store) => store.put({ id, scope, order: ++order, edits }));
    },
    remove: (edits) => write((store) => edits.forEach(({ id }) => records.delete(id) && store.delete(id))),
  };
}
