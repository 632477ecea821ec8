import { once } from "node:events";

/**
 * Collects garbage in the Worker's isolate, and returns the bytes left on its JavaScript heap.
 * @param {number} port workerd's inspector
 * @returns {Promise<number>}
 */
export async function heapAfterCollection(port) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/main`);
  await once(socket, "open");
  let lastId = 0;
  /** @param {string} method */
  const call = (method) =>
    new Promise((resolve, reject) => {
      const id = ++lastId;
      socket.addEventListener("message", ({ data }) => {
        const answer = JSON.parse(data);
        if (answer.id !== id) return;
        if (answer.error) reject(new Error(`${method}: ${answer.error.message}`));
        else resolve(answer.result);
      });
      socket.send(JSON.stringify({ id, method }));
    });
  // A snapshot collects garbage first. The second one takes what finalizers let go of after the first.
  await call("HeapProfiler.takeHeapSnapshot");
  await call("HeapProfiler.takeHeapSnapshot");
  const { usedSize } = await call("Runtime.getHeapUsage");
  socket.close();
  return usedSize;
}
