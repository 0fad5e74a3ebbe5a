"""Tokenizes texts and renders chats in transformers, for test/model/tokenizers.test.js. Reads and prints JSON."""

import json
import sys
from datetime import datetime

import transformers
from transformers.utils import chat_template_utils


class PinnedDate(datetime):
    @classmethod
    def now(cls, tz=None):
        return cls(2024, 7, 26)


def run(folder, texts, chats):
    # Not AutoTokenizer: for some models it builds its own pipeline instead of the one in tokenizer.json.
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    ids = tokenizer(texts, add_special_tokens=False)["input_ids"]
    ends = transformers.GenerationConfig.from_pretrained(folder).eos_token_id
    silent = [tokenizer.eos_token_id, tokenizer.pad_token_id, *(ends if isinstance(ends, list) else [ends])]
    shown = [[id for id in own if id not in silent] for own in ids]

    def prompt(messages, variables, tokenize):
        ending = "continue_final_message" if messages[-1]["role"] == "assistant" else "add_generation_prompt"
        options = {ending: True, "return_dict": False, **variables}
        return tokenizer.apply_chat_template(messages, tokenize=tokenize, **options)

    def rendered(chat):
        try:
            return {"text": prompt(**chat, tokenize=False), "ids": prompt(**chat, tokenize=True)}
        except ValueError:  # The template rewrites the message that is to be continued.
            return None

    return {
        "ids": ids,
        "decoded": [tokenizer.decode(own, clean_up_tokenization_spaces=False) for own in shown],
        "plain": tokenizer.encode("2+2?"),
        "chats": [rendered(chat) for chat in chats],
    }


chat_template_utils.datetime = PinnedDate
json.dump([run(**model) for model in json.load(sys.stdin)], sys.stdout)
