"""C sources and project templates. This package holds files, and no logic."""
