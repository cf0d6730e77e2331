//! Sums up the terminals that the parser would have accepted, in a modeller's words.

pub(super) const NAME: &str = "a name";

/// Whether `terminal` is among the parser's quoted `terminals`.
pub(super) fn includes(terminals: &[String], terminal: &str) -> bool {
    terminals.iter().any(|quoted| quoted.trim_matches('"') == terminal)
}

pub(super) fn describe(terminals: &[String]) -> String {
    let has = |terminal| includes(terminals, terminal);
    let mut options: Vec<String> = Vec::new();
    // The first telltale that is present names the construct whose start was expected.
    let constructs = [
        ("model", "a block such as `data`, `parameters` or `model`"),
        ("while", "a statement"),
        ("integer", "an expression"),
        ("void", "a function definition"),
        ("type", "a type"),
        ("bound", "`lower`, `upper`, `offset` or `multiplier`"),
        ("name", NAME),
        ("string", "a quoted string"),
    ];
    let construct = constructs.iter().find(|(telltale, _)| has(telltale));
    options.extend(construct.map(|(_, words)| words.to_string()));
    let symbols: &[&str] = if has("*") {
        &[";", ",", ")", "]", "}", "=", "~"]
    } else if construct.is_some() {
        &[")", "]", "}"]
    } else {
        &[";", ",", ":", "(", ")", "[", "]", "{", "}", "=", "+=", "<", ">", "in", "data", "parameters", "quantities"]
    };
    options.extend(symbols.iter().filter(|symbol| has(symbol)).map(|symbol| format!("`{symbol}`")));
    if has("*") {
        options.extend(has(":").then(|| "`:`".to_owned()));
        options.extend((!has("<")).then(|| "`>`".to_owned()));
        options.push("an operator".to_owned());
    }
    match options.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} or {last}", others.join(", ")),
        None => "the end of the program".to_owned(),
    }
}
