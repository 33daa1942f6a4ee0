"""File formats. Each gives tables, and loads its library only when such a file is met."""
