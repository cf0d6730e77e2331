//! Everything that can be wrong with a program, and the words for it.

use crate::{
    limits::Limit,
    source::{Location, Severity, SourceMap, Span},
    typed::Block,
    types::{Type, comma_separated},
};

/// Why a program was refused. It prints as the message, its place, the quoted line and any advice.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", sources.render(Severity::Error, *span, &error.to_string(), error.help().as_deref()))]
pub struct Diagnostic {
    /// What is wrong.
    pub error: Box<Error>,
    /// Where it is.
    pub span: Span,
    /// The text to which the span refers.
    pub sources: SourceMap,
}

impl Diagnostic {
    /// The file, line and column of the error.
    pub fn location(&self) -> Location<'_> {
        self.sources.locate(self.span)
    }
}

/// A [`Diagnostic`] without its sources.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) error: Box<Error>,
    pub(crate) span: Span,
}

pub(crate) type Result<T> = std::result::Result<T, Fault>;

/// The kinds of error.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it and its fields")]
pub enum Error {
    #[error(transparent)]
    TooLarge(#[from] Limit),
    #[error(transparent)]
    Guide(#[from] GuideFault),

    // Characters and includes
    #[error("the character `{}` (U+{:04X}) cannot appear here", found.escape_debug(), u32::from(*found))]
    StrayCharacter { found: char },
    #[error("`#` no longer starts a comment")]
    HashComment,
    #[error("the file ends inside the comment that starts on line {line}")]
    UnclosedComment { line: usize },
    #[error("this string has no closing `\"` on its line")]
    UnclosedString,
    #[error("`#include` needs the path of a file")]
    IncludeWithoutPath,
    #[error("cannot include `{path}`: {cause}")]
    IncludeFailed { path: String, cause: String },
    #[error("`{path}` includes itself")]
    IncludeCycle { path: String },

    // Syntax
    #[error("expected {expected}, but found `{found}`")]
    UnexpectedToken { found: String, expected: String },
    #[error("expected {expected}, but the program ends here")]
    UnexpectedEnd { expected: String, open_brace_line: Option<usize> },
    #[error("a `;` is missing after this")]
    MissingSemicolon,
    #[error("the `{block}` block cannot come after the `{after}` block")]
    BlockOutOfOrder { block: Block, after: Block },
    #[error("array dimensions now go before the element type")]
    OldArraySyntax { rewritten: String },
    #[error("`<-` no longer assigns")]
    ArrowAssignment,
    #[error("this expression is not a statement: its value would be unused")]
    UnusedExpression,
    #[error("this integer is larger than 2147483647, the largest `int`")]
    IntegerTooLarge,

    // Declarations
    #[error("`{name}` is reserved, so it cannot be used as a name")]
    ReservedName { name: String },
    #[error("`{name}` is already declared, on line {line}")]
    Redeclared { name: String, line: usize },
    #[error("`{name}` takes {expected}")]
    WrongSizeCount { name: String, expected: &'static str },
    #[error("a constraint has `lower` and `upper`, or `offset` and `multiplier`, each at most once")]
    ConflictingBounds,
    #[error("`{name}` cannot take this constraint")]
    UnsupportedBounds { name: String },
    #[error("a local variable cannot be constrained")]
    ConstrainedLocal,
    #[error("a function cannot take or return the constrained type `{name}`")]
    ConstrainedArgument { name: String },
    #[error("the `{block}` block holds only declarations, without values")]
    OnlyDeclarations { block: Block },
    #[error("the `{block}` block cannot declare integers, but `{name}` has type `{ty}`")]
    DiscreteParameter { block: Block, name: String, ty: Type },
    #[error("the size of a block's variable must follow from data alone, so it cannot use `{name}`")]
    SizeNotData { name: String },
    #[error("a bound, offset or multiplier of `{variable}` cannot have type `{found}`")]
    BoundType { variable: Type, found: Type },

    // Expressions
    #[error("no variable named `{name}` is declared here")]
    UnknownVariable { name: String, similar: Option<String> },
    #[error("`{name}` is a function, but a value is needed here")]
    FunctionAsValue { name: String },
    #[error("{role} must be {expected}, but this has type `{found}`")]
    WrongType { role: Role, expected: &'static str, found: Type },
    #[error("{role} must have type `{expected}`, not `{found}`")]
    Mismatch { role: Role, expected: Type, found: Type },
    #[error("this has type `{found}`, which does not go with the `{earlier}` before it")]
    NoCommonType { earlier: Type, found: Type },
    #[error("too many indices: `{ty}` takes {limit}, but has {found} here")]
    TooManyIndices { ty: Type, limit: usize, found: usize },
    #[error("`{ty}` has no field `{field}`")]
    NoSuchField { ty: Type, field: String },
    #[error("`{operator}` cannot be applied to {}", operands.iter().map(|ty| format!("`{ty}`")).collect::<Vec<_>>().join(" and "))]
    OperatorTypes { operator: String, operands: Vec<Type> },

    // Calls
    #[error("there is no function named `{name}`")]
    UnknownFunction { name: String, similar: Option<String> },
    #[error("there is no distribution named `{name}`")]
    UnknownDistribution { name: String, similar: Option<String> },
    #[error("`{name}` has been removed from Stan")]
    RemovedFunction { name: String, replacement: String },
    #[error("`{name}` is a variable here, not a function")]
    NotAFunction { name: String },
    #[error("`{name}` cannot take arguments of types ({})", comma_separated(given))]
    NoOverload { name: String, given: Vec<Type>, nearest: Vec<String> },
    #[error("several versions of `{name}` fit this call equally well")]
    Ambiguous { name: String, candidates: Vec<String> },
    #[error("`{name}` takes {}{expected} arguments, but has {found} here", if *or_more { "at least " } else { "" })]
    ArgumentCount { name: String, expected: usize, or_more: bool, found: usize },
    #[error("`{name}` needs a function of the form `{expected}`, which `{function}` is not")]
    UnsuitableFunction { name: String, function: String, expected: String },
    #[error("a Laplace approximation cannot take second derivatives of `{calls}`, which `{likelihood}` calls")]
    LaplaceLikelihood { likelihood: String, calls: String },
    #[error("argument {position} of `{name}` must be data, but it may depend on parameters")]
    NotData { name: String, position: usize },
    #[error("`{name}` needs `|`, not a comma, after its first argument")]
    MissingBar { name: String },
    #[error("`{name}` is not a probability function, so its arguments are separated by commas, not `|`")]
    StrayBar { name: String },
    #[error("`{name}` returns nothing, but a value is needed here")]
    VoidValue { name: String },
    #[error("the result of `{name}` is unused; only a `void` function's call is a statement")]
    UnusedResult { name: String },
    #[error("`{what}` is allowed only {}", permission.places())]
    NotAllowedHere { what: String, permission: Permission },
    #[error("truncation needs `{name}`, taking ({})", comma_separated(given))]
    NoCumulative { name: String, given: Vec<Type> },

    // Assignments
    #[error("only a variable, a part of one, or a tuple of those can be assigned to")]
    NotAssignable,
    #[error("`{name}` cannot be assigned to, because {reason}")]
    ReadOnly { name: String, reason: ReadOnly },
    #[error("the left side of an assignment cannot be indexed again after a range or an array of indices")]
    NestedMultipleIndex,
    #[error("this may write to the same part of `{name}` twice in one assignment")]
    AssignedTwice { name: String },
    #[error("`{name}` is both written by this assignment and used in an index on its left side")]
    AssignedIndex { name: String },

    // Function definitions
    #[error("`{name}` is already defined for these argument types")]
    Redefined { name: String },
    #[error("the library already has `{name}` for these arguments")]
    RedefinedLibrary { name: String },
    #[error("`{name}` is declared, but never defined")]
    Undefined { name: String },
    #[error("`{name}` cannot be defined: it comes with `{normalised}`")]
    UnnormalisedDefinition { name: String, normalised: String },
    #[error("`{name}` is a probability function, so it must return `real`")]
    ProbabilityResult { name: String },
    #[error("the first argument of `{name}` must be {}", if *discrete { "made of integers" } else { "continuous" })]
    VariateType { name: String, discrete: bool },
    #[error("`{name}` can reach its end without returning a value")]
    MissingReturn { name: String },
    #[error("this function must return a value of type `{expected}`")]
    EmptyReturn { expected: Type },
    #[error("a `void` function cannot return a value")]
    ValueFromVoid,
}

impl Error {
    pub(crate) fn at(self, span: Span) -> Fault {
        Fault { error: Box::new(self), span }
    }

    /// What to try instead, if there is something to say.
    pub fn help(&self) -> Option<String> {
        let fixed = match self {
            Error::UnknownVariable { similar, .. }
            | Error::UnknownFunction { similar, .. }
            | Error::UnknownDistribution { similar, .. } => {
                return similar.as_ref().map(|name| format!("did you mean `{name}`?"));
            }
            Error::OldArraySyntax { rewritten: text } | Error::RemovedFunction { replacement: text, .. } => {
                return Some(format!("write `{text}`"));
            }
            Error::UnexpectedEnd { open_brace_line, .. } => {
                return open_brace_line.map(|line| format!("the `{{` on line {line} is never closed"));
            }
            Error::UnclosedComment { .. } => "close it with `*/`",
            Error::NoOverload { nearest, .. } => return Some(format!("it can take\n{}", nearest.join("\n"))),
            Error::Ambiguous { candidates, .. } => return Some(format!("they take\n{}", candidates.join("\n"))),
            Error::StrayCharacter { found } if found.is_alphabetic() => {
                "names are made of the letters a to z and A to Z, digits and `_`"
            }
            Error::HashComment => "start it with `//`",
            Error::ArrowAssignment => "write `=`",
            Error::IntegerTooLarge => "add `.0` to make it a real number",
            Error::BlockOutOfOrder { .. } => {
                "each block comes at most once, in the order functions, data, transformed data, parameters, \
                 transformed parameters, model, generated quantities"
            }
            Error::WrongSizeCount { name, .. } if matches!(name.as_str(), "int" | "real" | "complex") => {
                "an array of them is declared as in `array[N] real x;`"
            }
            Error::ConstrainedLocal => "only variables at the top level of a block other than `model` can be",
            Error::OnlyDeclarations { block: Block::Data } => "compute values in `transformed data`",
            Error::OnlyDeclarations { .. } => "compute values in `transformed parameters`",
            Error::DiscreteParameter { .. } => "sum a discrete unknown out of the model, as with `log_sum_exp`",
            Error::WrongType { role: Role::Condition, found: Type::Real, .. } => "compare it, as in `x != 0`",
            Error::Mismatch { expected: Type::Vector, found: Type::RowVector, .. }
            | Error::Mismatch { expected: Type::RowVector, found: Type::Vector, .. } => "transpose it with `'`",
            Error::OperatorTypes { operator, operands } => match (operator.as_str(), &operands[..]) {
                ("*", [Type::Vector, Type::Vector]) => "`.*` multiplies element by element, and `dot_product` sums too",
                ("/", [_, Type::Vector | Type::RowVector]) => "`./` divides element by element",
                _ if operands.contains(&Type::Real.array(1)) || operands.contains(&Type::Int.array(1)) => {
                    "arrays have no arithmetic; convert with `to_vector`"
                }
                _ => return None,
            },
            Error::NotData { .. } => {
                "real local variables count as parameters, and so do a function's arguments unless marked `data`"
            }
            Error::UnsuitableFunction { .. } => {
                "it must be your own function, without a suffix such as `_rng` or `_lp`, and without `data` on an \
                 argument that the library computes"
            }
            Error::Guide(GuideFault::LeavesSupport { .. } | GuideFault::NotSmooth { .. } | GuideFault::Truncated) => {
                "choose another distribution, or draw a local variable and assign a `_jacobian` function of it"
            }
            Error::NestedMultipleIndex => "put all the indices in one pair of brackets",
            _ => return None,
        };
        Some(fixed.to_owned())
    }
}

/// What can be wrong with a guide.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it and its fields")]
pub enum GuideFault {
    #[error("`guide parameters` and then `guide` each come at most once, and only `generated quantities` may follow")]
    Order,
    #[error("`guide parameters` needs a `guide` block after it")]
    NoBody,
    #[error("`{name}` is observed, so a guide cannot give it a value")]
    Observed { name: String },
    #[error("`{name}` is a parameter of the guide, which is learned and not drawn")]
    Learned { name: String },
    #[error("a guide can draw only reals and containers of them, not `{ty}`")]
    NotReal { ty: Type },
    #[error("a guide cannot draw from a truncated distribution")]
    Truncated,
    #[error("a guide cannot draw from `{distribution}`, which has no draw that can be differentiated")]
    NotSmooth { distribution: String },
    #[error("`{distribution}` has values that the declaration of `{name}` does not allow")]
    LeavesSupport { distribution: String, name: String },
    #[error("{}", if *is_elementwise {
        "each argument of this draw must be a scalar, or have the dimensions of its left side"
    } else {
        "a guide draws one vector or matrix at a time from this distribution, so no argument can be an array"
    })]
    Shapes { is_elementwise: bool },
}

/// The part that an expression plays.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it and its fields")]
pub enum Role {
    #[error("a condition")]
    Condition,
    #[error("a size")]
    Size,
    #[error("an index")]
    Index,
    #[error("the end of a range")]
    RangeEnd,
    #[error("what a loop runs over")]
    LoopContainer,
    #[error("an element of `[...]`")]
    RowElement,
    #[error("a truncation point")]
    TruncationPoint,
    #[error("an increment of the log density")]
    Increment,
    #[error("the value assigned")]
    Assigned,
    #[error("the value returned")]
    Returned,
    #[error("argument {position} of `{name}`")]
    Argument { name: String, position: usize },
}

/// Why a variable cannot be assigned to.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum ReadOnly {
    #[error("it is a function's argument")]
    Argument,
    #[error("it is a loop variable")]
    Loop,
    #[error("it belongs to the `{0}` block")]
    Block(Block),
}

/// Something that only some places in a program may do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Permission {
    /// `~` and `target +=`.
    IncrementTarget,
    /// `target()` and calls of `_lp` functions.
    UseTarget,
    /// `jacobian +=` and calls of `_jacobian` functions.
    Jacobian,
    /// Calls of `_rng` functions.
    Random,
    /// Calls of `_lupdf` and `_lupmf` functions.
    Unnormalised,
    /// `break` and `continue`.
    LeaveLoop,
    /// `return`.
    Return,
}

impl Permission {
    fn places(self) -> &'static str {
        match self {
            Permission::IncrementTarget => "in the `model` block and in `_lp` functions",
            Permission::UseTarget => "in `transformed parameters`, `model` and `_lp` functions",
            Permission::Jacobian => "in `transformed parameters`, `guide` and `_jacobian` functions",
            Permission::Random => "in `transformed data`, `generated quantities` and `_rng` functions",
            Permission::Unnormalised => "in the `model` block and in `_lpdf` and `_lpmf` functions",
            Permission::LeaveLoop => "in a loop",
            Permission::Return => "in a function",
        }
    }
}
