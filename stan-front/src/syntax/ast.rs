//! The untyped syntax tree. Expressions and statements live in flat tables, so that no depth makes a drop recurse.
//!
//! A name or a literal is the span of its text.

use crate::{
    source::Span,
    typed::{Block, Printable, SizedType, Structure},
    types::Type,
};

#[derive(Default)]
pub(crate) struct Tree {
    pub(crate) expressions: Vec<Expr>,
    pub(crate) statements: Vec<Statement>,
    pub(crate) functions: Vec<Function>,
    /// Stan's blocks other than `functions`, in order.
    pub(crate) blocks: Vec<(Block, Vec<StatementId>)>,
    /// The statements of `guide parameters`, and its header.
    pub(crate) guide_parameters: Option<(Vec<StatementId>, Span)>,
    /// The statements of `guide`, and its header.
    pub(crate) guide: Option<(Vec<StatementId>, Span)>,
}

#[derive(Clone, Copy)]
pub(crate) struct ExprId(pub(super) u32);

#[derive(Clone, Copy)]
pub(crate) struct StatementId(pub(super) u32);

impl std::ops::Index<ExprId> for Tree {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.expressions[id.0 as usize]
    }
}

impl std::ops::Index<StatementId> for Tree {
    type Output = Statement;

    fn index(&self, id: StatementId) -> &Statement {
        &self.statements[id.0 as usize]
    }
}

pub(crate) struct Function {
    pub(crate) returns: Type,
    pub(crate) name: Span,
    pub(crate) arguments: Vec<Argument>,
    /// Absent in a forward declaration.
    pub(crate) body: Option<Vec<StatementId>>,
}

pub(crate) struct Argument {
    pub(crate) data_only: bool,
    pub(crate) ty: Type,
    pub(crate) name: Span,
}

pub(crate) struct Statement {
    pub(crate) kind: StatementKind,
    pub(crate) span: Span,
}

pub(crate) enum StatementKind {
    /// A type, and each name with its initial value.
    Declare(SizedType<ExprId>, Vec<(Span, Option<ExprId>)>),
    Assign(ExprId, Option<Operator>, ExprId),
    TargetIncrement(ExprId),
    JacobianIncrement(ExprId),
    /// The call has the variate as its first argument.
    Tilde(Call, Range),
    Call(Call),
    If(ExprId, StatementId, Option<StatementId>),
    While(ExprId, StatementId),
    For(Span, ExprId, ExprId, StatementId),
    ForEach(Span, ExprId, StatementId),
    Break,
    Continue,
    Return(Option<ExprId>),
    Print(Printer, Vec<Printable<ExprId>>),
    Block(Vec<StatementId>),
    Profile(String, Vec<StatementId>),
    Empty,
}

pub(crate) struct Expr {
    pub(crate) kind: ExprKind,
    pub(crate) span: Span,
}

pub(crate) enum ExprKind {
    Int,
    Real,
    Imaginary,
    Name,
    Target,
    Call(Call),
    Unary(Operator, ExprId),
    Binary(Operator, [ExprId; 2]),
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    Conditional(ExprId, ExprId, ExprId),
    Index(ExprId, Vec<Index>),
    /// The span is that of `.1`.
    Field(ExprId, Span),
    Array(Vec<ExprId>),
    Row(Vec<ExprId>),
    Tuple(Vec<ExprId>),
    Parenthesised(ExprId),
}

pub(crate) struct Call {
    pub(crate) name: Span,
    pub(crate) arguments: Vec<ExprId>,
    /// Whether `|` follows the first argument.
    pub(crate) has_bar: bool,
}

/// A lower and an upper end, either of which may be omitted.
pub(crate) type Range = (Option<ExprId>, Option<ExprId>);

pub(crate) enum Index {
    Value(ExprId),
    Range(Range),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Printer {
    Print,
    Reject,
    FatalError,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum BoundKind {
    Lower,
    Upper,
    Offset,
    Multiplier,
}

/// The keyword of a type other than an array or a tuple.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TypeName {
    Int,
    Real,
    Complex,
    Vector,
    RowVector,
    Matrix,
    ComplexVector,
    ComplexRowVector,
    ComplexMatrix,
    Structured(Structure),
}

macro_rules! operators {
    ($($variant:ident $symbol:literal $function:literal,)*) => {
        /// The operators that stand for library functions.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum Operator {
            $($variant,)*
        }

        impl Operator {
            pub(crate) fn symbol(self) -> &'static str {
                match self {
                    $(Operator::$variant => $symbol,)*
                }
            }

            pub(crate) fn function(self) -> &'static str {
                match self {
                    $(Operator::$variant => $function,)*
                }
            }

            pub(crate) fn stands_for(function: &str) -> bool {
                [$($function),*].contains(&function)
            }
        }
    };
}

operators! {
    Add "+" "add",
    Subtract "-" "subtract",
    Multiply "*" "multiply",
    Divide "/" "divide",
    IntegerDivide "%/%" "divide",
    LeftDivide "\\" "mdivide_left",
    Modulus "%" "modulus",
    EltMultiply ".*" "elt_multiply",
    EltDivide "./" "elt_divide",
    Power "^" "pow",
    EltPower ".^" "pow",
    Equal "==" "logical_eq",
    NotEqual "!=" "logical_neq",
    Less "<" "logical_lt",
    LessOrEqual "<=" "logical_lte",
    Greater ">" "logical_gt",
    GreaterOrEqual ">=" "logical_gte",
    Not "!" "logical_negation",
    Minus "-" "minus",
    Plus "+" "plus",
    Transpose "'" "transpose",
}

impl Operator {
    pub(crate) fn is_ordering(self) -> bool {
        matches!(self, Operator::Less | Operator::LessOrEqual | Operator::Greater | Operator::GreaterOrEqual)
    }
}
