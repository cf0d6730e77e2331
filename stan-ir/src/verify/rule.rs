//! The rules of well-formedness.

macro_rules! rules {
    ($(#[doc = $statement:literal] $variant:ident $name:literal,)*) => {
        /// A rule that every verified module obeys.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Rule {
            $(#[doc = $statement] $variant,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in the specification.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// What it requires, in a sentence.
            pub fn statement(self) -> &'static str {
                match self {
                    $(Self::$variant => $statement.trim(),)*
                }
            }
        }
    };
}

rules! {
    /// The entry point exists, and so does every function, table, message and value that is named.
    KnownIds "known-ids",
    /// A value has one definition.
    DefinedOnce "defined-once",
    /// A value is used only after its definition, and inside the region that defines it.
    InScope "in-scope",
    /// At most 8,000 regions enclose an instruction.
    Nesting "nesting",
    /// An op's arguments have types that its signature accepts.
    OpSignature "op-signature",
    /// An operand has the type that its instruction takes.
    OperandType "operand-type",
    /// A result has the type that its instruction gives.
    ResultType "result-type",
    /// A `for` yields nothing, a `while` one bool, and each arm of an `if` the types of its results.
    Yields "yields",
    /// A buffer is never yielded, returned, stored or given to an op.
    BufferEscape "buffer-escape",
    /// A function's outputs are buffers.
    OutputBuffer "output-buffer",
    /// A table or a parameter is never written, reserved or passed as an output.
    ReadOnly "read-only",
    /// A buffer whose type has a fixed length is allocated with that constant.
    FixedLength "fixed-length",
    /// The type of a table's buffer has the table's element type and length.
    TableType "table-type",
    /// Only a growable buffer is reserved.
    ReserveGrowable "reserve-growable",
    /// There are no pairs of ints, and only reals are loaded and stored as pairs.
    Pairs "pairs",
    /// `add_to` is for buffers of reals.
    AddToReals "add-to-reals",
    /// A call's arguments and outputs fit its callee's.
    CallArguments "call-arguments",
    /// A buffer that a call, kernel, pullback or map writes appears only once among its operands.
    NoAlias "no-alias",
    /// A kernel, pullback, map or draw has as many operands of each kind as its routine takes.
    Arity "arity",
    /// A message has one hole for each argument, and a kernel's context and a site's note have none.
    MessageHoles "message-holes",
    /// A kernel has a callback exactly if it takes one, a pullback has none, and callbacks have their set signatures.
    Callback "callback",
    /// A pullback is of a kernel that has a derivative.
    PullbackExists "pullback-exists",
    /// A variable's buffers and points have fixed lengths, and its coordinates lie within each point.
    VariableLayout "variable-layout",
    /// A variable's regions yield nothing, a statement's one real each, and an observation's one real and nothing.
    SiteYields "site-yields",
}
