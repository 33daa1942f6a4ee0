"""What a header costs on a chip: estimated without a compiler, or measured."""
