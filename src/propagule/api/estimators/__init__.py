"""The jobs behind the conventions of scikit-learn."""
