//! The typed syntax tree: names are resolved, operators are calls, and every promotion is explicit.

use crate::{
    source::{SourceMap, Span},
    syntax::ast::Operator,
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

/// The declaration of one variable.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// The variable declared.
    pub variable: VariableId,
    /// Its sizes and constraints.
    pub ty: SizedType,
    /// The initial value, promoted to the variable's type.
    pub value: Option<Expr>,
}

/// A declared type, whose sizes and bounds are expressions of type `E`.
///
/// A square matrix declared with one size holds that expression twice.
#[derive(Clone, Debug)]
pub enum SizedType<E = Expr> {
    /// `int`
    Int(Constraint<E>),
    /// `real`
    Real(Constraint<E>),
    /// `complex`
    Complex,
    /// A vector and its size.
    Vector(Constraint<E>, E),
    /// A row vector and its size.
    RowVector(Constraint<E>, E),
    /// A matrix, its rows and its columns.
    Matrix(Constraint<E>, E, E),
    /// A complex vector and its size.
    ComplexVector(E),
    /// A complex row vector and its size.
    ComplexRowVector(E),
    /// A complex matrix, its rows and its columns.
    ComplexMatrix(E, E),
    /// The size of one array dimension, and the type of its elements.
    Array(E, Box<SizedType<E>>),
    /// `tuple(...)`
    Tuple(Vec<SizedType<E>>),
}

impl<E> SizedType<E> {
    /// The type without its sizes and constraints.
    pub fn unsized_type(&self) -> Type {
        match self {
            SizedType::Int(_) => Type::Int,
            SizedType::Real(_) => Type::Real,
            SizedType::Complex => Type::Complex,
            SizedType::Vector(..) => Type::Vector,
            SizedType::RowVector(..) => Type::RowVector,
            SizedType::Matrix(..) => Type::Matrix,
            SizedType::ComplexVector(_) => Type::ComplexVector,
            SizedType::ComplexRowVector(_) => Type::ComplexRowVector,
            SizedType::ComplexMatrix(..) => Type::ComplexMatrix,
            SizedType::Array(_, element) => element.unsized_type().array(1),
            SizedType::Tuple(fields) => Type::Tuple(fields.iter().map(Self::unsized_type).collect()),
        }
    }
}

/// The set in which a declared value lies.
///
/// A bound, offset or multiplier is a scalar, or has the type of the whole variable (or tuple field), array dimensions
/// included. An `int` is promoted if the variable is real. Integers in an array or a tuple may have a `real` bound.
#[derive(Clone, Debug)]
pub enum Constraint<E = Expr> {
    /// No constraint.
    None,
    /// `<lower=..., upper=...>`, with at least one of them.
    Bounds {
        /// `lower`
        lower: Option<E>,
        /// `upper`
        upper: Option<E>,
    },
    /// `<offset=..., multiplier=...>`, with at least one of them.
    Affine {
        /// `offset`
        offset: Option<E>,
        /// `multiplier`
        multiplier: Option<E>,
    },
    /// A constraint that has a type name of its own.
    Structured(Structure),
}

/// The constrained vector and matrix types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Structure {
    /// `ordered`
    Ordered,
    /// `positive_ordered`
    PositiveOrdered,
    /// `simplex`
    Simplex,
    /// `unit_vector`
    UnitVector,
    /// `sum_to_zero_vector`
    SumToZeroVector,
    /// `sum_to_zero_matrix`
    SumToZeroMatrix,
    /// `cholesky_factor_corr`
    CholeskyFactorCorr,
    /// `cholesky_factor_cov`
    CholeskyFactorCov,
    /// `corr_matrix`
    CorrMatrix,
    /// `cov_matrix`
    CovMatrix,
    /// `column_stochastic_matrix`
    ColumnStochasticMatrix,
    /// `row_stochastic_matrix`
    RowStochasticMatrix,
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

/// An expression.
#[derive(Clone, Debug)]
pub struct Expr {
    /// What it computes.
    pub kind: ExprKind,
    /// The type of its value.
    pub ty: Type,
    /// Its text.
    pub span: Span,
}

/// The forms of expression.
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// An integer literal.
    Int(i32),
    /// A real literal.
    Real(f64),
    /// An imaginary literal, such as `2.5i`.
    Imaginary(f64),
    /// The value of a variable.
    Variable(VariableId),
    /// A user's function, as an argument of a higher-order library function.
    Function(FunctionId),
    /// A call of a function or an operator.
    Call(Call),
    /// The operand, with its numbers widened to this expression's type.
    Promote(Box<Expr>),
    /// `a && b`, on integers.
    And(Box<Expr>, Box<Expr>),
    /// `a || b`, on integers.
    Or(Box<Expr>, Box<Expr>),
    /// `condition ? then : otherwise`, with both arms promoted to this expression's type.
    Conditional {
        /// An integer.
        condition: Box<Expr>,
        /// The value if the condition is not 0.
        then: Box<Expr>,
        /// The value if it is 0.
        otherwise: Box<Expr>,
    },
    /// `container[indices]`
    Index(Box<Expr>, Vec<Index>),
    /// A tuple's field, counted from 0.
    Field(Box<Expr>, usize),
    /// `{a, b}`
    Array(Vec<Expr>),
    /// `[a, b]`, of real or complex scalars. It may be empty.
    RowVector(Vec<Expr>),
    /// `[a, b]`, of row vectors.
    Matrix(Vec<Expr>),
    /// `(a, b)`
    Tuple(Vec<Expr>),
    /// `target()`
    Target,
}

/// A call with its overload resolved.
#[derive(Clone, Debug)]
pub struct Call {
    /// The function called.
    pub callee: Callee,
    /// The arguments, promoted to the types of the overload. Those that a higher-order function passes on are promoted
    /// to the types that the user's function takes.
    pub arguments: Vec<Expr>,
    /// False for `~`, `_lupdf` and `_lupmf`, which may drop constant terms, and for a `reduce_sum` whose function is
    /// named with `_lupdf` or `_lupmf`. True for every other call.
    pub normalised: bool,
}

/// The function that a call names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A library function or operator. A density has its `_lpdf` or `_lpmf` name.
    Library(String),
    /// A user's function.
    User(FunctionId),
}

impl Callee {
    /// Its name, if it belongs to the library.
    pub fn library_name(&self) -> Option<&str> {
        if let Self::Library(name) = self { Some(name) } else { None }
    }

    /// Whether it is a function that an operator stands for.
    pub fn is_operator(&self) -> bool {
        matches!(self, Self::Library(name) if Operator::stands_for(name))
    }
}

/// One position between square brackets. Indices count from 1.
#[derive(Clone, Debug)]
pub enum Index {
    /// An `int`, which removes the dimension.
    Single(Expr),
    /// An `array[] int`.
    Multiple(Expr),
    /// `lower:upper`. Either end may be omitted, and `:` or nothing omits both.
    Range(Option<Expr>, Option<Expr>),
}

impl Index {
    /// The expressions within this index.
    pub fn values(&self) -> impl Iterator<Item = &Expr> {
        let ends = match self {
            Index::Single(value) | Index::Multiple(value) => [Some(value), None],
            Index::Range(lower, upper) => [lower.as_ref(), upper.as_ref()],
        };
        ends.into_iter().flatten()
    }
}
