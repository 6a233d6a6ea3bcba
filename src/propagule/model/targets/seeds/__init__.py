"""Seeds: a few nodes of one group, some of them wrong, against all the unlabelled nodes."""
