"""Download a SmolLM2 or SmolLM3 model and write it as 8-bit GGUF: make_gguf.py REPOSITORY FILE

llama.cpp's own converter needs PyTorch.
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
# By the config's model type: the name of llama.cpp's pre-tokenizer, and the files of weights.
FAMILIES = {
    "llama": ("smollm", ["model.safetensors"]),
    "smollm3": ("smaug-bpe", ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]),
}


def describe(writer, config):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, folder, pre_tokenizer):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    # An added token that is typed as normal, such as <think>, would be split up in a prompt.
    kinds = {
        token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(each, gguf.TokenType.NORMAL) for each in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer, file, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, stored in safetensors.deserialize(file.read_bytes()):
        if stored["dtype"] != "BF16":
            sys.exit(f"{name} is {stored['dtype']}; only BF16 checkpoints can be converted.")
        # A bfloat16 is the upper half of a float32.
        values = (np.frombuffer(stored["data"], "<u2").astype("<u4") << 16).view("<f4").reshape(stored["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # The checkpoint rotates row i of a head with row i + head/2; llama.cpp rotates neighbours.
            values = values[np.arange(len(values)).reshape(-1, 2, head // 2).transpose(0, 2, 1).ravel()]
        kind = gguf.GGMLQuantizationType.Q8_0 if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), gguf.quantize(values, kind), raw_dtype=kind)


def main(repository, target):
    with tempfile.TemporaryDirectory(dir=Path(target).parent) as scratch:
        folder = Path(scratch)
        for name in FILES:
            hf_hub_download(repository, name, local_dir=folder)
        config = json.loads((folder / "config.json").read_bytes())
        pre_tokenizer, weights = FAMILIES[config["model_type"]]
        writer = gguf.GGUFWriter(target, config["model_type"])
        describe(writer, config)
        add_tokenizer(writer, folder, pre_tokenizer)
        for name in weights:
            add_weights(writer, Path(hf_hub_download(repository, name, local_dir=folder)), config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
