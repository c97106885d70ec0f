"""Keeping the tables: finding what is wrong with them, and proving a change."""
