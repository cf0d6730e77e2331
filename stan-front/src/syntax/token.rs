//! Stan's tokens. Those that the grammar treats alike share a variant, which keeps the parser's tables small.

use logos::Logos;

use super::ast::{BoundKind, Operator, Printer, TypeName};
use crate::typed::Structure;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\n\x0C]+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
pub(crate) enum Token {
    #[token("functions")]
    Functions,
    #[token("data")]
    Data,
    #[token("transformed")]
    Transformed,
    #[token("parameters")]
    Parameters,
    #[token("model")]
    Model,
    #[token("generated")]
    Generated,
    #[token("quantities")]
    Quantities,

    #[token("if")]
    If,
    #[token("else")]
    Else,
    #[token("while")]
    While,
    #[token("for")]
    For,
    #[token("in")]
    In,
    #[token("break")]
    Break,
    #[token("continue")]
    Continue,
    #[token("return")]
    Return,
    #[token("profile")]
    Profile,
    #[token("target")]
    Target,
    #[token("jacobian")]
    Jacobian,
    #[token("print", |_| Printer::Print)]
    #[token("reject", |_| Printer::Reject)]
    #[token("fatal_error", |_| Printer::FatalError)]
    Printer(Printer),

    #[token("void")]
    Void,
    #[token("array")]
    Array,
    #[token("tuple")]
    Tuple,
    #[token("int", |_| TypeName::Int)]
    #[token("real", |_| TypeName::Real)]
    #[token("complex", |_| TypeName::Complex)]
    #[token("vector", |_| TypeName::Vector)]
    #[token("row_vector", |_| TypeName::RowVector)]
    #[token("matrix", |_| TypeName::Matrix)]
    #[token("complex_vector", |_| TypeName::ComplexVector)]
    #[token("complex_row_vector", |_| TypeName::ComplexRowVector)]
    #[token("complex_matrix", |_| TypeName::ComplexMatrix)]
    #[token("ordered", |_| TypeName::Structured(Structure::Ordered))]
    #[token("positive_ordered", |_| TypeName::Structured(Structure::PositiveOrdered))]
    #[token("simplex", |_| TypeName::Structured(Structure::Simplex))]
    #[token("unit_vector", |_| TypeName::Structured(Structure::UnitVector))]
    #[token("sum_to_zero_vector", |_| TypeName::Structured(Structure::SumToZeroVector))]
    #[token("sum_to_zero_matrix", |_| TypeName::Structured(Structure::SumToZeroMatrix))]
    #[token("cholesky_factor_corr", |_| TypeName::Structured(Structure::CholeskyFactorCorr))]
    #[token("cholesky_factor_cov", |_| TypeName::Structured(Structure::CholeskyFactorCov))]
    #[token("corr_matrix", |_| TypeName::Structured(Structure::CorrMatrix))]
    #[token("cov_matrix", |_| TypeName::Structured(Structure::CovMatrix))]
    #[token("column_stochastic_matrix", |_| TypeName::Structured(Structure::ColumnStochasticMatrix))]
    #[token("row_stochastic_matrix", |_| TypeName::Structured(Structure::RowStochasticMatrix))]
    Type(TypeName),
    #[token("lower", |_| BoundKind::Lower)]
    #[token("upper", |_| BoundKind::Upper)]
    #[token("offset", |_| BoundKind::Offset)]
    #[token("multiplier", |_| BoundKind::Multiplier)]
    Bound(BoundKind),

    /// A name like any other, except that it can start a truncation.
    #[token("T", priority = 3)]
    T,
    /// A name like any other, except that it can start a block.
    #[token("guide")]
    Guide,
    #[regex("[a-zA-Z][a-zA-Z0-9_]*")]
    Name,
    #[regex("[0-9]+(_[0-9]+)*")]
    Integer,
    /// `.1`, which is a real number or a tuple's field.
    #[regex(r"\.[0-9]+(_[0-9]+)*")]
    DotInteger,
    #[regex(r"[0-9]+(_[0-9]+)*\.([0-9]+(_[0-9]+)*)?([eE][+-]?[0-9]+(_[0-9]+)*)?")]
    #[regex(r"\.?[0-9]+(_[0-9]+)*[eE][+-]?[0-9]+(_[0-9]+)*")]
    Real,
    #[regex(r"([0-9]+(_[0-9]+)*(\.([0-9]+(_[0-9]+)*)?)?|\.[0-9]+(_[0-9]+)*)([eE][+-]?[0-9]+(_[0-9]+)*)?i")]
    Imaginary,
    #[regex(r#""[^"\r\n]*""#)]
    String,

    #[token("(")]
    OpenParenthesis,
    #[token(")")]
    CloseParenthesis,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[token(":")]
    Colon,
    #[token("?")]
    Question,
    #[token("|")]
    Bar,
    #[token("~")]
    Tilde,
    #[token("=")]
    Assign,
    #[token("+=")]
    PlusAssign,
    #[token("-=", |_| Operator::Subtract)]
    #[token("*=", |_| Operator::Multiply)]
    #[token("/=", |_| Operator::Divide)]
    #[token(".*=", |_| Operator::EltMultiply)]
    #[token("./=", |_| Operator::EltDivide)]
    CompoundAssign(Operator),

    #[token("||")]
    Or,
    #[token("&&")]
    And,
    #[token("==", |_| Operator::Equal)]
    #[token("!=", |_| Operator::NotEqual)]
    Equality(Operator),
    #[token("<")]
    Less,
    #[token(">")]
    Greater,
    #[token("<=", |_| Operator::LessOrEqual)]
    #[token(">=", |_| Operator::GreaterOrEqual)]
    OrEqual(Operator),
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*", |_| Operator::Multiply)]
    #[token("/", |_| Operator::Divide)]
    #[token("%", |_| Operator::Modulus)]
    #[token(".*", |_| Operator::EltMultiply)]
    #[token("./", |_| Operator::EltDivide)]
    Product(Operator),
    #[token("\\", |_| Operator::LeftDivide)]
    #[token("%/%", |_| Operator::IntegerDivide)]
    Quotient(Operator),
    #[token("^", |_| Operator::Power)]
    #[token(".^", |_| Operator::EltPower)]
    Power(Operator),
    #[token("!")]
    Not,
    #[token("'")]
    Transpose,

    /// The lexer consumes this and the rest of the comment.
    #[token("/*")]
    OpenComment,
    /// The lexer replaces this and the path after it with the file's tokens.
    #[token("#include")]
    Include,
}
