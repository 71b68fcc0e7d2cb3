"""The two distributions from plain forward passes, sharing no code with the package."""

from statistics import fmean

import torch


def log_softmax_rows(model, ids, temperature=1.0, last=0):
    return (model(torch.tensor([ids]), logits_to_keep=last).logits[0, -last:].double() / temperature).log_softmax(1)


def action_log_probs(model, prefix, spellings, temperature=1.0):
    local, raw = [], []
    for ids in spellings:
        rows = log_softmax_rows(model, [*prefix, *ids], temperature, last=len(ids) + 1)
        raw.append(sum(rows[depth, token] for depth, token in enumerate(ids)))
        allowed = [
            sorted({other[depth] for other in spellings if other[:depth] == ids[:depth]}) for depth in range(len(ids))
        ]
        local.append(raw[-1] - sum(rows[depth, tokens].logsumexp(0) for depth, tokens in enumerate(allowed)))
    return {"local": torch.stack(local), "global": torch.stack(raw).log_softmax(0)}


def prompt_ids(tokenizer, decision):
    messages = [{"role": "system", "content": decision.prompt}, {"role": "user", "content": decision.observation}]
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)


def distributions(model, tokenizer, decision, temperature=1.0):
    spellings = [tokenizer.encode(action, add_special_tokens=False) for action in decision.legal_actions]
    with torch.no_grad():
        found = action_log_probs(model, prompt_ids(tokenizer, decision), spellings, temperature)
    return {mode: dict(zip(decision.legal_actions, found[mode].exp().tolist(), strict=True)) for mode in found}


def variation(first, second):
    return fmean(sum(abs(a[key] - b[key]) for key in a) / 2 for a, b in zip(first, second, strict=True))
