//! Reads a function's body. Open regions are kept on a list, so that deep nesting costs no stack.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use stanlift_kernels::kernels;
use stanlift_kernels::random::GENERATORS;

use super::atoms::{literal, severity_name};
use super::cursor::{Cursor, Parsed};
use super::parse::{Header, Items};
use crate::site::Site;
use crate::{
    CallbackRef, Function, Inst, KernelCall, Length, Math, Message, MessageId, Module, Op, Origin, Region, Report,
    Scalar, Severity, Type, Value, Values,
};

/// The names before an instruction's `=`, and where the instruction starts.
struct Targets<'t> {
    names: Vec<&'t str>,
    start: Cursor<'t>,
}

/// The instruction that an open region will be part of.
enum Owner<'t> {
    For { index: Value, count: Value },
    While,
    If { targets: Targets<'t>, condition: Value, then: Option<Region> },
    Site { targets: Targets<'t>, site: Box<Site>, has_body: bool },
}

/// A function's values, by how they are written. A name means its latest definition.
#[derive(Default)]
struct Names<'t> {
    named: FxHashMap<&'t str, Value>,
    constants: FxHashMap<Scalar, Value>,
    /// The definitions of the constants, which go at the start of the function.
    prologue: Vec<Inst>,
    types: PrimaryMap<Value, Type>,
}

impl<'t> Names<'t> {
    fn define(&mut self, name: &'t str, ty: Type) -> Value {
        let value = self.types.push(ty);
        self.named.insert(name, value);
        value
    }

    fn define_all(&mut self, targets: &Targets<'t>, types: &[Type]) -> Parsed<Values> {
        targets.require(types.len())?;
        Ok(targets.names.iter().zip(types).map(|(name, &ty)| self.define(name, ty)).collect())
    }

    fn constant(&mut self, value: Scalar) -> Value {
        *self.constants.entry(value).or_insert_with(|| {
            let result = self.types.push(Type::Scalar(value.ty()));
            self.prologue.push(Inst::Const { result, value });
            result
        })
    }

    fn operand(&mut self, cursor: &mut Cursor) -> Parsed<Value> {
        cursor.take("a constant or the name of a value", |token| match literal(token) {
            Some(constant) => Some(self.constant(constant)),
            None => self.named.get(token).copied(),
        })
    }

    fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.types[value]).collect()
    }
}

impl Targets<'_> {
    fn require(&self, count: usize) -> Parsed {
        match count {
            _ if count == self.names.len() => Ok(()),
            1 => Err(self.start.error("1 name for this instruction's result")),
            _ => Err(self.start.error(format!("{count} names for this instruction's results"))),
        }
    }
}

struct Parser<'p, 't> {
    cursor: Cursor<'t>,
    items: &'p Items<'t>,
    module: &'p mut Module,
    names: Names<'t>,
    /// The innermost open region.
    region: Region,
    /// The regions around it, each with the instruction of its own that is being read.
    outer: Vec<(Region, Owner<'t>)>,
}

pub(super) fn parse_function<'t>(header: &Header<'t>, items: &Items<'t>, module: &mut Module) -> Parsed<Function> {
    let mut names = Names::default();
    let [params, outputs] =
        [&header.params, &header.outputs].map(|list| list.iter().map(|&(name, ty)| names.define(name, ty)).collect());
    let mut parser = Parser { cursor: header.body, items, module, names, region: Region::default(), outer: Vec::new() };
    parser.body()?;
    let Parser { cursor, names, region: mut body, .. } = parser;
    if !header.results.is_empty() && header.results != names.types_of(&body.yields) {
        return Err(cursor.error("a `return` of the types that the function declares"));
    }
    body.insts.splice(..0, names.prologue);
    Ok(Function { name: String::new(), params, outputs, body, types: names.types })
}

impl<'p, 't> Parser<'p, 't> {
    /// Reads up to the function's closing brace.
    fn body(&mut self) -> Parsed {
        loop {
            self.cursor.skip_separators();
            let targets = self.targets();
            if targets.names.is_empty() && self.cursor.eat(if self.outer.is_empty() { "return" } else { "yield" }) {
                self.region.yields = self.operands()?;
                self.cursor.skip_separators();
            } else if !targets.names.is_empty() || self.cursor.token != "}" {
                self.statement(targets)?;
                continue;
            }
            let Some((outer, owner)) = self.outer.pop() else { return { self.cursor }.expect("}") };
            self.cursor.expect("}")?;
            self.close(outer, owner)?;
        }
    }

    fn targets(&mut self) -> Targets<'t> {
        let start = self.cursor;
        let mut ahead = start;
        ahead.advance();
        if matches!(ahead.token, "," | "=")
            && let Ok(names) = self.cursor.commas(Cursor::name)
            && self.cursor.eat("=")
        {
            return Targets { names, start };
        }
        self.cursor = start;
        Targets { names: Vec::new(), start }
    }

    fn statement(&mut self, targets: Targets<'t>) -> Parsed {
        let owner = if self.cursor.eat("if") {
            Owner::If { condition: self.operand()?, targets, then: None }
        } else if self.cursor.eat("site") {
            let (role, name, form) = super::site::parse(&mut self.cursor, |cursor| self.names.operand(cursor))?;
            let (results, body, otherwise) = Default::default();
            let site = Box::new(Site { name, role, form, results, body, otherwise, note: self.note()? });
            Owner::Site { targets, site, has_body: false }
        } else if targets.names.is_empty() && self.cursor.eat("while") {
            Owner::While
        } else if targets.names.is_empty() && self.cursor.eat("for") {
            let name = self.cursor.name()?;
            self.cursor.expect("in")?;
            Owner::For { count: self.operand()?, index: self.names.define(name, Type::INT) }
        } else {
            let inst = self.inst(&targets)?;
            targets.require(inst.results().len())?;
            return self.push(inst);
        };
        self.open(owner)
    }

    fn push(&mut self, inst: Inst) -> Parsed {
        self.region.insts.push(inst);
        match self.cursor.token {
            "\n" | ";" | "}" => Ok(()),
            _ => Err(self.cursor.error("the end of the instruction")),
        }
    }

    fn open(&mut self, owner: Owner<'t>) -> Parsed {
        if self.outer.len() == Module::MAX_NESTING {
            return Err(self.cursor.error(format!("at most {} nested regions", Module::MAX_NESTING)));
        }
        self.outer.push((std::mem::take(&mut self.region), owner));
        self.cursor.expect("{")
    }

    fn close(&mut self, outer: Region, owner: Owner<'t>) -> Parsed {
        let body = std::mem::replace(&mut self.region, outer);
        let inst = match owner {
            Owner::For { index, count } => Inst::For { index, count, body, origin: crate::Origin::default() },
            Owner::While => Inst::While { body },
            Owner::Site { targets, mut site, has_body } => {
                *if has_body { &mut site.otherwise } else { &mut site.body } = body;
                if !has_body && self.cursor.eat("else") {
                    return self.open(Owner::Site { targets, site, has_body: true });
                }
                site.results = self.names.define_all(&targets, &self.names.types_of(&site.body.yields))?;
                Inst::Site(site)
            }
            Owner::If { targets, condition, then: None } if self.cursor.eat("else") => {
                return self.open(Owner::If { targets, condition, then: Some(body) });
            }
            Owner::If { targets, condition, then } => {
                let (then, otherwise) = match then {
                    Some(then) => (then, body),
                    None => (body, Region::default()),
                };
                let results = self.names.define_all(&targets, &self.names.types_of(&then.yields))?;
                Inst::If { results, condition, then: Box::new(then), otherwise: Box::new(otherwise) }
            }
        };
        self.push(inst)
    }

    /// Reads an instruction that has no regions.
    fn inst(&mut self, targets: &Targets<'t>) -> Parsed<Inst> {
        let result = |this: &mut Self, ty| Ok(this.names.define_all(targets, &[ty])?[0]);
        let start = self.cursor;
        Ok(match self.cursor.advance() {
            "table" => {
                let table = self.cursor.take("the name of a table", |name| self.items.tables.get(name).copied())?;
                let ty = self.module.tables[table].ty();
                Inst::Table { table, result: result(self, ty)? }
            }
            "alloc" => {
                let ty = self.cursor.ty()?;
                let len = match ty {
                    Type::Buffer(_, Length::Fixed(len)) => self.names.constant(i64::from(len).into()),
                    _ => self.operand()?,
                };
                let fill = self.cursor.eat("fill").then(|| self.operand()).transpose()?;
                Inst::Alloc { len, fill, result: result(self, ty)? }
            }
            "reserve" => Inst::Reserve { buffer: self.operand()?, len: self.operand_after(",")? },
            "len" => Inst::Len { buffer: self.operand()?, result: result(self, Type::INT)? },
            keyword @ ("load" | "load2") => {
                let (buffer, index) = (self.operand()?, self.enclosed("[", "]")?);
                let shape = if keyword == "load" { Type::Scalar } else { Type::Pair };
                let ty = shape(self.names.types[buffer].element());
                Inst::Load { buffer, index, result: result(self, ty)? }
            }
            keyword @ ("store" | "add_to") => {
                let (buffer, index, value) = (self.operand()?, self.enclosed("[", "]")?, self.operand_after(",")?);
                if keyword == "store" {
                    Inst::Store { buffer, index, value }
                } else {
                    Inst::AddTo { buffer, index, value }
                }
            }
            "call" => {
                let (callee, args) = (self.callee()?, self.list("()")?);
                let outputs = if self.cursor.eat("mut") { self.list("()")? } else { Values::new() };
                Inst::Call {
                    results: self.names.define_all(targets, &callee.results)?,
                    callee: callee.id,
                    args,
                    outputs,
                }
            }
            "kernel" => Inst::Kernel(self.kernel(["mut"])?.0),
            "pullback" => {
                let (call, [_, output_adjoints, input_adjoints]) = self.kernel(["gave", "seeds", "mut"])?;
                Inst::Pullback { call, output_adjoints, input_adjoints }
            }
            "map" => {
                let find = |name| Math::ALL.iter().copied().find(|function| function.name() == name);
                let function = self.cursor.take("a mathematical function", find)?;
                let (len, inputs) = (self.enclosed("[", "]")?, self.list("()")?);
                self.cursor.expect("mut")?;
                Inst::Map { function, len, inputs, output: self.enclosed("(", ")")? }
            }
            "draw" => {
                let find = |name| GENERATORS.iter().copied().find(|generator| generator.name == name);
                let generator = self.cursor.take("a generator", find)?;
                Inst::Draw { generator, args: self.list("()")?, result: result(self, Type::REAL)? }
            }
            "check" => {
                let condition = self.operand()?;
                self.cursor.expect("else")?;
                let find = |name| [Severity::Reject, Severity::Fatal].into_iter().find(|&it| severity_name(it) == name);
                let severity = self.cursor.take("`reject` or `fatal`", find)?;
                Inst::Check { condition, severity, report: self.optional_report()? }
            }
            "write" => Inst::Write(self.report()?),
            "print" => Inst::Print,
            word => {
                if let Some(value) = literal(word) {
                    return Ok(Inst::Const { value, result: result(self, Type::Scalar(value.ty()))? });
                }
                let op = Op::all().find(|op| op.name() == word).ok_or_else(|| start.error("an instruction"))?;
                let args = self.operands()?;
                let ty = op.signature().result(&self.names.types_of(&args)).unwrap_or(Type::REAL);
                Inst::Op { op, args, result: result(self, ty)? }
            }
        })
    }

    fn operand(&mut self) -> Parsed<Value> {
        self.names.operand(&mut self.cursor)
    }

    fn operand_after(&mut self, token: &str) -> Parsed<Value> {
        self.cursor.expect(token)?;
        self.operand()
    }

    fn enclosed(&mut self, open: &str, close: &str) -> Parsed<Value> {
        let value = self.operand_after(open)?;
        self.cursor.expect(close)?;
        Ok(value)
    }

    fn operands(&mut self) -> Parsed<Values> {
        self.cursor.commas(|cursor| self.names.operand(cursor)).map(Values::from)
    }

    fn list(&mut self, brackets: &str) -> Parsed<Values> {
        self.cursor.list(brackets, |cursor| self.names.operand(cursor)).map(Values::from)
    }

    fn callee(&mut self) -> Parsed<&'p Header<'t>> {
        self.cursor.take("the name of a function", |name| self.items.functions.get(name))
    }

    /// Reads a kernel whose inputs are followed by a list for each of `labels`. The first list is its outputs.
    fn kernel<const N: usize>(&mut self, labels: [&str; N]) -> Parsed<(Box<KernelCall>, [Values; N])> {
        let kernel = self.cursor.take("a kernel", |name| kernels().find(|kernel| kernel.name == name))?;
        let (ints, inputs) = (self.list("[]")?, self.list("()")?);
        let mut lists = labels.map(|_| Values::new());
        for (list, label) in lists.iter_mut().zip(labels) {
            self.cursor.expect(label)?;
            *list = self.list("()")?;
        }
        let callback = self.cursor.eat("callback").then(|| self.callback()).transpose()?;
        let context = self.note()?;
        Ok((Box::new(KernelCall { kernel, ints, inputs, outputs: lists[0].clone(), callback, context }), lists))
    }

    /// Reads a message that has no arguments, and may be left out.
    fn note(&mut self) -> Parsed<MessageId> {
        let start = self.cursor;
        match self.optional_report()? {
            Some(report) if report.args.is_empty() => Ok(report.message),
            Some(_) => Err(start.error("a message with no arguments")),
            None => Ok(self.module.messages.push(Message::new("", Origin::default()))),
        }
    }

    fn callback(&mut self) -> Parsed<CallbackRef> {
        self.cursor.expect("(")?;
        let function = self.callee()?.id;
        let jacobian = self.cursor.eat(",").then(|| self.callee()).transpose()?.map(|header| header.id);
        self.cursor.expect(")")?;
        Ok(CallbackRef { function, jacobian })
    }

    fn optional_report(&mut self) -> Parsed<Option<Report>> {
        self.cursor.token.starts_with('"').then(|| self.report()).transpose()
    }

    fn report(&mut self) -> Parsed<Report> {
        let pieces = self.cursor.pieces()?;
        let args = if self.cursor.token == "(" { self.list("()")? } else { Values::new() };
        let origin = if self.cursor.eat("@") { self.cursor.take("an origin", |token| token.parse().ok())? } else { 0 };
        Ok(Report { message: self.module.messages.push(Message { pieces, origin: Origin(origin) }), args })
    }
}
