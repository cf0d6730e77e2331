//! Lowers a typed Stan program and its data to stanlift's IR.
