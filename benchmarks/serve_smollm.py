"""Serves SmolLM2 on loopback with llama.cpp, to try `fairpass run` on a real model with no key and no GPU.

The first start fetches llama.cpp from conda-forge and the weights from Hugging Face, into fairpass's cache.
"""

import argparse
import json
import os
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

from fairpass.sandbox import conda
from fairpass.sandbox.cache import cache_folder

TOKENS_FOR_EACH_REQUEST = 2048
REQUESTS_AT_ONCE = 4


def convert(name: str, target: Path) -> None:
    """To GGUF at 8 bits. conda-forge's llama.cpp comes without a converter."""

    def fetch(file: str) -> bytes:
        return Path(hf_hub_download(f"HuggingFaceTB/{name}", file)).read_bytes()

    config = json.loads(fetch("config.json"))
    writer = gguf.GGUFWriter(target, "llama")
    describe_model(writer, config)
    describe_tokenizer(writer, config, json.loads(fetch("tokenizer.json")))
    writer.add_chat_template(json.loads(fetch("tokenizer_config.json"))["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for theirs, tensor in sorted(safetensors.deserialize(fetch("model.safetensors"))):
        ours = names.get_name(theirs, try_suffixes=[".weight"])
        # A bfloat16 is the upper half of a float32.
        weights = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
        weights = weights.reshape(tensor["shape"])
        if ours.endswith(("attn_q.weight", "attn_k.weight")):
            weights = pair_for_rotation(weights, config["hidden_size"] // config["num_attention_heads"])
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(ours, gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def pair_for_rotation(weights: np.ndarray, head_size: int) -> np.ndarray:
    """llama.cpp rotates neighbouring rows of a head together, and the checkpoint rows half a head apart."""
    order = np.arange(len(weights)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1)
    return weights[order.ravel()]


def describe_model(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer: gguf.GGUFWriter, config: dict, tokenizer: dict) -> None:
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if one in special else gguf.TokenType.NORMAL for one in tokens]
    )
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=["135M", "360M"], default="360M")
    parser.add_argument("--port", default="8080")
    options = parser.parse_args()
    name, home = f"SmolLM2-{options.size}-Instruct", cache_folder() / "smollm"
    home.mkdir(parents=True, exist_ok=True)
    server, model = home / "llama.cpp/bin/llama-server", home / f"{name}.gguf"
    if not server.exists():
        conda.install(["llama.cpp[build=cpu*]"], home / "llama.cpp", str(home / "llama.cpp"))
    if not model.exists():
        convert(name, home / "unfinished.gguf")
        (home / "unfinished.gguf").rename(model)
    room = ["--parallel", REQUESTS_AT_ONCE, "--ctx-size", REQUESTS_AT_ONCE * TOKENS_FOR_EACH_REQUEST]
    words = [server, "--model", model, "--host", "127.0.0.1", "--port", options.port, "--offline", *room]
    os.execv(server, list(map(str, words)))


if __name__ == "__main__":
    main()
