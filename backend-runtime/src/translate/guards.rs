//! The checks that keep a module inside its buffers when no one has vouched for it.
//!
//! Kernels need none, since they are given slices of their buffers' true lengths.

use stanlift_ir::{Inst, Op, Stop, Type, Value};

use super::Translator;
use crate::Target;

impl<T: Target> Translator<'_, T> {
    /// Stops the run if `inst` would reach outside a buffer.
    pub(super) fn guard(&mut self, inst: &Inst) {
        match *inst {
            Inst::Load { buffer, index, result: value }
            | Inst::Store { buffer, index, value }
            | Inst::AddTo { buffer, index, value } => self.guard_access(buffer, index, self.function.types[value]),
            Inst::Map { len, ref inputs, output, .. } => {
                for &buffer in inputs.iter().chain([&output]) {
                    self.require_len(Op::ILe, self.value(len), buffer);
                }
            }
            // A callee believes the lengths in its parameters' types.
            Inst::Call { callee, ref args, .. } => {
                let callee = &self.module.functions[callee];
                for (&arg, &param) in args.iter().zip(&callee.params) {
                    if let (None, Some(len)) = (self.function.types[arg].fixed_len(), callee.types[param].fixed_len()) {
                        let len = self.int(len.into());
                        self.require_len(Op::IEq, len, arg);
                    }
                }
            }
            _ => {}
        }
    }

    fn guard_access(&mut self, buffer: Value, index: Value, ty: Type) {
        if self.ranges[index].is_within(ty, self.function.types[buffer]) {
            return;
        }
        // A negative index looks huge here.
        let (len, first) = (self.len(buffer), self.value(index));
        let is_inside = self.target.above(len, first);
        self.target.require(is_inside, Stop::Malformed);
        if ty.is_pair() {
            let one = self.int(1);
            let second = self.target.op(Op::IAdd, &[first, one], Type::INT);
            self.require_len(Op::ILt, second, buffer);
        }
    }

    /// Stops the run unless `comparison` holds between `int` and the length of `buffer`.
    fn require_len(&mut self, comparison: Op, int: T::Value, buffer: Value) {
        let len = self.len(buffer);
        let holds = self.target.op(comparison, &[int, len], Type::BOOL);
        self.target.require(holds, Stop::Malformed);
    }
}
