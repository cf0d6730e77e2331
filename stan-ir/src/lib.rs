//! The autodiff IR of stanlift: its data structures, builder, verifier, text form and passes.
//!
//! `docs/ir.md` is the specification.

pub mod analysis;
pub mod handlers;
pub mod passes;
pub mod site;

mod builder;
mod execute;
#[cfg(feature = "proptest")]
pub mod generate;
mod inst;
mod module;
mod op;
mod remark;
mod staged;
mod text;
mod types;
mod verify;

pub use builder::{Builder, Definition, ModuleBuilder, Optimise, Range, Scope};
pub use execute::{Environment, Executable, Instance, Stop, try_collect};
pub use inst::{Access, CallbackRef, Inst, KernelCall, Region, Report, Values};
pub use module::{FuncId, Function, Message, MessageId, Module, Origin, Table, TableId, Value};
pub use op::{Evaluator, Math, Op, Signature};
pub use remark::{Finding, Obstacle, Remark};
pub use staged::{Bool, Buffer, Cell, Int, IntoStaged, Real, Staged};
pub use stanlift_kernels::block::BlockKernel;
pub use stanlift_kernels::{Fault, Severity};
pub use text::ParseError;
pub use types::{Length, Scalar, ScalarType, Type};
pub use verify::{EntryError, EntryShape, Rule, Verified, VerifyError};
