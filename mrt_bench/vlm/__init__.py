"""Vision-language models: the prompts, the Inspect task and the lmms-eval task folder."""
