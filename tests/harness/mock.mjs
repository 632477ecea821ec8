import { once } from "node:events";
import http from "node:http";

/**
 * Starts an HTTP server on loopback, for `serve`'s `outbound` and `services`.
 * @param {http.RequestListener} handler
 */
export async function mock(handler) {
  const server = http.createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return {
    address: `127.0.0.1:${port}`,
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
    },
  };
}
