import fs from "node:fs";
import { until } from "../../tests/harness/until.mjs";
import { clock, confirm, heading } from "./report.mjs";

/** @param {Buffer} png */
export const sizeOf = (png) => [png.readUInt32BE(16), png.readUInt32BE(20)];

/**
 * Uploads a file and waits for its resize to end.
 * @param {import("./wrangler.mjs").WranglerDev} dev
 * @param {string} library
 * @param {Uint8Array} file
 * @returns {Promise<{ id: string, status: string, thumbnail: string, error: string }>}
 */
export async function resize(dev, library, file) {
  const { id } = await dev.json(`/images/${library}`, { method: "POST", body: new Uint8Array(file) });
  return until(async () => {
    const job = await dev.json(`/images/${library}/${id}`);
    return job.status !== "pending" && { id, ...job };
  });
}

/** @param {import("./wrangler.mjs").WranglerDev} dev */
export async function showImageJobs(dev) {
  /** @returns {Promise<{ kind: string, scheduled_time: number }[]>} */
  const pending = async () => (await dev.json("/_actors/ImageJobs/demo/pending")).items;

  heading("1. Resize images, and clean up once");
  const image = fs.readFileSync(new URL("../../docs/images/explorer.png", import.meta.url));
  const first = await resize(dev, "demo", image);
  const [planned] = await pending();
  const thumbnail = Buffer.from(await (await dev.fetch(first.thumbnail)).arrayBuffer());
  // A small file, so that its resize ends within Cleanup's five seconds on a busy machine too.
  const second = await resize(dev, "demo", thumbnail);
  const alarms = await pending();

  const [from, to] = [image, thumbnail].map((png) => sizeOf(png).join("×"));
  confirm(Math.max(...sizeOf(thumbnail)) === 256, `a ${from} PNG became a ${to} thumbnail in R2`);
  confirm(planned?.kind === "Cleanup", `the resize set the alarm Cleanup for ${clock(planned?.scheduled_time ?? 0)}`);
  const isReplaced = alarms.length === 1 && alarms[0].scheduled_time > planned.scheduled_time;
  confirm(isReplaced, `a second resize replaced it: there is one Cleanup, for ${clock(alarms[0]?.scheduled_time ?? 0)}`);

  await until(async () => (await pending()).length === 0, { every: 200 });
  const { cleanups } = await dev.json("/images/demo");
  const originals = await Promise.all([first, second].map(({ id }) => dev.fetch(`/files/originals/${id}`)));
  confirm(cleanups === 1 && originals.every(({ status }) => status === 404), "Cleanup fired once, and deleted both originals");
}
