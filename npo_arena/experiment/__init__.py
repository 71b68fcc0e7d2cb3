"""Board streams, and the Run that keeps a comparison fair."""
