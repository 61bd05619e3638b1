"""Prediction files, answers, metrics, the report and the leaderboard."""
