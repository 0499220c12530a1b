"""The `sparse-ard` command: read a file, call the public interface, report."""
