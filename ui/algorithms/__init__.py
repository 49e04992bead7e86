"""One Processing algorithm a file: read layers, call the engine, write layers."""
