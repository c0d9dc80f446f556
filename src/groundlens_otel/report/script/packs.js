// Unpacks the report's data, from inside the page or from the folder beside it. `packs.py` describes the format.
import { all, h, one } from "./dom.js";

const { folder, firstTexts } = one("main").dataset;
const shardStarts = firstTexts.split(" ").map(Number);
const [textShards, runShards] = [new Map(), new Map()];
const MOST_RUN_SHARDS = 8;

export const shardCount = shardStarts.length;

function packText(name) {
  const inside = document.getElementById(`pack-${name}`);
  if (inside) return inside.textContent;
  return new Promise((resolve, reject) => {
    const src = `${folder}/${name}.js`;
    const done = () => {
      script.remove();
      if (script.pack) resolve(script.pack);
      else reject(new Error(`${src} could not be loaded. Keep that folder beside this page, and reload.`));
    };
    const script = h("script", { src, load: done, error: done });
    document.head.append(script);
  });
}

function decoded(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

export async function unpack(name) {
  const stream = new Response(decoded(await packText(name))).body;
  return new Response(stream.pipeThrough(new DecompressionStream("deflate"))).json();
}

// A shard's texts, the number of its first, and for each of its runs the numbers of the texts to search it by.
export function textShard(shard) {
  const sorted = (items) => ({
    first: shardStarts[shard],
    texts: items.filter((item) => typeof item === "string"),
    runs: items.filter((item) => typeof item !== "string"),
  });
  if (!textShards.has(shard)) textShards.set(shard, unpack(`texts-${shard}`).then(sorted));
  return textShards.get(shard);
}

export async function textOf(number) {
  const { first, texts } = await textShard(shardStarts.findLastIndex((start) => start <= number));
  return texts[number - first];
}

export async function runOf({ id, shard }) {
  if (!runShards.has(shard)) {
    if (runShards.size >= MOST_RUN_SHARDS) runShards.delete(runShards.keys().next().value);
    runShards.set(shard, unpack(`runs-${shard}`));
  }
  return (await runShards.get(shard)).find((run) => run.id === id);
}

export async function withTexts(root) {
  await Promise.all(
    all("[data-text]", root).map(async (place) => (place.textContent = await textOf(+place.dataset.text))),
  );
  return root;
}
