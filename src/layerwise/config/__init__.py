"""Typed settings, and their defaults from conf/."""
