"""The only code that touches every edge."""
