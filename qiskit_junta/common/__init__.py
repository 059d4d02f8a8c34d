"""Plumbing that every folder shares: checks, bit planes, threads, summaries and safe writes."""
