"""The engine: tensors, the operator record and the backward pass. It defines no operator."""
