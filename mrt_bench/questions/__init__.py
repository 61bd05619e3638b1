"""Templates, programs and their executor, sampling and wording."""
