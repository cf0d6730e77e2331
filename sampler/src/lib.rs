//! Inference over a log density, and its diagnostics.
