//! Prints a module. It prints malformed ones too, since those are the ones that need reading.

use std::fmt::{self, Display, Formatter, from_fn};

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::atoms::severity_name;
use super::names::{ValueLabels, function_labels};
use crate::{
    FuncId, Function, Inst, KernelCall, Message, MessageId, Module, Origin, Region, Report, Scalar, Table, TableId,
    Type, Value,
};

/// How many elements of a table the abridged form shows.
const ABRIDGED_LEN: usize = 8;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let tables = print_tables(self, f)?;
        let functions = function_labels(self);
        for (id, function) in &self.functions {
            if id != Self::ENTRY || !tables.is_empty() {
                writeln!(f)?;
            }
            let values = ValueLabels::new(function);
            Printer { module: self, function, tables: &tables, functions: &functions, values }.function(id, f)?;
        }
        Ok(())
    }
}

/// Prints the tables in use, and gives the number of each: its place in the order of first uses.
fn print_tables(module: &Module, f: &mut Formatter) -> Result<FxHashMap<TableId, usize>, fmt::Error> {
    let mut uses = Vec::new();
    for function in module.functions.values() {
        function.walk(|inst| uses.extend(if let Inst::Table { table, .. } = inst { Some(*table) } else { None }));
    }
    let mut numbers = FxHashMap::default();
    for id in uses {
        if let Some(table) = module.tables.get(id).filter(|_| !numbers.contains_key(&id)) {
            print_table(numbers.len(), table, f)?;
            numbers.insert(id, numbers.len());
        }
    }
    Ok(numbers)
}

fn print_table(number: usize, table: &Table, f: &mut Formatter) -> fmt::Result {
    let len = table.words().len();
    let shown = if f.alternate() { len.min(ABRIDGED_LEN) } else { len };
    let elements = table.words()[..shown].iter().map(|&word| Scalar::from_bits(table.element(), word));
    write!(f, "table t{number}: {} = [{}", table.element(), commas(elements))?;
    if shown < len {
        write!(f, ", ... {} more", len - shown)?;
    }
    writeln!(f, "]")
}

fn commas(items: impl Iterator<Item: Display> + Clone) -> impl Display {
    from_fn(move |f| {
        let mut items = items.clone().enumerate();
        items.try_for_each(|(position, item)| write!(f, "{}{item}", if position == 0 { "" } else { ", " }))
    })
}

/// `item` if there is one, else a mark that stands for an id with nothing behind it.
fn or_missing(item: Option<impl Display>) -> impl Display {
    from_fn(move |f| match &item {
        Some(item) => write!(f, "{item}"),
        None => f.write_str("?"),
    })
}

/// Whether a region has nothing to print.
fn is_blank(region: &Region) -> bool {
    region.yields.is_empty() && region.insts.iter().all(|inst| matches!(inst, Inst::Const { .. }))
}

struct Printer<'m> {
    module: &'m Module,
    function: &'m Function,
    tables: &'m FxHashMap<TableId, usize>,
    functions: &'m PrimaryMap<FuncId, String>,
    values: ValueLabels,
}

impl Printer<'_> {
    fn ty(&self, value: Value) -> Option<Type> {
        self.function.types.get(value).copied()
    }

    fn list(&self, values: &[Value]) -> impl Display {
        commas(values.iter().map(|&value| self.values.get(value)))
    }

    /// The values between `open` and `close`, or nothing at all if there are none.
    fn optional(&self, open: &str, values: &[Value], close: &str) -> impl Display {
        from_fn(move |f| if values.is_empty() { Ok(()) } else { write!(f, "{open}{}{close}", self.list(values)) })
    }

    fn declarations(&self, values: &[Value]) -> impl Display {
        let declare = |&value| format!("{}: {}", self.values.get(value), or_missing(self.ty(value)));
        commas(values.iter().map(declare))
    }

    fn callee(&self, id: FuncId) -> impl Display {
        or_missing(self.functions.get(id))
    }

    fn function(&self, id: FuncId, f: &mut Formatter) -> fmt::Result {
        let Function { params, outputs, body, .. } = self.function;
        write!(f, "fn {}({})", self.callee(id), self.declarations(params))?;
        if !outputs.is_empty() {
            write!(f, " mut({})", self.declarations(outputs))?;
        }
        if !body.yields.is_empty() {
            write!(f, " -> {}", commas(body.yields.iter().map(|&value| or_missing(self.ty(value)))))?;
        }
        self.region(body, 0, f)?;
        writeln!(f)
    }

    fn region(&self, region: &Region, depth: usize, f: &mut Formatter) -> fmt::Result {
        f.write_str(" {")?;
        for inst in region.insts.iter().filter(|inst| !matches!(inst, Inst::Const { .. })) {
            new_line(depth + 1, f)?;
            self.inst(inst, f)?;
            for (position, inner) in inst.regions().enumerate() {
                if position > 0 {
                    if is_blank(inner) {
                        break;
                    }
                    f.write_str(" else")?;
                }
                self.region(inner, depth + 1, f)?;
            }
        }
        self.end_region(region, depth, f)
    }

    fn end_region(&self, region: &Region, depth: usize, f: &mut Formatter) -> fmt::Result {
        if !region.yields.is_empty() {
            new_line(depth + 1, f)?;
            write!(f, "{} {}", if depth == 0 { "return" } else { "yield" }, self.list(&region.yields))?;
        }
        new_line(depth, f)?;
        f.write_str("}")
    }

    /// Prints an instruction up to its regions.
    fn inst(&self, inst: &Inst, f: &mut Formatter) -> fmt::Result {
        let v = |value: &Value| self.values.get(*value);
        write!(f, "{}", self.optional("", inst.results(), " = "))?;
        match inst {
            Inst::Const { value, .. } => write!(f, "{value}"),
            Inst::Op { op, args, .. } => write!(f, "{} {}", op.name(), self.list(args)),
            Inst::Table { table, .. } => write!(f, "table t{}", or_missing(self.tables.get(table))),
            Inst::Alloc { result, len, fill } => {
                write!(f, "alloc {}", or_missing(self.ty(*result)))?;
                if self.ty(*result).and_then(Type::fixed_len).is_none() {
                    write!(f, " {}", v(len))?;
                }
                write!(f, "{}", self.optional(" fill ", fill.as_slice(), ""))
            }
            Inst::Reserve { buffer, len } => write!(f, "reserve {}, {}", v(buffer), v(len)),
            Inst::Len { buffer, .. } => write!(f, "len {}", v(buffer)),
            Inst::Load { result, buffer, index } => {
                let name = if self.ty(*result).is_some_and(Type::is_pair) { "load2" } else { "load" };
                write!(f, "{name} {}[{}]", v(buffer), v(index))
            }
            Inst::Store { buffer, index, value } => write!(f, "store {}[{}], {}", v(buffer), v(index), v(value)),
            Inst::AddTo { buffer, index, value } => write!(f, "add_to {}[{}], {}", v(buffer), v(index), v(value)),
            Inst::For { index, count, .. } => write!(f, "for {} in {}", v(index), v(count)),
            Inst::While { .. } => f.write_str("while"),
            Inst::If { condition, .. } => write!(f, "if {}", v(condition)),
            Inst::Call { callee, args, outputs, .. } => {
                write!(f, "call {}({}){}", self.callee(*callee), self.list(args), self.optional(" mut(", outputs, ")"))
            }
            Inst::Kernel(call) => self.kernel(call, "kernel", format_args!("mut({})", self.list(&call.outputs)), f),
            Inst::Pullback { call, output_adjoints, input_adjoints } => {
                let [outputs, seeds, adjoints] =
                    [&call.outputs, output_adjoints, input_adjoints].map(|it| self.list(it));
                self.kernel(call, "pullback", format_args!("gave({outputs}) seeds({seeds}) mut({adjoints})"), f)
            }
            Inst::Map { function, len, inputs, output } => {
                write!(f, "map {}[{}]({}) mut({})", function.name(), v(len), self.list(inputs), v(output))
            }
            Inst::Draw { generator, args, .. } => write!(f, "draw {}({})", generator.name, self.list(args)),
            Inst::Check { condition, severity, report } => {
                write!(f, "check {} else {}", v(condition), severity_name(*severity))?;
                report.iter().try_for_each(|Report { message, args }| self.message(*message, args, f))
            }
            Inst::Write(Report { message, args }) => {
                f.write_str("write")?;
                self.message(*message, args, f)
            }
            Inst::Print => f.write_str("print"),
            Inst::Site(site) => {
                super::site::print(site, |values| self.list(values).to_string(), f)?;
                self.note(site.note, f)
            }
        }
    }

    fn kernel(&self, call: &KernelCall, keyword: &str, buffers: impl Display, f: &mut Formatter) -> fmt::Result {
        write!(f, "{keyword} {}[{}]({}) {buffers}", call.kernel.name, self.list(&call.ints), self.list(&call.inputs))?;
        if let Some(callback) = call.callback {
            write!(f, " callback({})", commas(callback.functions().map(|id| self.callee(id))))?;
        }
        self.note(call.context, f)
    }

    /// Prints a message that has no holes, unless it says nothing.
    fn note(&self, id: MessageId, f: &mut Formatter) -> fmt::Result {
        if self.module.messages.get(id) == Some(&Message::new("", Origin::default())) {
            return Ok(());
        }
        self.message(id, &[], f)
    }

    fn message(&self, id: MessageId, args: &[Value], f: &mut Formatter) -> fmt::Result {
        let Some(Message { pieces, origin }) = self.module.messages.get(id) else { return f.write_str(" ?") };
        let escape =
            |piece: &String| piece.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace("{}", r"\{}");
        let pieces: Vec<String> = pieces.iter().map(escape).collect();
        write!(f, " \"{}\"{}", pieces.join("{}"), self.optional("(", args, ")"))?;
        if *origin == Origin::default() { Ok(()) } else { write!(f, " @{}", origin.0) }
    }
}

fn new_line(depth: usize, f: &mut Formatter) -> fmt::Result {
    write!(f, "\n{:1$}", "", 2 * depth)
}
