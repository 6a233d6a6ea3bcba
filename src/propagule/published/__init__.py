"""Methods exactly as their papers give them."""
