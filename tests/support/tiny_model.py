"""Writes a GGUF model that says "Hello" and stops, whatever the prompt."""

import struct
from array import array
from itertools import product
from string import ascii_lowercase

WIDTH = 32
TRAINED_LENGTH = 262_144
_ALIGNMENT = 32
_CHAT_TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:"
# Every two and three letters are a token, which keeps a prompt within twice its usual count.
_PIECES = ["".join(letters) for size in (1, 2, 3) for letters in product("▁" + ascii_lowercase, repeat=size)]
_TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *_PIECES, "Hello"]
_END, _HELLO = _TOKENS.index("</s>"), _TOKENS.index("Hello")
_TYPES = {int: 4, float: 6, str: 8, list: 9}


def _packed(value):
    if isinstance(value, str):
        return struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, list):
        kind = 5 if isinstance(value[0], int) else _TYPES[type(value[0])]  # a list's integers are signed
        return struct.pack("<IQ", kind, len(value)) + b"".join(map(_packed, value))
    return struct.pack("<I" if isinstance(value, int) else "<f", value)


def _metadata():
    sizes = {"context_length": TRAINED_LENGTH, "embedding_length": WIDTH, "feed_forward_length": WIDTH}
    sizes |= {"block_count": 1, "attention.head_count": 1, "attention.head_count_kv": 1}
    sizes |= {"attention.layer_norm_rms_epsilon": 1e-5, "rope.dimension_count": WIDTH}
    tokenizer = {"model": "llama", "tokens": _TOKENS, "scores": [0.0] * len(_TOKENS)}
    tokenizer |= {
        "token_type": [2, 3, 3] + [6] * 256 + [1] * (len(_PIECES) + 1),
        "bos_token_id": 1,
        "eos_token_id": _END,
    }
    return (
        {"general.architecture": "llama", "general.file_type": 0, "tokenizer.chat_template": _CHAT_TEMPLATE}
        | {f"llama.{name}": value for name, value in sizes.items()}
        | {f"tokenizer.ggml.{name}": value for name, value in tokenizer.items()}
    )


def _tensors():
    """The one layer does nothing. Every token but "Hello" points at "Hello", and that points at the end."""
    embedding = array("f", [1] + [0] * (WIDTH - 1)) * len(_TOKENS)
    embedding[_HELLO * WIDTH], embedding[_HELLO * WIDTH + 1] = 0, 1
    output = array("f", [0]) * len(embedding)
    output[_HELLO * WIDTH] = output[_END * WIDTH + 1] = 20
    norms = ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")
    layer = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    return (
        {"token_embd": embedding, "output": output}
        | dict.fromkeys(norms, array("f", [1]) * WIDTH)
        | {f"blk.0.{name}": array("f", [0]) * WIDTH**2 for name in layer}
    )


def write_tiny_model(path):
    metadata, tensors = _metadata(), _tensors()
    head, data = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(metadata)), b""
    for key, value in metadata.items():
        head += _packed(key) + _packed(_TYPES[type(value)]) + _packed(value)
    for name, values in tensors.items():
        shape = (WIDTH,) if len(values) == WIDTH else (WIDTH, len(values) // WIDTH)
        head += _packed(f"{name}.weight") + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, len(data))
        data += values.tobytes()
    path.write_bytes(head + bytes(-len(head) % _ALIGNMENT) + data)
    return path
