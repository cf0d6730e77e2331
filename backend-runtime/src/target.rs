//! The abstract machine that a backend implements.

use std::ops::RangeInclusive;

use stanlift_ir::{FuncId, Math, Op, Scalar, Stop, Type};

use crate::abi::ServiceId;

/// The address `base + 8 × index + offset`.
#[derive(Clone, Copy, Debug)]
pub struct Place<V> {
    /// An address.
    pub base: V,
    /// A number of words.
    pub index: Option<V>,
    /// A number of bytes.
    pub offset: i32,
}

impl<V> Place<V> {
    /// The field at `offset` of the record at `base`.
    pub fn field(base: V, offset: i32) -> Self {
        Self { base, index: None, offset }
    }
}

/// How often some code is expected to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frequency {
    /// As often as what is around it.
    Usual,
    /// So seldom that it should not slow what is around it.
    Rare,
}

/// A builder of one function's code. Addresses are ints. To *stop* is to return a status at once.
pub trait Target {
    /// A scalar or pair that never changes.
    type Value: Copy;
    /// A scalar or pair that can be set. It is set before it is read, on every path.
    type Variable: Copy;

    /// The constants that may move from a [`Place`]'s index to its offset, in words.
    const FOLDABLE: RangeInclusive<i64>;

    /// The address of the context.
    fn context(&self) -> Self::Value;
    /// The address of the function's level.
    fn level(&self) -> Self::Value;
    /// A constant.
    fn constant(&mut self, value: Scalar) -> Self::Value;
    /// The address in a field of the context that never changes.
    fn table(&mut self, offset: i32) -> Self::Value;
    /// Applies an op whose result has type `ty`. No divisor is 0 or −1.
    fn op(&mut self, op: Op, args: &[Self::Value], ty: Type) -> Self::Value;
    /// Whether `a > b` as unsigned ints.
    fn above(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;

    /// Declares a variable.
    fn variable(&mut self, ty: Type) -> Self::Variable;
    /// A variable's present value.
    fn get(&mut self, variable: Self::Variable) -> Self::Value;
    /// Sets a variable.
    fn set(&mut self, variable: Self::Variable, value: Self::Value);

    /// Reads one word, or two for a pair.
    fn load(&mut self, ty: Type, place: Place<Self::Value>) -> Self::Value;
    /// Writes one word, or two for a pair.
    fn store(&mut self, place: Place<Self::Value>, value: Self::Value);
    /// Clears `len` words.
    fn zero(&mut self, address: Self::Value, len: Self::Value);
    /// Calls [`map_block`](crate::map_block) with the block kernel of `function`.
    fn map_block(&mut self, function: Math, inputs: [Self::Value; 2], output: Self::Value, len: Self::Value);

    /// Starts the code that runs if `condition` holds.
    fn begin_if(&mut self, condition: Self::Value, frequency: Frequency);
    /// Starts the code that runs if it does not. Every `begin_if` has one.
    fn begin_else(&mut self);
    /// Joins the two.
    fn end_if(&mut self);
    /// Starts a loop that runs at least once.
    fn begin_loop(&mut self);
    /// Ends it, going round for as long as `again` holds.
    fn end_loop(&mut self, again: Self::Value);

    /// Stops unless `condition` holds.
    fn require(&mut self, condition: Self::Value, stop: Stop);
    /// Calls a function at `level`, and stops if it does.
    fn call(&mut self, callee: FuncId, level: Self::Value);
    /// Calls [`serve`](crate::serve), and stops if it fails.
    fn serve(&mut self, service: ServiceId, frequency: Frequency);
    /// Stops if the run is cancelled.
    fn poll(&mut self);
    /// Stops if the machine's stack is nearly full, unless the machine sees to that itself.
    fn check_stack(&mut self);
}
