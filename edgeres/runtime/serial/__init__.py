"""Lines from ports, pipes and files: `edgeres stream` and `edgeres record`."""
