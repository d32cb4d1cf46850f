"""From files, frames and lists to shards. `sources.py` chooses the reader."""
