"""Networks. Each takes a `Batch` and returns [question, answer] logits."""
