"""The public functions and result classes: they take indexes off and put them back."""
