"""Prints the package's description, which says how to get the two programs."""

from importlib.metadata import metadata

if __name__ == "__main__":
    print(metadata("furnmove")["Description"].strip().replace("×", "x"))
