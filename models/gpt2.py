"""GPT-2, with published weights. It continues a text, and can first be fine-tuned on a file.

    pip install ".[models]"
    python models/gpt2.py "The watermelon is" [--model NAME_OR_FOLDER] [--tune FILE]

The default is distilbert/distilgpt2 from the Hugging Face Hub (Apache 2.0), which has 353 MB.
"""

import argparse
import json
from pathlib import Path

import numpy as np
lazy from huggingface_hub import hf_hub_download
lazy from tokenizers import Tokenizer

import tinygrad_xg as xg
from tinygrad_xg import nn, optim
from tinygrad_xg.nn import functional as F


class Block(nn.Module):
    def __init__(self, width: int, heads: int, eps: float) -> None:
        self.heads = heads
        self.ln_1, self.ln_2 = nn.LayerNorm(width, eps), nn.LayerNorm(width, eps)
        self.attn = {"c_attn": nn.Linear(width, 3 * width), "c_proj": nn.Linear(width, width)}
        self.mlp = {"c_fc": nn.Linear(width, 4 * width), "c_proj": nn.Linear(4 * width, width)}

    def forward(self, x):
        parts = self.attn["c_attn"](self.ln_1(x)).unflatten(-1, (3, self.heads, -1))
        q, k, v = parts.permute(2, 0, 3, 1, 4)  # each is (batch, heads, positions, features)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.attn["c_proj"](mixed.transpose(1, 2).flatten(2))
        return x + self.mlp["c_proj"](F.gelu(self.mlp["c_fc"](self.ln_2(x)), "tanh"))


class GPT2(nn.Module):
    """The names are those of the published files. The token table is also the last layer."""

    def __init__(self, config: dict) -> None:
        width, eps = config["n_embd"], config["layer_norm_epsilon"]
        self.wte = nn.Embedding(config["vocab_size"], width)
        self.wpe = nn.Embedding(config["n_positions"], width)
        self.h = [Block(width, config["n_head"], eps) for _ in range(config["n_layer"])]
        self.ln_f = nn.LayerNorm(width, eps)

    def forward(self, tokens):
        x = self.wte(tokens) + self.wpe(np.arange(tokens.shape[1]))
        for block in self.h:
            x = block(x)
        return F.linear(self.ln_f(x), self.wte.weight)

    def load_published(self, state: dict) -> None:
        """Those files store a dense layer's weight transposed."""
        state = {name.removeprefix("transformer."): x for name, x in state.items()}
        own = {name: state[name] for name in self.state_dict() if name in state}
        self.load_state_dict({k: x.T if ".c_" in k else x for k, x in own.items()})


def find(source: str, name: str) -> str:
    return str(Path(source, name)) if Path(source).is_dir() else hf_hub_download(source, name)


def load(source: str = "distilbert/distilgpt2") -> GPT2:
    model = GPT2(json.loads(Path(find(source, "config.json")).read_bytes()))
    model.load_published(xg.load(find(source, "model.safetensors")))
    return model


def tune(model: GPT2, tokens: np.ndarray, steps: int, length: int = 64) -> list[float]:
    """A plain loop on random stretches of the text. Gives each step's loss."""
    adamw, losses = optim.AdamW(model.parameters(), lr=5e-5), []
    for _ in range(steps):
        batch = tokens[xg.randint(0, len(tokens) - length, (2, 1)).numpy() + np.arange(length + 1)]
        adamw.zero_grad()
        loss = F.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].ravel())
        loss.backward()
        adamw.step()
        losses.append(loss.item())
    return losses


@xg.no_grad()
def continued(model: GPT2, tokens: list[int], count: int) -> list[int]:
    """Add the likeliest next token, again and again."""
    for _ in range(count):
        context = np.array([tokens[-len(model.wpe.weight) :]])
        tokens = [*tokens, model(context)[0, -1].argmax().item()]
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description="Continue a text with GPT-2.")
    parser.add_argument("text")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a Hub name, or a folder")
    parser.add_argument("--tune", type=Path, metavar="FILE", help="UTF-8 text to fine-tune on")
    parser.add_argument("--steps", type=int, default=50, help="of fine-tuning; default: 50")
    options = parser.parse_args()
    try:
        lesson = options.tune and options.tune.read_text(encoding="utf-8-sig")
        model = load(options.model)
        tokenizer = Tokenizer.from_file(find(options.model, "tokenizer.json")).compile()
    except (OSError, ValueError, ImportError) as error:
        parser.exit(1, f"Error: {error}\n")
    if not (start := list(tokenizer.encode(options.text).ids)):
        parser.error("the text is empty")
    if options.tune:
        if len(tokens := np.array(tokenizer.encode(lesson).ids)) <= 64 or options.steps < 1:
            parser.error("fine-tuning needs more than 64 tokens, and at least one step")
        xg.manual_seed(0)
        losses = tune(model, tokens, options.steps)
        print(f"loss {np.mean(losses[:5]):.3f} at first, {np.mean(losses[-5:]):.3f} at last")
    print(tokenizer.decode(continued(model, start, 30)))


if __name__ == "__main__":
    main()
