import assert from "node:assert/strict";
import fs from "node:fs";
import { after, describe, test } from "node:test";
import { crc32 } from "node:zlib";
import { resize, sizeOf } from "../../scripts/demo/images.mjs";
import { WranglerDev } from "../../scripts/demo/wrangler.mjs";
import { until } from "../harness/index.mjs";
import { worker } from "./worker.mjs";

const png = fs.readFileSync(new URL("wide.png", import.meta.url)); // 600 by 300
const jpeg = fs.readFileSync(new URL("turned.jpg", import.meta.url)); // the same, marked as taken on its side

// Under wrangler, because plain workerd has no R2.
const dev = new WranglerDev(worker["index.js"]);
after(() => dev[Symbol.asyncDispose]());
await dev.start();

const download = async (route) => Buffer.from(await (await dev.fetch(route)).arrayBuffer());
const hasOriginal = async ({ id }) => (await dev.fetch(`/files/originals/${id}`)).ok;

function claimingSize(width, height) {
  const file = Buffer.from(png);
  file.writeUInt32BE(width, 16);
  file.writeUInt32BE(height, 20);
  file.writeUInt32BE(crc32(file.subarray(12, 29)), 29);
  return file;
}

describe("image_jobs", () => {
  test("a PNG and a JPEG become thumbnails that keep their shape, the right way up", async () => {
    for (const [file, size] of [[png, [256, 128]], [jpeg, [128, 256]]]) {
      const job = await resize(dev, "shapes", file);
      assert.equal((await dev.fetch(job.thumbnail)).headers.get("Content-Type"), "image/png");
      assert.deepEqual(sizeOf(await download(job.thumbnail)), size);
    }
  });

  test("a bad file fails for good with the reason, and the next image still runs", async () => {
    for (const [file, reason] of [
      [Buffer.from("<script>alert(1)</script>"), /not a PNG or JPEG/],
      [claimingSize(50_000, 50_000), /too large to decode/],
      [claimingSize(4000, 4000), /too large to decode/],
      [png.subarray(0, png.length / 2), /cannot be decoded/],
    ]) {
      const job = await resize(dev, "bad", file);
      assert.equal(job.status, "failed");
      assert.match(job.error, reason);
    }
    assert.equal((await resize(dev, "bad", png)).status, "done");
  });

  test("Cleanup deletes the originals whose resize committed, and nothing else", async () => {
    const failed = await resize(dev, "tidy", Buffer.from("no image"));
    const done = await resize(dev, "Tidy", png);
    await until(async () => (await dev.json("/images/tidy")).cleanups > 0, { every: 200 });

    assert.deepEqual(await dev.json("/images/tidy"), { resized: 1, cleanups: 1, spent_originals: [] });
    assert.deepEqual([await hasOriginal(done), await hasOriginal(failed)], [false, true]);
    assert.deepEqual(sizeOf(await download(done.thumbnail)), [256, 128]);
  });

  test("a bad request is refused with its cause", async () => {
    for (const [route, init, status, cause] of [
      ["/images/a", { method: "POST", body: Buffer.alloc(10_000_001) }, 413, /larger than 10000000 bytes/],
      ["/images/a%20b", { method: "POST", body: png }, 400, /is not a name/],
      ["/images/a/unknown", {}, 404, /no such upload/],
      ["/files/unknown", {}, 404, /no such file/],
      ["/images/a", { method: "DELETE" }, 404, /no route for DELETE/],
    ]) {
      const response = await dev.fetch(route, init);
      assert.equal(response.status, status, route);
      assert.match((await response.json()).error, cause);
    }
  });
});
