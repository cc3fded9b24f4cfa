"""Boards, their records and rankings, and the database."""
