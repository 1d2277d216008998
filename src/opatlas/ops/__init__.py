"""The operators, one short file for each family. `primitives` has the pairs that they rest on."""
