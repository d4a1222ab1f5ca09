"""HuggingFaceTB/SmolLM2-135M-Instruct as a GGUF file. It is too weak to extract anything, but it is a real model."""

import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def convert(target):
    import gguf

    def fetched(name):
        return Path(hf_hub_download(REPOSITORY, name)).read_bytes()

    config, tokenizer, chat = (
        json.loads(fetched(f"{name}.json")) for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["attn_q"])
    writer.add_head_count_kv(heads["attn_k"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary, special = tokenizer["model"]["vocab"], {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    kinds = [gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in range(len(vocabulary))]
    writer.add_token_types(kinds)
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in deserialize(fetched("model.safetensors")):
        name = names.get_name(name, try_suffixes=(".weight",))
        widened = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16  # bfloat16 is the top of a float32
        weights = widened.view(np.float32).reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring pairs, not the two halves
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(name, weights.astype(np.float16) if weights.ndim > 1 else weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
