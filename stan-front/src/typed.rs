//! The typed syntax tree: names are resolved, operators are calls, and every promotion is explicit.

mod declaration;
mod expression;
mod statement;

use std::fmt;

pub use self::{
    declaration::{Constraint, Declaration, SizedType, Structure},
    expression::{Call, Callee, Expr, ExprKind, Index},
    statement::{Access, Draw, LValue, Printable, Statement, StatementKind, Tilde, Truncation, Unpacked},
};
use crate::{
    source::{SourceMap, Span},
    types::Type,
    warning::Warning,
};

/// A well-typed program. Index it with a [`VariableId`] or a [`FunctionId`].
///
/// A block that the source omits is empty.
#[derive(Clone, Debug)]
pub struct Program {
    /// Every variable of the program, arguments and loop variables included.
    pub variables: Vec<Variable>,
    /// The user's functions, one for each overload.
    pub functions: Vec<Function>,
    /// `data`, which holds only declarations.
    pub data: Vec<Statement>,
    /// `transformed data`
    pub transformed_data: Vec<Statement>,
    /// `parameters`, which holds only declarations.
    pub parameters: Vec<Statement>,
    /// `transformed parameters`
    pub transformed_parameters: Vec<Statement>,
    /// `model`
    pub model: Vec<Statement>,
    /// `generated quantities`
    pub generated_quantities: Vec<Statement>,
    /// `guide parameters` and `guide`
    pub guide: Option<Guide>,
    /// What is valid but doubtful in the program.
    pub warnings: Vec<Warning>,
    /// The text to which all spans refer.
    pub sources: SourceMap,
}

/// A program's own approximation to its posterior, for variational inference.
#[derive(Clone, Debug)]
pub struct Guide {
    /// `guide parameters`, which holds only declarations. Their origin is the `parameters` block.
    pub parameters: Vec<Statement>,
    /// `guide`. The model's parameters that it draws or writes are marked as [assigned](Variable::assigned).
    pub body: Vec<Statement>,
    /// The header of `guide`.
    pub span: Span,
}

/// An index into [`Program::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(pub u32);

/// An index into [`Program::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(pub u32);

impl VariableId {
    /// The position in [`Program::variables`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl FunctionId {
    /// The position in [`Program::functions`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::ops::Index<VariableId> for Program {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.index()]
    }
}

impl std::ops::Index<FunctionId> for Program {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }
}

/// A block of a program, in program order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Block {
    /// `functions`
    #[default]
    Functions,
    /// `data`
    Data,
    /// `transformed data`
    TransformedData,
    /// `parameters`
    Parameters,
    /// `transformed parameters`
    TransformedParameters,
    /// `model`
    Model,
    /// `generated quantities`
    GeneratedQuantities,
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Block::Functions => "functions",
            Block::Data => "data",
            Block::TransformedData => "transformed data",
            Block::Parameters => "parameters",
            Block::TransformedParameters => "transformed parameters",
            Block::Model => "model",
            Block::GeneratedQuantities => "generated quantities",
        })
    }
}

/// One declared name.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The name in the source.
    pub name: String,
    /// The type, without sizes.
    pub ty: Type,
    /// What declares it.
    pub origin: Origin,
    /// Whether any assignment, other than the declaration's initial value, writes to it or to a part of it.
    pub assigned: bool,
    /// The name in the declaration.
    pub span: Span,
}

/// What declares a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The top level of a block other than `functions` and `model`.
    Global(Block),
    /// A function body, the `model` block, or braces within any block.
    Local(Block),
    /// A function's argument list.
    Argument {
        /// Whether it has the `data` qualifier.
        data_only: bool,
    },
    /// The head of a `for` loop.
    Loop,
}

/// One overload of a user's function.
#[derive(Clone, Debug)]
pub struct Function {
    /// The name, with its suffix.
    pub name: String,
    /// What the suffix allows the body to do.
    pub kind: FunctionKind,
    /// The arguments, in order.
    pub arguments: Vec<VariableId>,
    /// The type of the result, which may be [`Type::Void`].
    pub returns: Type,
    /// The statements of the body. Stan takes a loop that returns to run at least once, so even a function with a
    /// result can reach its end.
    pub body: Vec<Statement>,
    /// Whether it can reach itself, through calls or through functions passed as arguments.
    pub recursive: bool,
    /// The name in the definition.
    pub span: Span,
}

/// The meaning of a function name's suffix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// No effect on the target or the generator. Cumulative functions are plain.
    Plain,
    /// `_rng`
    Rng,
    /// `_lp`
    Lp,
    /// `_lpdf` or `_lpmf`
    Density,
    /// `_jacobian`
    Jacobian,
}
