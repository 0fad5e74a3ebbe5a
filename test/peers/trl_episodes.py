"""Has TRL's GRPOTrainer play test/fixtures/environments/shop.py with a policy that says its lines.

Each case names one of TRL's chat templates, and a folder with a tiny model, into which a tokenizer is written.
"""

import contextlib
import json
import sys
from pathlib import Path

import trl
from datasets import Dataset
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

sys.path.append(str(Path(__file__).parent.parent / "fixtures/environments"))
import shop

SPECIAL = ["<|im_start|>", "<|im_end|>", "<|system|>", "<|user|>", "<|assistant|>", "<|observation|>", "<|pad|>"]


def write_tokenizer(folder, template, end):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: at for at, letter in enumerate(alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    core.add_special_tokens(SPECIAL)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, eos_token=end, pad_token="<|pad|>")
    tokenizer.chat_template = (Path(trl.__file__).parent / f"chat_templates/{template}.jinja").read_text()
    tokenizer.save_pretrained(folder)
    return tokenizer


def play(folder, template, end, lines, row):
    tokenizer, found, script = write_tokenizer(folder, template, end), {}, iter(lines)

    def watch(**arguments):
        found.update(seen=shop.seen(**arguments)[0], tokens=arguments["completion_ids"][0])
        return [0, 0]

    class Scripted(trl.GRPOTrainer):
        def _generate_single_turn(self, prompt_ids, *args, **kwargs):
            found.setdefault("context", prompt_ids[0])
            line = tokenizer.encode(next(script) + end)
            return [list(line) for _ in prompt_ids], None, None

    config = trl.GRPOConfig(
        folder, use_cpu=True, num_generations=2, per_device_train_batch_size=2, max_completion_length=2000, report_to=[]
    )
    data = Dataset.from_list([row])
    trainer = Scripted(
        folder, watch, config, data, processing_class=tokenizer, tools=[shop.convert], environment_factory=shop.Shop
    )
    trainer.model.train()
    trainer._generate_and_score_completions([row, row])
    return {**found, "reward": trainer._metrics["train"]["rewards/Shop/mean"][0]}


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        played = [play(**case) for case in json.load(sys.stdin)]
    print(json.dumps(played))
