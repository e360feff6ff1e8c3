"""Mixtures of Student's t clusters over a broad background, fitted by EM."""
