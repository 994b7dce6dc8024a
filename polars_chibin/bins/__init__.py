"""Fitted bins: their rule, their statistics and what follows from them."""
