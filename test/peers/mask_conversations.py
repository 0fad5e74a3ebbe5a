"""Ids and assistant masks of conversations, for test/model/masks.long.test.js. Reads and prints JSON.

One tokenizer serves every template: the given one, with all the templates' markers added.
"""

import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from jinja2 import TemplateError
from tokenizers import AddedToken, Tokenizer
from transformers import PreTrainedTokenizerFast
from trl.chat_template_utils import get_training_chat_template

MARKER = re.compile(r"<\|[\w:]+\|?>|<[\w]+\|>|<｜[^<>]+｜>|<\w+_of_\w+>|\[/?[A-Z_]{4,}\]|</?s>|</assistant>")
DATE = re.compile(r"strftime_now\([^)]*\)")

request = json.load(sys.stdin)
templates = request.get("templates")
if templates is None:
    folder = Path(find_spec("trl").origin).parent / "chat_templates"
    paths = [path for path in sorted(folder.glob("*.jinja")) if not path.stem.endswith("_training")]
    templates = {path.stem: path.read_text(encoding="utf-8") for path in paths}

base = Tokenizer.from_str(request["tokenizer"])
base.add_special_tokens(sorted({*MARKER.findall("".join(templates.values())), "<s>", "</s>"}))
base.add_tokens([AddedToken(text, normalized=False) for text in ["<think>", "</think>"]])
tokenizer = PreTrainedTokenizerFast(tokenizer_object=base, bos_token="<s>", eos_token="</s>")


def encode(template, messages, tools=None, **options):
    options = {"tools": tools, "return_dict": True, **options}
    try:
        return dict(tokenizer.apply_chat_template(messages, chat_template=template, **options))
    except (TemplateError, TypeError):
        return None


def answer(name, template):
    tokenizer.chat_template = template
    try:
        training = get_training_chat_template(tokenizer) or template
    except ValueError:
        training = None
    template, training = (text and DATE.sub("'today'", text) for text in (template, training))
    chats = request["chats"]
    own = [encode(template, **chat) for chat in chats]
    marked = [training and encode(training, **chat, return_assistant_tokens_mask=True) for chat in chats]
    return {"name": name, "template": template, "own": own, "trl": marked}


json.dump({"tokenizer": base.to_str(), "answers": [answer(*item) for item in templates.items()]}, sys.stdout)
