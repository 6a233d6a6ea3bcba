"""Read and write the formats that users have."""
