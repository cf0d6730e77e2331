//! Counted loops.

use stanlift_ir::{Op, Scalar, Type, Value};

use super::Translator;
use crate::{Frequency, Target};

impl<T: Target> Translator<'_, T> {
    /// Runs `body` with 0, 1, … `count` − 1. Given a `stride`, it polls after each run of so many trips.
    pub(super) fn count_to(&mut self, count: Value, stride: Option<i64>, body: impl FnOnce(&mut Self, T::Value)) {
        let (zero, end) = (self.int(0), self.value(count));
        let trips = |this: &mut Self| match stride {
            None => this.repeat(zero, end, 1, body),
            Some(stride) => this.repeat_polling(end, stride, body),
        };
        if let Some(Scalar::Int(1..)) = self.constants[count] {
            return trips(self);
        }
        let any = self.target.op(Op::ILt, &[zero, end], Type::BOOL);
        self.when(any, Frequency::Usual, trips);
    }

    /// The poll is in a loop around that of the trips, which stays as fast as any other.
    fn repeat_polling(&mut self, end: T::Value, stride: i64, body: impl FnOnce(&mut Self, T::Value)) {
        let zero = self.int(0);
        self.repeat(zero, end, stride, |this, start| {
            if stride == 1 {
                this.target.poll();
                return body(this, start);
            }
            let is_later = this.target.above(start, zero);
            this.when(is_later, Frequency::Rare, |this| this.target.poll());
            let stride = this.int(stride);
            let next = this.target.op(Op::IAdd, &[start, stride], Type::INT);
            let is_whole = this.target.op(Op::ILt, &[next, end], Type::BOOL);
            let stop = this.target.op(Op::Select, &[is_whole, next, end], Type::INT);
            this.repeat(start, stop, 1, body);
        });
    }

    /// Runs `body` with `start`, and then with each further `step` that is less than `end`.
    pub(super) fn repeat(&mut self, start: T::Value, end: T::Value, step: i64, body: impl FnOnce(&mut Self, T::Value)) {
        let counter = self.variable(Type::INT);
        self.target.set(counter, start);
        self.target.begin_loop();
        let index = self.target.get(counter);
        body(self, index);
        let step = self.int(step);
        let next = self.target.op(Op::IAdd, &[index, step], Type::INT);
        self.target.set(counter, next);
        let again = self.target.op(Op::ILt, &[next, end], Type::BOOL);
        self.target.end_loop(again);
        self.release(counter, Type::INT);
    }
}
