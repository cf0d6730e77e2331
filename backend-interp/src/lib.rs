//! The tape interpreter of stanlift's IR.
