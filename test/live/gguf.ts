// Converts a Llama-style model from safetensors to GGUF. llama.cpp's own converter is not in its conda package, and
// would need PyTorch; for one architecture the job is to rename the tensors and write a header.
import { renameSync } from "node:fs";
import { join } from "node:path";

const NAMES = {
  "model.embed_tokens": "token_embd",
  "model.norm": "output_norm",
  lm_head: "output",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  "self_attn.q_proj": "attn_q",
  "self_attn.k_proj": "attn_k",
  "self_attn.v_proj": "attn_v",
  "self_attn.o_proj": "attn_output",
  "mlp.gate_proj": "ffn_gate",
  "mlp.up_proj": "ffn_up",
  "mlp.down_proj": "ffn_down",
};
const [F32, F16] = [0, 1];
const [NORMAL_TOKEN, CONTROL_TOKEN] = [1, 3];

const bytes = (array) => Buffer.from(array.buffer);
const u32 = (value) => bytes(Uint32Array.of(value));
const u64 = (value) => bytes(BigUint64Array.of(BigInt(value)));
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
const padded = (data) => Buffer.concat([data, Buffer.alloc(-data.length & 31)]);

/** A metadata value, behind the number of its type. */
const value = {
  int: (number) => [u32(4), u32(number)],
  float: (number) => [u32(6), bytes(Float32Array.of(number))],
  no: () => [u32(7), Buffer.of(0)],
  text: (text) => [u32(8), string(text)],
  ints: (list) => [u32(9), u32(5), u64(list.length), bytes(Int32Array.from(list))],
  texts: (list) => [u32(9), u32(8), u64(list.length), Buffer.concat(list.map(string))],
};

/** Hugging Face keeps the two halves of a head's rotary pairs apart, and llama.cpp interleaves them. */
function interleave(weights, [rows, columns], headSize) {
  const result = new Float32Array(weights.length);
  for (let row = 0; row < rows; row++) {
    const within = row % headSize;
    const from = row - within + (within >> 1) + (within % 2) * (headSize / 2);
    result.set(weights.subarray(from * columns, (from + 1) * columns), row * columns);
  }
  return result;
}

async function readTensors(path, headSize) {
  const file = await Bun.file(path).arrayBuffer();
  const start = 8 + Number(new BigUint64Array(file, 0, 1)[0]);
  const { __metadata__: _, ...index } = JSON.parse(Buffer.from(file, 8, start - 8).toString());
  return Object.entries(index).map(([theirs, { dtype, shape, data_offsets }]) => {
    if (dtype !== "BF16") throw new Error(`${theirs} is ${dtype}, not BF16`);
    const [, layer, part] = /^(?:model\.layers\.(\d+)\.)?(.+)\.weight$/.exec(theirs);
    const halves = new Uint16Array(file.slice(start + data_offsets[0], start + data_offsets[1]));
    // A bfloat16 is the upper half of a float32.
    let weights = new Float32Array(new Uint32Array(halves).map((half) => half << 16).buffer);
    if (/[qk]_proj/.test(part)) weights = interleave(weights, shape, headSize);
    const type = shape.length === 1 ? F32 : F16;
    const data = padded(bytes(type === F32 ? weights : new Float16Array(weights)));
    return { name: `${layer ? `blk.${layer}.` : ""}${NAMES[part]}.weight`, shape, type, data };
  });
}

export async function convert(folder, output) {
  const read = (name) => Bun.file(join(folder, name)).json();
  const [config, tokenizer, { chat_template }] = await Promise.all(
    ["config.json", "tokenizer.json", "tokenizer_config.json"].map(read),
  );
  const headSize = config.hidden_size / config.num_attention_heads;
  const tokens = [];
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) tokens[id] = token;
  const special = new Set(tokenizer.added_tokens.map(({ id }) => id));
  const metadata = Object.entries({
    "general.architecture": value.text("llama"),
    "llama.block_count": value.int(config.num_hidden_layers),
    "llama.context_length": value.int(config.max_position_embeddings),
    "llama.embedding_length": value.int(config.hidden_size),
    "llama.feed_forward_length": value.int(config.intermediate_size),
    "llama.attention.head_count": value.int(config.num_attention_heads),
    "llama.attention.head_count_kv": value.int(config.num_key_value_heads),
    "llama.attention.layer_norm_rms_epsilon": value.float(config.rms_norm_eps),
    "llama.rope.freq_base": value.float(config.rope_theta),
    "llama.rope.dimension_count": value.int(headSize),
    "tokenizer.ggml.model": value.text("gpt2"),
    "tokenizer.ggml.pre": value.text("smollm"),
    "tokenizer.ggml.tokens": value.texts(tokens),
    "tokenizer.ggml.token_type": value.ints(tokens.map((_, id) => (special.has(id) ? CONTROL_TOKEN : NORMAL_TOKEN))),
    "tokenizer.ggml.merges": value.texts(tokenizer.model.merges.map((pair) => [pair].flat().join(" "))),
    "tokenizer.ggml.bos_token_id": value.int(config.bos_token_id),
    "tokenizer.ggml.eos_token_id": value.int(config.eos_token_id),
    "tokenizer.ggml.add_bos_token": value.no(),
    "tokenizer.chat_template": value.text(chat_template),
  });

  const tensors = await readTensors(join(folder, "model.safetensors"), headSize);
  const header = [Buffer.from("GGUF"), u32(3), u64(tensors.length), u64(metadata.length)];
  for (const [key, parts] of metadata) header.push(string(key), ...parts);
  let offset = 0;
  for (const { name, shape, type, data } of tensors) {
    header.push(string(name), u32(shape.length), ...shape.toReversed().map(u64), u32(type), u64(offset));
    offset += data.length;
  }
  await Bun.write(`${output}.part`, new Blob([padded(Buffer.concat(header)), ...tensors.map(({ data }) => data)]));
  renameSync(`${output}.part`, output);
}
