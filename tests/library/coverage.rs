//! No function goes without a test.

use std::collections::HashSet;
use std::fs;

use stanlift_front::signature::Library;
use stanlift_lower::StandardLibrary;

use crate::{distributions, transforms};

/// The string literals of the tests in this folder, and the Stan code that they build from tables of families.
fn stan_code() -> Vec<String> {
    let mut code = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/library")).unwrap() {
        let path = entry.unwrap().path();
        if !path.ends_with(file!()) {
            let text = fs::read_to_string(path).unwrap().replace("\\\"", "");
            code.extend(text.split('"').skip(1).step_by(2).map(String::from));
        }
    }
    code.extend(distributions::example_calls().into_iter().chain(distributions::example_events()).map(|row| row.0));
    code.extend(transforms::by_functions().map(|row| row.1));
    code
}

#[test]
fn some_test_calls_each_function() {
    let code = stan_code();
    // A name counts if a parenthesis follows it, or if it is a whole string, from which a test builds a call.
    let before_parentheses = code.iter().flat_map(|text| text.rsplit('(').skip(1));
    let called = before_parentheses.filter_map(|text| text.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
    let tested: HashSet<&str> = called.chain(code.iter().map(String::as_str)).collect();
    let mut untested = StandardLibrary.names();
    untested.retain(|name| !tested.contains(name.as_str()));
    untested.sort();
    assert!(untested.is_empty(), "no test calls {untested:?}");
}
