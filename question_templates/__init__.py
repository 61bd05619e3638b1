"""The 90 question families as JSON, and their JSON Schema."""
