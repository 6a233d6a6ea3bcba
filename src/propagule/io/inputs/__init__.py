"""The files of a job, by what they mean: edges, features, seeds, labels, scores and names."""
