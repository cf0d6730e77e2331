//! Calls of functions and of the runtime, whose operands travel through the context.

use stanlift_ir::{FuncId, Function, KernelCall, Length, Op, Report, Type, Value};

use super::Translator;
use super::buffers::Buffer;
use crate::abi::{ServiceId, WORD, level};
use crate::services::Service;
use crate::{Frequency, Place, Target};

/// Whether the parameter at `position` is an output that the function may lengthen.
fn takes_descriptor(function: &Function, position: usize) -> bool {
    let output = position.checked_sub(function.params.len()).map(|position| function.outputs[position]);
    output.is_some_and(|output| matches!(function.types[output], Type::Buffer(_, Length::Growable)))
}

impl<T: Target> Translator<'_, T> {
    /// The first and second words of an operand.
    fn operand(&mut self, position: usize) -> [Place<T::Value>; 2] {
        let offset = self.plan.claim_operand(position);
        [offset, offset + WORD].map(|offset| Place::field(self.target.context(), offset))
    }

    fn pass_one(&mut self, position: usize, value: Value) {
        let [first, second] = self.operand(position);
        if !self.function.types[value].is_buffer() {
            return self.target.store(first, self.value(value));
        }
        let start = self.start(value);
        let (address, len) = (self.address(start), self.len(value));
        self.target.store(first, address);
        self.target.store(second, len);
    }

    pub(super) fn pass(&mut self, values: &[Value]) {
        values.iter().enumerate().for_each(|(position, &value)| self.pass_one(position, value));
    }

    fn receive_one(&mut self, position: usize, value: Value) {
        let [first, second] = self.operand(position);
        let ty = self.function.types[value];
        if !ty.is_buffer() {
            self.values[value] = Some(self.target.load(ty, first));
            return;
        }
        let base = self.target.load(Type::INT, first);
        let len = match ty.fixed_len() {
            Some(len) => self.int(len.into()),
            None => self.target.load(Type::INT, second),
        };
        self.buffers.insert(value, Buffer::Settled { base, offset: 0, len });
    }

    pub(super) fn receive(&mut self, values: &[Value]) {
        values.iter().enumerate().for_each(|(position, &value)| self.receive_one(position, value));
    }

    pub(super) fn receive_params(&mut self) {
        let function = self.function;
        for (position, &param) in function.params.iter().chain(&function.outputs).enumerate() {
            if takes_descriptor(function, position) {
                let [first, _] = self.operand(position);
                let record = self.target.load(Type::INT, first);
                self.buffers.insert(param, Buffer::Growable(Place::field(record, 0)));
            } else {
                self.receive_one(position, param);
            }
        }
    }

    pub(super) fn call(&mut self, results: &[Value], callee: FuncId, args: &[Value], outputs: &[Value]) {
        // The runtime makes no level past the limit, which is all the counting that depth needs.
        let link = Place::field(self.target.level(), level::NEXT);
        let (next, zero) = (self.target.load(Type::INT, link), self.int(0));
        let is_missing = self.target.op(Op::IEq, &[next, zero], Type::BOOL);
        self.when(is_missing, Frequency::Rare, |this| this.target.serve(ServiceId::DEEPEN, Frequency::Rare));

        for (position, &arg) in args.iter().chain(outputs).enumerate() {
            if takes_descriptor(&self.module.functions[callee], position) {
                let ([first, _], record) = (self.operand(position), self.address(self.descriptor(arg)));
                self.target.store(first, record);
            } else {
                self.pass_one(position, arg);
            }
        }
        let next = self.target.load(Type::INT, link);
        self.target.call(callee, next);
        self.receive(results);
    }

    pub(super) fn serve(&mut self, service: Service, operands: &[Value]) {
        self.pass(operands);
        self.target.serve(self.plan.add_service(service), Frequency::Usual);
    }

    pub(super) fn kernel(&mut self, call: &KernelCall) {
        let operands = [&call.ints[..], &call.inputs, &call.outputs].concat();
        self.serve(Service::Kernel(call.kernel, call.callback), &operands);
    }

    pub(super) fn pullback(&mut self, call: &KernelCall, output_adjoints: &[Value], input_adjoints: &[Value]) {
        let operands = [&call.ints[..], &call.inputs, &call.outputs, output_adjoints, input_adjoints].concat();
        self.serve(Service::Pullback(call.kernel), &operands);
    }

    pub(super) fn write(&mut self, report: &Report) {
        let message = self.module.messages[report.message].clone();
        let holes = report.args.iter().map(|&arg| self.function.types[arg].element()).collect();
        self.serve(Service::Write(message, holes), &report.args);
    }
}
