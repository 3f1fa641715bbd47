"""write_gguf.py REPOSITORY OUTPUT writes a SmolLM2 model in llama.cpp's format.

conda-forge's llama.cpp comes without its converter.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

repository, output = sys.argv[1:]


def fetch(name):
    return Path(hf_hub_download(repository, name)).read_bytes()


config = json.loads(fetch("config.json"))
tokenizer = json.loads(fetch("tokenizer.json"))
heads = {
    "q_proj": config["num_attention_heads"],
    "k_proj": config["num_key_value_heads"],
}

writer = gguf.GGUFWriter(output, "llama")
writer.add_name(repository)
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types(
    [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
)
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(json.loads(fetch("tokenizer_config.json"))["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, stored in sorted(safetensors.deserialize(fetch("model.safetensors"))):
    assert stored["dtype"] == "BF16", name
    bits = np.frombuffer(stored["data"], np.uint16).astype(np.uint32) << 16
    weights = bits.view(np.float32).reshape(stored["shape"])
    if count := heads.get(name.split(".")[-2]):
        # llama.cpp rotates neighbouring pairs, not the two halves of a head.
        halves = weights.reshape(count, 2, -1, weights.shape[1])
        weights = halves.swapaxes(1, 2).reshape(weights.shape)
    name = names.get_name(name, try_suffixes=[".weight"])
    if weights.ndim == 1:
        writer.add_tensor(name, weights)
    else:
        kind = gguf.GGMLQuantizationType.Q8_0
        writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
