"""Derives display names from model ids by rule, without a table of models."""

import re
from functools import lru_cache

from .text import one_line

LONG_CONTEXT = "[1m]"
LONG_CONTEXT_MARK = " (1M context)"

ALIAS_NAMES = {
    "default": "Default",
    "opus": "Claude Opus",
    "sonnet": "Claude Sonnet",
    "haiku": "Claude Haiku",
    "fable": "Claude Fable",
    "opusplan": "Claude Opus in plan mode, Sonnet otherwise",
    "best": "The most capable Claude model",
}

_OWN_SPELLINGS = "GPT GLM DeepSeek xAI OSS AI MiniMax MiMo ChatGPT OpenAI QwQ QVQ VL TTS OCR ASR IT MoE TEE LFM GGUF MT"
_SPELLINGS = {word.lower(): word for word in _OWN_SPELLINGS.split()}
_HOSTS = "anthropic|openai|google|meta|databricks|azure|zai-org|zai|z-ai|alibaba|mistralai|deepseek-ai|moonshotai"
_KNOWN_FAMILIES = r"claude|gpt|o\d|gemini|gemma|llama|glm|qwen|deepseek|mistral|grok|kimi"

# Prefixes and suffixes around the name, removed in this order.
_AFFIXES = (
    r"^.*/(?=.)",  # provider/, and an ARN
    r"(?<=.)\.(gguf|ggml|safetensors|bin|pth?|onnx|mlx|llamafile)(?=$|:)",  # a local server names a model by its file
    r"(?<=.)@.*$",  # Vertex's date
    r"^([a-z-]+\.)+(?=[a-z])",  # Bedrock's region and vendor
    rf"^(({_HOSTS})-+)+(?={_KNOWN_FAMILIES})",
    r"(-v?\d)?:\d+(:\d+k)?$",  # Bedrock's revision
    r"[-:]latest$",
    r"-(20\d{6}|20\d\d-\d\d-\d\d)(-v\d)?(?=$|:)",
)


def split_long_context(model_id: str) -> tuple[str, bool]:
    """Returns the id without `[1m]`, and whether it had that suffix."""
    long = model_id.lower().endswith(LONG_CONTEXT)
    return (model_id[: -len(LONG_CONTEXT)] if long else model_id), long


@lru_cache(maxsize=1024)
def bare_id(model_id: str) -> str:
    """Returns the id in lower case, without provider, revision, date or `[1m]`. For comparing, never for sending."""
    bare = split_long_context(model_id.strip())[0].lower()
    for affix in _AFFIXES:
        bare = re.sub(affix, "", bare)
    return bare


def short_name(name: str) -> str:
    """Returns a display name without the word that a whole family shares."""
    return name.removeprefix("Claude ")


def same_model(first: str, second: str) -> bool:
    return bare_id(first) == bare_id(second)


def display_name(model_id: str, resolved: str | None = None) -> str:
    """Returns the name to show. `resolved` is the id that the harness says it sends for `model_id`."""
    base_id, long = split_long_context(one_line(model_id, 300))
    alias = ALIAS_NAMES.get(base_id.lower())
    # opusplan stands for two models, so the one that it resolves to does not name it.
    if resolved and base_id.lower() != "opusplan" and (not alias or "claude" in resolved.lower()):
        name, long = _name_from_id(one_line(resolved, 300)), long or split_long_context(resolved)[1]
    else:
        name = alias or _name_from_id(base_id)
    return (name or base_id or "Unnamed model") + (LONG_CONTEXT_MARK if long else "")


def real_name(name: str, sent_id: str) -> str:
    """Returns the name of the model that is sent, if `name` does not give it away. Otherwise returns nothing."""
    real = display_name(split_long_context(sent_id)[0])
    return "" if real in name or (name in ALIAS_NAMES.values() and real.startswith("Claude ")) else real


def _name_from_id(model_id: str) -> str:
    bare = re.sub(r"(?<=\d)p(?=\d)", ".", bare_id(model_id))  # Fireworks writes 3.1 as 3p1
    if re.match(r"o\d(-|$)", bare):
        return bare
    # A host's name may precede "claude". A version number there means another model, distilled from Claude.
    if claude := re.fullmatch(r"(?:\D*[-_.: ])?claude((?:[-_ :\d].*)?)", bare):
        return _claude_name(claude[1])
    words = _words(re.sub(r"^(gpt|glm|llama|gemini|grok)(?=\d)", r"\1-", bare))
    if words[:1] in (["gpt"], ["glm"]) and words[1:] and (words[1][0].isdigit() or words[1] == "oss"):
        return _capitalized(words[0]) + "-" + " ".join(map(_capitalized, words[1:]))
    return " ".join(map(_capitalized, words))


def _claude_name(rest: str) -> str:
    """Names a Claude model as family and then version, whichever order the id has them in."""
    rest = re.sub(r"(?<=.)-v\d$|-20\d{6}", "", rest)
    words = _words(re.sub(r"(?<=[a-z]{4})(?=\d)", "-", rest))
    version = next((word for word in words if re.fullmatch(r"\d\d?(\.\d+)?", word)), None)
    if version:
        words.remove(version)
        words.insert(1, version.removesuffix(".0"))
    return " ".join(["Claude", *map(_capitalized, words)])


def _words(bare: str) -> list[str]:
    """Splits an id at its dashes, except the one inside the version (`4-5`) and those of a short date (`05-06`)."""
    words: list[str] = []
    versioned = False
    for word in re.findall(r"[^-_:\s]+", bare):
        last = words[-1] if words else ""
        if re.fullmatch(r"0\d|1[0-2]", last) and re.fullmatch(r"\d\d|20\d\d", word):
            words[-1] += "-" + word
        elif not versioned and re.fullmatch(r"[a-z]*\d", last) and re.fullmatch(r"\d|[1-9]\d|\dv", word):
            words[-1] += "." + word
        else:
            versioned = versioned or any(character.isdigit() for character in last)
            words.append(word)
    return words


def _capitalized(word: str) -> str:
    if word in _SPELLINGS:
        return _SPELLINGS[word]
    if re.fullmatch(r"[a-z]?[\d.]+[bmktev]?|(fp|bf|int)\d+", word):  # 70b, a3b, v3.1, 4.5v, fp8
        return word.upper()
    if re.fullmatch(r"\d+x\d+b", word):
        return word[:-1] + "B"
    return word[0].upper() + word[1:]
