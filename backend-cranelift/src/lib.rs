//! Translates stanlift's IR to native code.
