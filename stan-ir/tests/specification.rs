//! `docs/ir.md` follows the code. `UPDATE_EXPECT=1` rewrites its generated tables.

use std::collections::HashMap;

use expect_test::expect_file;
use stanlift_ir::{
    Builder, Inst, Module, ModuleBuilder, Op, Optimise, Real, Region, Rule, ScalarType, Signature, Staged, Type, Value,
};
use stanlift_kernels::kernels;
use stanlift_kernels::random::GENERATORS;

const SPECIFICATION: &str = include_str!("../../docs/ir.md");

fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = [headings.map(String::from), ["---"; N].map(String::from)].into_iter().chain(rows);
    rows.map(|cells| format!("| {} |\n", cells.map(|cell| cell.replace('|', r"\|")).join(" | "))).collect()
}

/// A formula, and how tightly it binds.
#[derive(Clone)]
struct Formula(String, u8);

impl Formula {
    const ATOM: u8 = 4;

    /// Its text, for a place that needs at least this `binding`.
    fn at(&self, binding: u8) -> String {
        if self.1 < binding { format!("({})", self.0) } else { self.0.clone() }
    }

    fn call(name: &str, args: &[Self]) -> Self {
        Self(format!("{name}({})", args.iter().map(|arg| arg.at(0)).collect::<Vec<_>>().join(", ")), Self::ATOM)
    }

    fn of_op(op: Op, args: &[Self]) -> Self {
        let (symbol, binding) = match op {
            Op::Lt => ("<", 0),
            Op::Le => ("≤", 0),
            Op::Eq => ("=", 0),
            Op::Add => ("+", 1),
            Op::Sub => ("-", 1),
            Op::Mul => ("×", 2),
            Op::Div => ("/", 2),
            Op::Neg => return Self(format!("-{}", args[0].at(Self::ATOM)), 3),
            _ => return Self::call(op.name(), args),
        };
        Self(format!("{} {symbol} {}", args[0].at(binding), args[1].at(binding + 1)), binding)
    }
}

/// The formulas of what a region yields.
fn formulas(region: &Region, known: &mut HashMap<Value, Formula>) -> Vec<Formula> {
    for inst in &region.insts {
        let results = match inst {
            Inst::Const { value, .. } => vec![Formula(value.to_string().trim_end_matches(".0").into(), Formula::ATOM)],
            Inst::Op { op, args, .. } => {
                vec![Formula::of_op(*op, &args.iter().map(|arg| known[arg].clone()).collect::<Vec<_>>())]
            }
            Inst::If { condition, then, otherwise, .. } => {
                let arms = formulas(then, known).into_iter().zip(formulas(otherwise, known));
                arms.map(|(a, b)| Formula::call("if", &[known[condition].clone(), a, b])).collect()
            }
            _ => panic!("a derivative is made of ops and branches, not {inst:?}"),
        };
        known.extend(inst.results().iter().copied().zip(results));
    }
    region.yields.iter().map(|value| known[value].clone()).collect()
}

fn derivatives(op: Op) -> String {
    let builder = Builder::new(&ModuleBuilder::default(), op.name(), Optimise::Nothing);
    let names = op.argument_names().iter().chain(&["result"]);
    let operands: Vec<_> = names.clone().map(|_| Real::wrap(&builder, builder.param(Type::REAL))).collect();
    let (&result, args) = operands.split_last().unwrap();
    let partials: Vec<_> = (0..args.len()).filter_map(|k| Some(op.partial(k, args, result)?.value())).collect();
    let named = operands.iter().zip(names).map(|(it, &name)| (it.value(), Formula(name.into(), Formula::ATOM)));
    let mut known = named.collect();
    let formulas = formulas(&builder.finish(&partials).body, &mut known);
    let is_differenced = |text: &str| text.matches(&format!("{}(", op.name())).count() >= 4;
    let cell =
        |Formula(text, _): &Formula| if is_differenced(text) { "by differences".into() } else { format!("`{text}`") };
    formulas.iter().map(cell).collect::<Vec<_>>().join("; ")
}

fn op_type(op: Op) -> String {
    let arrow = |params: &[ScalarType], result| {
        format!("{} → {result}", params.iter().map(ScalarType::to_string).collect::<Vec<_>>().join(", "))
    };
    let has_block = matches!(op, Op::Math(function) if function.block_kernel().is_some());
    match op.signature() {
        Signature::Lanewise(params, result) => arrow(params, result) + "; *pairs*",
        Signature::Scalar(params, result) => arrow(params, result) + if has_block { "; *block*" } else { "" },
        Signature::Select => "bool, V, V → V; *pairs*".into(),
        Signature::Pack => "T, T → T2".into(),
        Signature::Lane => "T2 → T".into(),
    }
}

fn generated(section: &str) -> String {
    let code = |text: &str| format!("`{text}`");
    let yes_or_no = |holds| String::from(if holds { "yes" } else { "no" });
    match section {
        "rules" => {
            table(["Rule", "Statement"], Rule::ALL.iter().map(|rule| [code(rule.name()), rule.statement().into()]))
        }
        "ops" => {
            let row = |op: Op| {
                let usage = format!("{} {}", op.name(), op.argument_names().join(", "));
                [code(&usage), op_type(op), op.meaning().into(), derivatives(op)]
            };
            table(["Op", "Type", "Meaning", "Derivatives"], Op::all().map(row))
        }
        "kernels" => {
            let rows = kernels().map(|kernel| {
                let [ints, inputs, outputs] = [kernel.ints, kernel.inputs, kernel.outputs].map(|n| n.to_string());
                let [callback, derivative] = [kernel.has_callback, kernel.pull_back.is_some()].map(yes_or_no);
                [code(kernel.name), ints, inputs, outputs, callback, derivative]
            });
            table(["Kernel", "Ints", "Inputs", "Outputs", "Callback", "Derivative"], rows)
        }
        "generators" => {
            table(["Generator", "Arguments"], GENERATORS.iter().map(|it| [code(it.name), it.arity.to_string()]))
        }
        _ => unreachable!("there is no section `{section}`"),
    }
}

#[test]
fn the_generated_tables_are_current() {
    let mut text = SPECIFICATION.to_owned();
    for section in ["rules", "ops", "kernels", "generators"] {
        let marker = format!("<!-- generated: {section} -->\n");
        let start = text.find(&marker).unwrap() + marker.len();
        let end = start + text[start..].find("<!-- end -->").unwrap();
        text.replace_range(start..end, &generated(section));
    }
    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/ir.md")].assert_eq(&text);
}

#[test]
fn the_example_is_as_the_printer_writes_it() {
    let example = SPECIFICATION.split("```").find_map(|block| block.strip_prefix("ir\n")).unwrap();
    assert_eq!(example.parse::<Module>().unwrap().verify().unwrap().to_string(), example);
}
