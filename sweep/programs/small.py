"""Small random configurations of real architectures, and inputs for them."""

import torch
import transformers

VOCABULARY = 128
IMAGE = 64

_LAYERS = ("num_hidden_layers", "num_layers", "n_layer", "n_layers", "encoder_layers", "decoder_layers")
_WIDTHS = ("hidden_size", "d_model", "n_embd", "dim", "emb_dim", "embedding_size", "embed_dim", "word_embed_proj_dim")
_HEADS = ("num_attention_heads", "num_key_value_heads", "num_heads", "n_head", "n_heads")
_INNER = ("intermediate_size", "d_ff", "ffn_dim", "encoder_ffn_dim", "decoder_ffn_dim", "moe_intermediate_size")
_SIZES = {
    **dict.fromkeys((*_LAYERS, "num_decoder_layers"), 2),
    **dict.fromkeys((*_WIDTHS, "output_hidden_size", "pooler_hidden_size"), 32),
    **dict.fromkeys((*_HEADS, "encoder_attention_heads", "decoder_attention_heads"), 2),
    **dict.fromkeys((*_INNER, "hidden_dim", "shared_expert_intermediate_size"), 64),
    **dict.fromkeys(("num_experts", "num_local_experts", "n_routed_experts"), 4),
    "num_experts_per_tok": 2,
    "head_dim": 16,
    "d_kv": 16,
    "vocab_size": VOCABULARY,
    "image_size": IMAGE,
    "num_queries": 8,
    "num_mel_bins": 16,
    "max_source_positions": 32,
}
_TOKENS = {"pad_token_id": 0, "bos_token_id": 1, "decoder_start_token_id": 1, "eos_token_id": 2}
_STAGES = {"depths": 1, "conv_dim": 16}


def small_config(name):
    default = transformers.AutoConfig.for_model(name)
    values = default.to_dict()
    small = {key: size for key, size in _SIZES.items() if type(values.get(key)) is int}
    small |= {key: [size] * len(values[key]) for key, size in _STAGES.items() if values.get(key)}
    small |= {key: token for key, token in _TOKENS.items() if key in values}
    if values.get("layer_types"):
        small["layer_types"] = [values["layer_types"][0], values["layer_types"][-1]]
    if values.get("begin_suppress_tokens"):
        small["begin_suppress_tokens"] = None
    return transformers.AutoConfig.for_model(name, **small)


def tokens(batch, length):
    """The last row is padded, as in most real batches."""
    input_ids = torch.randint(3, VOCABULARY, (batch, length))
    input_ids[-1, -2:] = 0
    return {"input_ids": input_ids, "attention_mask": (input_ids != 0).long()}


def prompts(batch, length):
    """They are padded on the left."""
    return {name: tensor.flip(1) for name, tensor in tokens(batch, length).items()}


def texts(count):
    return [{"input_ids": torch.randint(3, VOCABULARY, (8 + 5 * row % 23,))} for row in range(count)]


def collate(rows):
    input_ids = torch.nn.utils.rnn.pad_sequence([row["input_ids"] for row in rows], batch_first=True)
    labels = input_ids.masked_fill(input_ids == 0, -100)
    return {"input_ids": input_ids, "attention_mask": (input_ids != 0).long(), "labels": labels}
