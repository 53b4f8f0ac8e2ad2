"""Kernel machines whose kernel is learned from the labels."""
