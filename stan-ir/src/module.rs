//! Modules, and the functions, tables and messages in them.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Environment, Inst, Length, Range, Region, Remark, Scalar, ScalarType, Stop, Type};

/// A scalar, pair or buffer of one function, defined once.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A function of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "f");

/// A table of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableId(u32);
entity_impl!(TableId, "t");

/// A message of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MessageId(u32);
entity_impl!(MessageId, "m");

/// A place in the source program. Only whoever built the module knows what the number means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin(pub u32);

/// A unit of compilation. Its first function is its entry point.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The entry point, then whatever it calls.
    pub functions: PrimaryMap<FuncId, Function>,
    /// The constant pool: the model's data, and what passes precompute from it.
    pub tables: PrimaryMap<TableId, Table>,
    /// The texts of checks and of `write`.
    pub messages: PrimaryMap<MessageId, Message>,
    /// What passes have said of their work. It has no part in the meaning or the text of the module.
    pub remarks: Vec<Remark>,
}

impl Module {
    /// The id of the entry point.
    pub const ENTRY: FuncId = FuncId(0);

    /// The entry point.
    pub fn entry(&self) -> &Function {
        &self.functions[Self::ENTRY]
    }
}

/// A function. It returns what its body yields.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// A label for readers; it need not be unique.
    pub name: String,
    /// Scalars, and buffers that the function only reads.
    pub params: Vec<Value>,
    /// The caller's buffers that the function may read and write.
    pub outputs: Vec<Value>,
    /// Its instructions and results.
    pub body: Region,
    /// The type of every value.
    pub types: PrimaryMap<Value, Type>,
}

impl Function {
    /// Whether any value is a pair, as some are once it has been vectorised.
    pub(crate) fn has_pairs(&self) -> bool {
        self.types.values().any(|ty| ty.is_pair())
    }

    /// Visits every instruction, each before those in its regions.
    pub fn walk<'f>(&'f self, mut visit: impl FnMut(&'f Inst)) {
        self.body.walk(&mut visit);
    }
}

/// A constant array, cheap to clone and shared between chains.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    element: ScalarType,
    words: Arc<Vec<u64>>,
    range: Range,
}

impl Table {
    /// A table whose elements have these [bits](Scalar::to_bits).
    pub fn new(element: ScalarType, words: Vec<u64>) -> Self {
        let widen = |(low, high): (i64, i64), &word: &u64| (low.min(word as i64), high.max(word as i64));
        let (low, high) = match words.first() {
            Some(&first) if element == ScalarType::Int => words.iter().fold((first as i64, first as i64), widen),
            _ => (0, 0),
        };
        Self { element, words: Arc::new(words), range: Range { low, high } }
    }

    /// A table of reals.
    pub fn reals(values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(ScalarType::Real, values.into_iter().map(f64::to_bits).collect())
    }

    /// A table of ints.
    pub fn ints(values: impl IntoIterator<Item = i64>) -> Self {
        Self::new(ScalarType::Int, values.into_iter().map(i64::cast_unsigned).collect())
    }

    /// The type of its elements.
    pub fn element(&self) -> ScalarType {
        self.element
    }

    /// The type of its buffer.
    pub fn ty(&self) -> Type {
        Type::Buffer(self.element, u32::try_from(self.words.len()).map_or(Length::Dynamic, Length::Fixed))
    }

    /// Its elements as they lie in memory.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The element at `index`, if there is one.
    pub fn get(&self, index: i64) -> Option<Scalar> {
        Some(Scalar::from_bits(self.element, *self.words.get(usize::try_from(index).ok()?)?))
    }

    /// The least and greatest elements of a table of ints.
    pub(crate) fn range(&self) -> Range {
        self.range
    }
}

/// A text with holes for scalars.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    /// The text before, between and after the holes.
    pub pieces: Vec<String>,
    /// The place in the program that it is about.
    pub origin: Origin,
}

impl Message {
    /// A message with a hole at each `{}` of `template`.
    pub fn new(template: &str, origin: Origin) -> Self {
        Self { pieces: template.split("{}").map(str::to_owned).collect(), origin }
    }

    /// Appends the text to `out`, with `args` in its holes, unless `out` has grown too long.
    pub fn render(&self, args: impl IntoIterator<Item = Scalar>, out: &mut String) -> Result<(), Stop> {
        const LONGEST_NUMBER: usize = 32;
        if out.len() > Environment::MAX_TEXT_BYTES {
            return Err(Stop::OutOfMemory);
        }
        let mut args = args.into_iter();
        for piece in &self.pieces {
            out.try_reserve(piece.len() + LONGEST_NUMBER)?;
            out.push_str(piece);
            match args.next() {
                Some(Scalar::Real(x)) => out.push_str(&real_text(x)),
                Some(Scalar::Int(n)) => out.push_str(&n.to_string()),
                Some(Scalar::Bool(b)) => out.push(if b { '1' } else { '0' }),
                None => {}
            }
        }
        Ok(())
    }
}

/// The shortest text that reads back as `x`, with an exponent only at extreme magnitudes.
fn real_text(x: f64) -> String {
    if x == 0.0 || (1e-5..1e16).contains(&x.abs()) { x.to_string() } else { format!("{x:e}") }
}
