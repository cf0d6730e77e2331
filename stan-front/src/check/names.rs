//! What the spelling of a name means, and what a misspelt one may have meant.

use crate::typed::FunctionKind;

const RESERVED: [&str; 12] =
    ["auto", "export", "extern", "false", "repeat", "static", "struct", "then", "true", "typedef", "until", "var"];

const PROBABILITY_SUFFIXES: [&str; 7] = ["_lpdf", "_lpmf", "_lupdf", "_lupmf", "_cdf", "_lcdf", "_lccdf"];

/// Functions that Stan once had, and what to write now.
const REMOVED: [(&str, &str); 7] = [
    ("increment_log_prob", "target += ...;"),
    ("get_lp", "target()"),
    ("if_else", "condition ? a : b"),
    ("fabs", "abs"),
    ("multiply_log", "lmultiply"),
    ("binomial_coefficient_log", "lchoose"),
    ("cov_exp_quad", "gp_exp_quad_cov"),
];

/// Suffixes that Stan once had, and those that replace them.
const REMOVED_SUFFIXES: [(&str, &str); 4] =
    [("_cdf_log", "_lcdf"), ("_ccdf_log", "_lccdf"), ("_log", "_lpdf"), ("_log", "_lpmf")];

/// Whether `name` is kept from programs, although the grammar has no use for it.
pub(super) fn is_reserved(name: &str) -> bool {
    RESERVED.contains(&name) || name.ends_with("__")
}

/// Whether a function takes `|` after its first argument.
pub(super) fn is_probability(name: &str) -> bool {
    PROBABILITY_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// The `_lpdf` or `_lpmf` name behind an `_lupdf` or `_lupmf` one.
pub(super) fn normalised(name: &str) -> Option<String> {
    let (stem, suffix) = name.rsplit_once('_')?;
    matches!(suffix, "lupdf" | "lupmf").then(|| format!("{stem}_l{}", &suffix["lu".len()..]))
}

/// The name that follows `~` for the density function `name`.
pub(super) fn distribution(name: &str) -> Option<&str> {
    name.strip_suffix("_lpdf").or(name.strip_suffix("_lpmf"))
}

pub(super) fn kind(name: &str) -> FunctionKind {
    match name.rsplit_once('_').map(|(_, suffix)| suffix) {
        Some("rng") => FunctionKind::Rng,
        Some("lp") => FunctionKind::Lp,
        Some("lpdf" | "lpmf") => FunctionKind::Density,
        Some("jacobian") => FunctionKind::Jacobian,
        _ => FunctionKind::Plain,
    }
}

/// What to write for a function that older versions of Stan had.
pub(super) fn replacement(name: &str, functions: &[String]) -> Option<String> {
    let renamed = REMOVED.iter().find(|(old, _)| *old == name).map(|(_, new)| new.to_string());
    renamed.or_else(|| {
        let mut respelt =
            REMOVED_SUFFIXES.iter().filter_map(|(old, new)| Some(format!("{}{new}", name.strip_suffix(old)?)));
        respelt.find(|new| functions.contains(new)).map(|new| format!("{new}(y | ...)"))
    })
}

/// The candidate that is fewest slips of the keyboard from `name`, if it is near enough to be meant.
pub fn similar<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<String> {
    // Comparing is quadratic, and nobody mistypes a name longer than this.
    const LONGEST: usize = 100;
    let (tolerance, folded) = (name.len() / 3, name.to_lowercase());
    candidates
        .filter(|candidate| name.len() <= LONGEST && candidate.len().abs_diff(name.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&folded, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate.to_owned())
}
