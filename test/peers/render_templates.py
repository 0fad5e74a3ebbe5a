"""Renders chats by apply_chat_template, for test/model/templates.long.test.js. Reads and prints JSON; null where it raises."""

import json
import sys
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

from jinja2 import TemplateError
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast
from transformers.utils import chat_template_utils


class PinnedDate(datetime):
    @classmethod
    def now(cls, tz=None):
        return cls(2024, 7, 26)


def render(template, messages, **variables):
    try:
        return tokenizer.apply_chat_template(messages, chat_template=template, tokenize=False, **variables)
    except (TemplateError, TypeError, ArithmeticError):
        return None


chat_template_utils.datetime = PinnedDate
request = json.load(sys.stdin)
tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()), **request["special"])
templates = request.get("templates")
if templates is None:
    folder = Path(find_spec("trl").origin).parent / "chat_templates"
    templates = {path.name: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.jinja"))}
answers = [
    {"name": name, "template": template, "texts": [render(template, **chat) for chat in request["chats"]]}
    for name, template in templates.items()
]
json.dump(answers, sys.stdout)
