//! Translates a function, instruction by instruction, to a [`Target`].

mod buffers;
mod calls;
mod guards;
mod loops;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use stanlift_ir::analysis::ranges;
use stanlift_ir::{FuncId, Function, Inst, Module, Op, Range, Region, Scalar, Stop, Type, Value, Verified};

use crate::pacing::{self, Strides};
use crate::services::Service;
use crate::storage::{Extent, Layout};
use crate::{Frequency, Plan, Target};
use buffers::Buffer;

/// What is known of an int: it is `constant` plus the `variable`, if there is one.
#[derive(Clone, Copy)]
struct Sum {
    variable: Option<Value>,
    constant: i64,
}

struct Translator<'a, T: Target> {
    target: &'a mut T,
    plan: &'a mut Plan,
    module: &'a Verified,
    function: &'a Function,
    layout: Layout,
    ranges: SecondaryMap<Value, Range>,
    strides: Strides,
    /// The address of the frame, if the function has one.
    frame: T::Value,
    values: SecondaryMap<Value, Option<T::Value>>,
    constants: SecondaryMap<Value, Option<Scalar>>,
    sums: SecondaryMap<Value, Option<Sum>>,
    buffers: FxHashMap<Value, Buffer<T>>,
    /// The variables of branches and loops that have ended. Cranelift takes memory for each variable at every block.
    spare: FxHashMap<Type, Vec<T::Variable>>,
}

/// Builds a function's body, and tells how much of its level that uses.
pub(crate) fn function<T: Target>(plan: &mut Plan, module: &Verified, id: FuncId, target: &mut T) -> Extent {
    if id != Module::ENTRY || plan.is_recursive() {
        target.check_stack();
        target.poll();
    }
    let function = &module.functions[id];
    let ranges = ranges(function, &|table| module.tables[table].clone());
    let mut translator = Translator {
        frame: target.constant(Scalar::Int(0)),
        target,
        plan,
        module,
        function,
        layout: Layout::of(function),
        strides: pacing::strides(function, &ranges),
        ranges,
        values: SecondaryMap::with_capacity(function.types.len()),
        constants: SecondaryMap::new(),
        sums: SecondaryMap::new(),
        buffers: FxHashMap::default(),
        spare: FxHashMap::default(),
    };
    translator.open_frame();
    translator.receive_params();
    translator.region(&function.body);
    translator.pass(&function.body.yields);
    translator.layout.extent
}

impl<T: Target> Translator<'_, T> {
    fn region(&mut self, region: &Region) {
        region.insts.iter().for_each(|inst| self.inst(inst));
    }

    fn inst(&mut self, inst: &Inst) {
        if !self.module.is_trusted() {
            self.guard(inst);
        }
        match *inst {
            Inst::Const { result, value } => {
                self.constants[result] = Some(value);
                self.values[result] = Some(self.target.constant(value));
            }
            Inst::Op { result, op, ref args } => self.values[result] = Some(self.op(result, op, args)),
            Inst::Table { result, table } => self.table(result, table),
            Inst::Alloc { result, len, fill } => self.alloc(result, len, fill),
            Inst::Reserve { buffer, len } => self.reserve(buffer, self.value(len)),
            Inst::Len { result, buffer } => self.values[result] = Some(self.len(buffer)),
            Inst::Load { result, buffer, index } => {
                self.values[result] = Some(self.load(buffer, index, self.function.types[result]));
            }
            Inst::Store { buffer, index, value } => {
                self.store(buffer, index, self.function.types[value], self.value(value));
            }
            Inst::AddTo { buffer, index, value } => {
                let ty = self.function.types[value];
                let old = self.load(buffer, index, ty);
                let sum = self.target.op(Op::Add, &[self.value(value), old], ty);
                self.store(buffer, index, ty, sum);
            }
            Inst::For { index, count, ref body, .. } => {
                self.count_to(count, self.strides.get(&index).copied(), |this, trip| {
                    this.values[index] = Some(trip);
                    this.region(body);
                })
            }
            Inst::While { ref body } => {
                self.target.begin_loop();
                self.target.poll();
                self.region(body);
                self.target.end_loop(self.value(body.yields[0]));
            }
            Inst::If { ref results, condition, ref then, ref otherwise } => {
                self.branch(results, condition, then, otherwise);
            }
            Inst::Call { ref results, callee, ref args, ref outputs } => self.call(results, callee, args, outputs),
            Inst::Kernel(ref call) => self.kernel(call),
            Inst::Pullback { ref call, ref output_adjoints, ref input_adjoints } => {
                self.pullback(call, output_adjoints, input_adjoints);
            }
            Inst::Map { function, len, ref inputs, output } => self.map(function, len, inputs, output),
            Inst::Draw { result, generator, ref args } => {
                self.serve(Service::Draw(generator), args);
                self.receive(&[result]);
            }
            Inst::Check { condition, severity, .. } => {
                self.target.require(self.value(condition), Stop::Failed(severity));
            }
            Inst::Write(ref report) => self.write(report),
            Inst::Print => self.serve(Service::Print, &[]),
            Inst::Site(_) => unreachable!("sites are expanded before code is made"),
        }
    }

    fn value(&self, value: Value) -> T::Value {
        self.values[value].expect("verified IR defines a value before using it")
    }

    fn int(&mut self, n: i64) -> T::Value {
        self.target.constant(Scalar::Int(n))
    }

    fn sum(&self, value: Value) -> Sum {
        match self.constants[value] {
            Some(Scalar::Int(constant)) => Sum { variable: None, constant },
            _ => self.sums[value].unwrap_or(Sum { variable: Some(value), constant: 0 }),
        }
    }

    fn op(&mut self, result: Value, op: Op, args: &[Value]) -> T::Value {
        let values: SmallVec<[_; 3]> = args.iter().map(|&arg| self.value(arg)).collect();
        match (op, args) {
            (Op::IAdd | Op::ISub, &[a, b]) => {
                let (a, b) = (self.sum(a), self.sum(b));
                if b.variable.is_none() || (a.variable.is_none() && op == Op::IAdd) {
                    let constant = op.evaluate_bits(&[a.constant as u64, b.constant as u64]) as i64;
                    self.sums[result] = Some(Sum { variable: a.variable.or(b.variable), constant });
                }
            }
            (Op::IDiv | Op::IRem, &[_, divisor])
                if matches!(self.constants[divisor], None | Some(Scalar::Int(-1 | 0))) =>
            {
                return self.divide(op, values[0], values[1]);
            }
            _ => {}
        }
        self.target.op(op, &values, self.function.types[result])
    }

    /// Machines trap on a divisor of 0, and may on −1. For those the remainder is 0 and the quotient is the product.
    fn divide(&mut self, op: Op, dividend: T::Value, divisor: T::Value) -> T::Value {
        let one = self.int(1);
        let shifted = self.target.op(Op::IAdd, &[divisor, one], Type::INT);
        let is_safe = self.target.above(shifted, one);
        let safe_divisor = self.target.op(Op::Select, &[is_safe, divisor, one], Type::INT);
        let result = self.target.op(op, &[dividend, safe_divisor], Type::INT);
        if op == Op::IRem {
            return result;
        }
        let product = self.target.op(Op::IMul, &[dividend, divisor], Type::INT);
        self.target.op(Op::Select, &[is_safe, result, product], Type::INT)
    }

    /// A variable that nothing is using.
    fn variable(&mut self, ty: Type) -> T::Variable {
        self.spare.get_mut(&ty).and_then(Vec::pop).unwrap_or_else(|| self.target.variable(ty))
    }

    fn release(&mut self, variable: T::Variable, ty: Type) {
        self.spare.entry(ty).or_default().push(variable);
    }

    fn branch(&mut self, results: &[Value], condition: Value, then: &Region, otherwise: &Region) {
        let variables: SmallVec<[_; 4]> =
            results.iter().map(|&result| self.variable(self.function.types[result])).collect();
        let arm = |this: &mut Self, region: &Region| {
            this.region(region);
            for (&variable, &value) in variables.iter().zip(&region.yields) {
                this.target.set(variable, this.value(value));
            }
        };
        self.target.begin_if(self.value(condition), Frequency::Usual);
        arm(self, then);
        self.target.begin_else();
        arm(self, otherwise);
        self.target.end_if();
        for (&result, &variable) in results.iter().zip(&variables) {
            self.values[result] = Some(self.target.get(variable));
            self.release(variable, self.function.types[result]);
        }
    }

    fn when(&mut self, condition: T::Value, frequency: Frequency, body: impl FnOnce(&mut Self)) {
        self.target.begin_if(condition, frequency);
        body(self);
        self.target.begin_else();
        self.target.end_if();
    }
}
