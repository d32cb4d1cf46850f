"""Meo's Seq."""
