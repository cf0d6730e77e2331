//! Every signature of the library type-checks and lowers, and `docs/functions.md` lists them.
//!
//! `STANC_SIGNATURES` may name a file with the output of `stanc --dump-stan-math-signatures`, whose signatures are then
//! swept instead of the library's own. `UPDATE_EXPECT=1` rewrites the list.

use std::collections::BTreeMap;
use std::{env, fs};

use expect_test::expect_file;
use stanlift::{Backend, Data, Function, Model};
use stanlift_front::error::Error;
use stanlift_front::signature::{Library, expand};
use stanlift_front::typed::{Printable, StatementKind};
use stanlift_lower::StandardLibrary;

const PAGE: &str = include_str!("../docs/functions.md");
/// How many calls share a program.
const BATCH: usize = 128;

/// Each function's patterns, in order of name. One that takes a function has none.
fn library() -> BTreeMap<String, Option<String>> {
    let entry = |name: String| (name.clone(), StandardLibrary.signatures(&name).map(String::from));
    StandardLibrary.names().into_iter().map(entry).collect()
}

/// A line such as `exp(array[] int) => array[] real`. A function's type is such a line without a name.
struct Signature<'a> {
    name: &'a str,
    arguments: Vec<&'a str>,
    returns: &'a str,
}

impl<'a> Signature<'a> {
    fn parse(line: &'a str) -> Self {
        let (call, returns) = line.rsplit_once(") => ").expect("a signature has a result");
        let (name, arguments) = call.split_once('(').expect("a signature has arguments");
        let mut depth = 0;
        let ends_argument = |c| {
            depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
            c == ',' && depth == 0
        };
        let arguments = arguments.split(ends_argument).map(str::trim).filter(|ty| !ty.is_empty()).collect();
        Self { name, arguments, returns }
    }
}

/// A program that prints calls, whose arguments are variables of exactly the signatures' types.
#[derive(Default)]
struct Calls {
    functions: String,
    data: String,
    parameters: String,
    prints: String,
    /// Whether reals are data, rather than parameters.
    has_data: bool,
    variables: BTreeMap<String, String>,
}

impl Calls {
    fn add(&mut self, Signature { name, arguments, .. }: &Signature) {
        let mut text = arguments.iter().map(|ty| self.variable(ty)).collect::<Vec<_>>().join(", ");
        if ["_lpdf", "_lpmf", "_cdf", "_lcdf", "_lccdf"].iter().any(|suffix| name.ends_with(suffix)) {
            text = text.replacen(',', " |", 1);
        }
        self.prints += &format!("print({name}({text}));\n");
    }

    fn variable(&mut self, ty: &str) -> String {
        if let Some(name) = self.variables.get(ty) {
            return name.clone();
        }
        let name = format!("x{}", self.variables.len());
        if ty.starts_with('(') {
            let Signature { arguments, returns, .. } = Signature::parse(ty);
            let like_result = arguments.iter().position(|ty| *ty == returns).expect("a callback has such an argument");
            let declared: Vec<_> = arguments.iter().enumerate().map(|(k, ty)| format!("{ty} a{k}")).collect();
            self.functions += &format!("{returns} {name}({}) {{ return a{like_result}; }}\n", declared.join(", "));
        } else if ty.ends_with("int") {
            let (open, close) = ("{".repeat(dimensions(ty)), "}".repeat(dimensions(ty)));
            self.data += &format!("{} {name} = {open}1{close};\n", sized(ty));
        } else {
            *(if self.has_data { &mut self.data } else { &mut self.parameters }) += &format!("{} {name};\n", sized(ty));
        }
        self.variables.insert(ty.to_owned(), name.clone());
        name
    }

    fn source(&self, block: &str) -> String {
        let Self { functions, data, parameters, prints, .. } = self;
        format!(
            "functions {{ {functions} }} transformed data {{ {data} }}
            parameters {{ {parameters} }} {block} {{ {prints} }}"
        )
    }
}

fn dimensions(ty: &str) -> usize {
    ty.matches(['[', ',']).count()
}

/// The type with 1 for every size, so that all sizes agree.
fn sized(ty: &str) -> String {
    let element = ty.rsplit(' ').next().unwrap_or(ty);
    let own = if element.ends_with("matrix") {
        "[1, 1]"
    } else if element.ends_with("vector") {
        "[1]"
    } else {
        ""
    };
    match dimensions(ty) {
        0 => format!("{element}{own}"),
        count => format!("array[{}] {element}{own}", vec!["1"; count].join(", ")),
    }
}

/// Checks that calls to one function have their signatures' types, and lower to well-formed IR.
fn check_calls(signatures: &[Signature], has_data: bool) -> Result<(), Box<dyn std::error::Error>> {
    let mut calls = Calls { has_data, ..Calls::default() };
    signatures.iter().for_each(|signature| calls.add(signature));
    let is_random = signatures[0].name.ends_with("_rng");
    let source = calls.source(if is_random { "generated quantities" } else { "transformed parameters" });

    let program = match stanlift_front::check("calls.stan", &source, &stanlift_front::no_includes, &StandardLibrary) {
        // A signature does not say which arguments must be data.
        Err(fault) if !has_data && matches!(*fault.error, Error::NotData { .. }) => {
            return check_calls(signatures, true);
        }
        checked => checked.map_err(stanlift::Error::from)?,
    };
    for (print, signature) in program.transformed_parameters.iter().chain(&program.generated_quantities).zip(signatures)
    {
        let StatementKind::Print(pieces) = &print.kind else { unreachable!("the block only prints") };
        let Printable::Value(call) = &pieces[0] else { unreachable!("a call is printed") };
        if call.ty.to_string() != signature.returns {
            return Err(format!("{:?} gives {}, not {}", signature.arguments, call.ty, signature.returns).into());
        }
    }
    let model = Model::new(&source, &Data::new(), Backend::Interp)?;
    // The interpreter takes only verified IR.
    Ok(model.compile(if is_random { Function::Constrain } else { Function::LogDensity })?)
}

#[test]
fn every_signature_has_its_type_and_lowers() {
    let lines: Vec<String> = match env::var_os("STANC_SIGNATURES") {
        Some(path) => fs::read_to_string(path).unwrap().lines().map(String::from).collect(),
        None => {
            library().iter().filter_map(|(name, text)| Some(expand(name, text.as_ref()?).unwrap())).flatten().collect()
        }
    };
    let mut signatures: Vec<Signature> = lines.iter().map(|line| Signature::parse(line)).collect();
    signatures.sort_by_key(|signature| signature.name);
    let functions: Vec<&[Signature]> = signatures.chunk_by(|a, b| a.name == b.name).collect();
    // A function that only the type checker knows would lower to an error at run time.
    let defined = library();
    functions.iter().for_each(|it| assert!(defined.contains_key(it[0].name), "{} has no definition", it[0].name));
    let batches = functions.iter().flat_map(|function| function.chunks(BATCH));
    let faults: Vec<String> = batches
        .filter_map(|batch| check_calls(batch, false).err().map(|fault| format!("{}: {fault}", batch[0].name)))
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    println!("{} signatures of {} functions type-check and lower", signatures.len(), functions.len());
    assert!(signatures.len() > 20_000);
}

/// Words on lines of a readable length, each line after the first starting with `indent`.
fn wrapped(text: &str, indent: &str) -> String {
    let mut lines = vec![String::new()];
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.is_empty() => *line += word,
            Some(line) if line.len() + word.len() < 110 => *line += &format!(" {word}"),
            _ => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n") + "\n"
}

#[test]
fn the_page_of_functions_is_current() {
    let (mut alike, mut higher_order) = (BTreeMap::<String, Vec<String>>::new(), Vec::new());
    for (name, text) in library() {
        match text {
            Some(text) => {
                let patterns = text.split(';').map(|pattern| format!("    {}", wrapped(pattern, "        ")));
                alike.entry(patterns.collect()).or_default().push(name);
            }
            None => higher_order.push(name),
        }
    }
    let mut entries: Vec<String> =
        alike.iter().map(|(patterns, names)| wrapped(&names.join(", "), "") + patterns).collect();
    entries.sort();
    let mut page = PAGE.to_owned();
    for (section, text) in [("signatures", entries.concat()), ("higher order", wrapped(&higher_order.join(", "), ""))] {
        let marker = format!("<!-- generated: {section} -->\n");
        let start = page.find(&marker).unwrap() + marker.len();
        let end = start + page[start..].find("<!-- end -->").unwrap();
        page.replace_range(start..end, &format!("```text\n{text}```\n"));
    }
    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/docs/functions.md")].assert_eq(&page);
}
