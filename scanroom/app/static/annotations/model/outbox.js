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

  async function write(items, act) {
    const transaction = database.transaction(STORE, "readwrite");
    for (const item of items) act(transaction.objectStore(STORE), item);
    transaction.commit();
    await settled(transaction, "complete");
  }

  return {
    async read() {
      const kept = await settled(database.transaction(STORE).objectStore(STORE).index("scope").getAll(scope));
      kept.sort((a, b) => a.order - b.order);
      order = kept.at(-1)?.order ?? 0;
      return kept.map(({ edit }) => edit);
    },
    add: (edits) => write(edits, (store, edit) => store.put({ id: edit.id, scope, order: ++order, edit })),
    remove: (edits) => write(edits, (store, edit) => store.delete(edit.id)),
  };
}
