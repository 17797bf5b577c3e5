"""The kernel IR: small, typed SSA that every input lowers to and every output is written from."""
