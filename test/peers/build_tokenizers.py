"""Trains small vocabularies under the pipelines of models that tests cannot download, for test/support/pipelines.js.

Reads a JSON list of texts, and prints each model's tokenizer files. The chat templates are the real ones, from TRL.
"""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

SIZE, ROWS = 1500, 1536
WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
MARKED_WORDS = WORDS.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"[^\s\p{L}", r"[^\s\p{L}\p{M}")
UPPER, LOWER = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
CASED_WORDS = rf"{UPPER}*{LOWER}+ENDING|{UPPER}+{LOWER}*ENDING|" + r"DIGITS| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
TEMPLATES = Path(find_spec("trl").origin).parent / "chat_templates"
texts = json.load(sys.stdin)


def edited(tokenizer, edit):
    definition = json.loads(tokenizer.to_str())
    edit(definition["model"])
    return Tokenizer.from_str(json.dumps(definition))


def opening_with(tokenizer, bos):
    return processors.TemplateProcessing(single=f"{bos} $A", special_tokens=[(bos, tokenizer.token_to_id(bos))])


def byte_level(digits, words=WORDS, behavior="isolated"):
    tokenizer = Tokenizer(models.BPE())
    split = pre_tokenizers.Split(Regex(words.replace("DIGITS", digits)), behavior, invert=behavior == "removed")
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, to_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(vocab_size=SIZE, initial_alphabet=to_bytes.alphabet(), show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def qwen(words=WORDS):
    tokenizer = byte_level(r"\p{N}", words)
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ["<tool_call>", "<think>", "</think>"]])
    return tokenizer


def llama3():
    # Without its last merges, some tokens can be reached only by ignore_merges.
    tokenizer = edited(byte_level(r"\p{N}{1,3}"), lambda bpe: bpe.update(merges=bpe["merges"][:-300], ignore_merges=True))
    names = ["begin_of_text", "end_of_text", "start_header_id", "end_header_id", "eom_id", "eot_id"]
    tokenizer.add_special_tokens([f"<|{name}|>" for name in names])
    steps = [processors.ByteLevel(trim_offsets=False), opening_with(tokenizer, "<|begin_of_text|>")]
    tokenizer.post_processor = processors.Sequence(steps)
    return tokenizer


def sentencepiece(legacy):
    def add_bytes(bpe):
        bpe["vocab"].update({f"<0x{byte:02X}>": len(bpe["vocab"]) + byte for byte in range(256)})

    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    special = ["<unk>", "<s>", "</s>"]
    trainer = trainers.BpeTrainer(vocab_size=SIZE - 256, special_tokens=special, limit_alphabet=100, show_progress=False)
    tokenizer.train_from_iterator([" ".join(text.split()) for text in texts], trainer)
    tokenizer = edited(tokenizer, add_bytes)
    if legacy:
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.pre_tokenizer = None if legacy else pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(steps)
    tokenizer.post_processor = opening_with(tokenizer, "<s>")
    return tokenizer


def tekken():
    tokenizer = byte_level(r"\p{N}", CASED_WORDS.replace("ENDING", ""))
    tokenizer = edited(tokenizer, lambda bpe: bpe.update(merges=bpe["merges"][:-300], ignore_merges=True))
    tokenizer.add_special_tokens(["<s>", "</s>", "[INST]", "[/INST]"])
    tokenizer.post_processor = opening_with(tokenizer, "<s>")
    return tokenizer


def with_phi_tokens(tokenizer):
    """They take the white space after them."""
    tokenizer.add_special_tokens(["<|endoftext|>"])
    names = ["system", "user", "assistant", "end"]
    tokenizer.add_special_tokens([AddedToken(f"<|{name}|>", rstrip=True, normalized=False) for name in names])
    return tokenizer


def phi4():
    words = CASED_WORDS.replace("ENDING", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?")
    return with_phi_tokens(byte_level(r"\p{N}{1,3}", words, "removed"))


def olmo():
    tokenizer = byte_level(r"\p{N}{1,3}", WORDS, "removed")
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    return tokenizer


def gemma():
    """Runs of line breaks and of spaces are added tokens, and the last id lies beyond the model's rows."""

    def add_spaces(bpe):
        bpe["vocab"]["▁▁"] = len(bpe["vocab"])
        bpe["merges"].insert(0, ["▁", "▁"])

    tokenizer = edited(sentencepiece(legacy=False), add_spaces)
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ["\n", "\n\n", "▁▁"]])
    tokenizer.add_special_tokens(["<bos>", "<eos>", "<start_of_turn>", "<end_of_turn>"])
    tokenizer.add_special_tokens([f"<unused{id}>" for id in range(tokenizer.get_vocab_size(), ROWS)])
    tokenizer.add_special_tokens(["<image_soft_token>"])
    tokenizer.post_processor = opening_with(tokenizer, "<bos>")
    return tokenizer


def files(tokenizer, template, stops, bos=None):
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": bos, "eos_token": stops[0]}
    return {
        "tokenizer.json": tokenizer.to_str(),
        "tokenizer_config.json": json.dumps(config),
        "generation_config.json": json.dumps({"eos_token_id": [tokenizer.token_to_id(stop) for stop in stops]}),
        "chat_template.jinja": (TEMPLATES / f"{template}.jinja").read_text(),
    }


qwens, llamas = qwen(), llama3()
qwen_stops, llama_stops = ["<|im_end|>", "<|endoftext|>"], ["<|eot_id|>", "<|end_of_text|>", "<|eom_id|>"]
result = {
    "qwen2.5": files(qwens, "qwen2_5", qwen_stops),
    "qwen3": files(qwens, "qwen3", qwen_stops),
    "llama3": files(llamas, "llama3", llama_stops, "<|begin_of_text|>"),
    "llama3.1": files(llamas, "llama3_1", llama_stops, "<|begin_of_text|>"),
    "llama3.2": files(llamas, "llama3_2", llama_stops, "<|begin_of_text|>"),
    "sentencepiece": files(sentencepiece(legacy=True), "mistral", ["</s>"], "<s>"),
    "metaspace": files(sentencepiece(legacy=False), "mistral", ["</s>"], "<s>"),
    "tekken": files(tekken(), "mistral", ["</s>"], "<s>"),
    "phi3": files(with_phi_tokens(sentencepiece(legacy=True)), "phi3_5", ["<|endoftext|>", "<|end|>"], "<s>"),
    "phi4": files(phi4(), "phi4_mini", ["<|endoftext|>", "<|end|>"]),
    "olmo3": files(olmo(), "olmo3_instruct", ["<|endoftext|>", "<|im_end|>"]),
    "gemma3": files(gemma(), "gemma3", ["<eos>", "<end_of_turn>"], "<bos>"),
    "qwen3.5": files(qwen(MARKED_WORDS), "qwen3_5_think", qwen_stops),
}
json.dump(result, sys.stdout)
