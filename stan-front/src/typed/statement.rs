//! Statements, and the places that they write.

use super::{Call, Callee, Declaration, Expr, Index, VariableId};
use crate::{source::Span, types::Type};

/// A statement or a declaration.
#[derive(Clone, Debug)]
pub struct Statement {
    /// What it does.
    pub kind: StatementKind,
    /// Its text.
    pub span: Span,
}

/// The forms of statement. Conditions have type `int`.
#[derive(Clone, Debug)]
pub enum StatementKind {
    /// The declaration of one variable.
    Declare(Box<Declaration>),
    /// `target = value;`, with the value promoted to the target's type.
    Assign {
        /// What is written.
        target: LValue,
        /// The right side.
        value: Expr,
    },
    /// `(a, b) = value;`, with the value promoted to the tuple of the targets' types.
    Unpack {
        /// One target for each field.
        targets: Vec<Unpacked>,
        /// The right side.
        value: Expr,
    },
    /// `place += value;` and the like: `place = operator(place, value)`.
    ///
    /// The call takes the place's type as it is, and returns that type.
    CompoundAssign {
        /// What is read and then written.
        target: LValue,
        /// `add`, `subtract`, `multiply`, `divide`, `elt_multiply` or `elt_divide`.
        operator: &'static str,
        /// The right side, promoted as the operator needs.
        value: Expr,
    },
    /// `target += value;`, which adds the sum of a container of integers or reals.
    TargetIncrement(Expr),
    /// `jacobian += value;`, which adds the sum of a container of integers or reals.
    JacobianIncrement(Expr),
    /// `y ~ density(...) T[lower, upper];`
    Tilde(Box<Tilde>),
    /// `z ~ distribution(...);` in a guide.
    Draw(Box<Draw>),
    /// A call of a `void` function.
    Call(Call),
    /// `if`, with any `else if` after it.
    If {
        /// Conditions and their bodies. The first whose condition holds is run.
        branches: Vec<(Expr, Statement)>,
        /// The final `else`.
        otherwise: Option<Box<Statement>>,
    },
    /// `while (condition) body`
    While {
        /// Evaluated before each trip.
        condition: Expr,
        /// The body.
        body: Box<Statement>,
    },
    /// `for (variable in lower:upper) body`
    For {
        /// The counter.
        variable: VariableId,
        /// The first value.
        lower: Expr,
        /// The last value.
        upper: Expr,
        /// The body.
        body: Box<Statement>,
    },
    /// `for (variable in container) body`, over an array's first dimension or a vector's or matrix's numbers.
    ForEach {
        /// The element.
        variable: VariableId,
        /// An array, vector, row vector or matrix.
        container: Expr,
        /// The body.
        body: Box<Statement>,
    },
    /// `break;`
    Break,
    /// `continue;`
    Continue,
    /// `return;` or `return value;`, with the value promoted to the function's result type.
    Return(Option<Expr>),
    /// `print(...);`
    Print(Vec<Printable>),
    /// `reject(...);`
    Reject(Vec<Printable>),
    /// `fatal_error(...);`
    FatalError(Vec<Printable>),
    /// `{ ... }`. The empty statement is an empty block.
    Block(Vec<Statement>),
    /// `profile("name") { ... }`
    Profile(String, Vec<Statement>),
}

/// A variable, or a part of one, that is assigned to.
#[derive(Clone, Debug)]
pub struct LValue {
    /// The variable.
    pub variable: VariableId,
    /// The steps from the variable to the part. Adjacent brackets are merged, so `x[i][j]` is `x[i, j]`, and only the
    /// last step can hold an index that is not [`Index::Single`].
    pub path: Vec<Access>,
    /// The type of the part.
    pub ty: Type,
    /// Its text.
    pub span: Span,
}

impl LValue {
    /// The expressions between its square brackets.
    pub fn index_values(&self) -> impl Iterator<Item = &Expr> {
        let indices = self.path.iter().flat_map(|step| if let Access::Index(list) = step { &list[..] } else { &[] });
        indices.flat_map(Index::values)
    }
}

/// One step into a container.
#[derive(Clone, Debug)]
pub enum Access {
    /// `[...]`
    Index(Vec<Index>),
    /// A tuple's field, counted from 0.
    Field(usize),
}

/// Where one field of an unpacked tuple goes.
#[derive(Clone, Debug)]
pub enum Unpacked {
    /// The field is assigned whole.
    Place(LValue),
    /// The field is unpacked in turn.
    Tuple(Vec<Unpacked>),
}

impl Unpacked {
    /// The places that are written, from left to right.
    pub fn places(&self) -> Vec<&LValue> {
        match self {
            Unpacked::Place(place) => vec![place],
            Unpacked::Tuple(targets) => targets.iter().flat_map(Unpacked::places).collect(),
        }
    }
}

/// A distribution statement.
#[derive(Clone, Debug)]
pub struct Tilde {
    /// The unnormalised call of the `_lpdf` or `_lpmf` function, with the variate first.
    pub density: Call,
    /// The lower truncation point. Its function is the `_lcdf` if there is an upper point too, or else the `_lccdf`.
    pub lower: Option<Truncation>,
    /// The upper truncation point. Its function is the `_lcdf`.
    pub upper: Option<Truncation>,
}

/// A guide's distribution statement, which gives its left side a random value.
#[derive(Clone, Debug)]
pub struct Draw {
    /// What is drawn. It holds only reals.
    pub target: LValue,
    /// A library distribution, named without a suffix.
    pub distribution: String,
    /// Whether each number is drawn by itself. If so, an argument is a scalar or has the target's dimensions.
    pub is_elementwise: bool,
    /// The distribution's parameters.
    pub arguments: Vec<Expr>,
}

/// One end of a truncation.
#[derive(Clone, Debug)]
pub struct Truncation {
    /// An `int` or a `real`, promoted to what `cumulative` takes.
    pub bound: Expr,
    /// The cumulative function to call with the bound in place of the variate.
    pub cumulative: Callee,
    /// The argument types of `cumulative`. A user's function may take wider types than its density does. With two
    /// ends it may take a scalar for a container, and is then applied to each element.
    pub argument_types: Vec<Type>,
}

/// An argument of `print`, `reject` or `fatal_error`.
#[derive(Clone, Debug)]
pub enum Printable<E = Expr> {
    /// A string literal, without its quotes.
    Text(String),
    /// A value.
    Value(E),
}
