"""Quadrature, evidence, Bayes factors and prediction."""
