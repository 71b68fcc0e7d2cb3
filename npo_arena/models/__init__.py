"""Language models: the token-tree engine, LoRA adapters and teachers."""
