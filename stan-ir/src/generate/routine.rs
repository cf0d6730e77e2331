//! Random kernels, and random functions with calls to them.

use smallvec::smallvec;
use stanlift_kernels::Kernel;
use stanlift_kernels::linalg::{CHOLESKY, MATMUL};
use stanlift_kernels::solvers::SOLVE_NEWTON;

use super::expression::ELEMENT_SIZE;
use super::reals;
use super::scope::{Array, Index, Scope, Term};
use crate::{
    Buffer, Builder, CallbackRef, Cell, FuncId, Inst, Int, KernelCall, Length, Real, ScalarType, Staged, Table, Type,
    Value,
};

/// A recursive function is at most this many calls deep.
const MAX_LEVELS: i64 = 3;

const DYNAMIC: Type = Type::Buffer(ScalarType::Real, Length::Dynamic);

type Reals<'a> = Buffer<'a, Real<'a>>;

impl<'a> Scope<'a> {
    pub fn kernel(&mut self) {
        if self.choices.one_in(3) { self.cholesky() } else { self.matmul() }
    }

    /// An array in scope of exactly `len` elements that passes `test`, if there is one.
    fn existing(&mut self, len: i64, test: impl Fn(&Array) -> bool) -> Option<Reals<'a>> {
        let fits = |array: &Array<'a>| array.least_len == len && self.b.ty(array.buffer.value()) == reals(len as u32);
        self.choices.find(&self.arrays, |array| fits(array) && test(array)).map(|array| array.buffer)
    }

    fn matrix(&mut self, len: i64) -> Reals<'a> {
        match self.existing(len, |_| true) {
            _ if self.choices.one_in(4) => self.data(len),
            Some(buffer) => buffer,
            None => self.computed(self.b.int(len), len),
        }
    }

    /// Runs a kernel whose output has `len` elements. It overwrites an array, or makes a new one.
    fn run(&mut self, kernel: &'static Kernel, ints: &[i64], inputs: &[Value], len: i64) {
        // Inside a loop, a product that overwrote an array could feed on itself without bound.
        let is_once = self.trips == 1;
        let reused = self.existing(len, |it| is_once && it.is_writable && !inputs.contains(&it.buffer.value()));
        let output = reused.unwrap_or_else(|| Buffer::new(self.b.int(len)));
        self.push_kernel(kernel, ints, inputs, &[output.value()], None);
        if reused.is_none() && len > 0 {
            self.add_array(output, len, true);
        }
    }

    fn push_kernel(
        &self,
        kernel: &'static Kernel,
        ints: &[i64],
        inputs: &[Value],
        outputs: &[Value],
        callback: Option<FuncId>,
    ) {
        self.b.push(Inst::Kernel(Box::new(KernelCall {
            kernel,
            ints: ints.iter().map(|&int| self.b.constant(int)).collect(),
            inputs: inputs.into(),
            outputs: outputs.into(),
            callback: callback.map(|function| CallbackRef { function, jacobian: None }),
            context: self.report("in a kernel: ", smallvec![]).message,
        })));
    }

    fn matmul(&mut self) {
        let [m, k, n] = [(); 3].map(|()| self.choices.pick(&[1, 2, 3, 1, 2, 4, 0]));
        let inputs = [m * k, k * n].map(|len| self.matrix(len).value());
        self.run(&MATMUL, &[m, k, n], &inputs, m * n);
    }

    /// Factors a matrix whose diagonal dominates, or once in a while one that is far from definite.
    fn cholesky(&mut self) {
        let n = self.choices.pick(&[1, 2, 3]);
        let diagonal = if self.choices.one_in(16) { -4.0 } else { 4.0 };
        let (entries, matrix) = (self.matrix(n * n), Reals::new(self.b.int(n * n)));
        self.b.int(n * n).times(|i| matrix.set(i, entries.get(i).tanh()));
        self.b.int(n).times(|i| matrix.add(i * (n + 1), diagonal));
        self.run(&CHOLESKY, &[n], &[matrix.value()], n * n);
    }

    /// Solves an equation in one unknown. It is linear, so that the root does not depend on the solver's path.
    pub fn solve(&mut self) {
        let (b, len) = (self.b, self.choices.pick(&[1, 2, 3]));
        let controls = b.table(b.module().add_table(Table::reals([1e-10, 1e-13, 100.0])));
        let inputs = [self.matrix(len).value(), self.data(2).value(), controls, self.data(1).value()];
        let (root, jacobian) = (Reals::new(b.int(1)), Reals::new(b.int(len)));
        let equation = self.equation(len);
        self.push_kernel(&SOLVE_NEWTON, &[], &inputs, &[root.value(), jacobian.value()], Some(equation));
        self.add_array(root, 1, true);
    }

    /// Makes a callback whose `x` is the unknown and then `len` parameters.
    fn equation(&mut self, len: i64) -> FuncId {
        let b = Builder::new(self.b.module(), "equation", self.optimise);
        let [x, fixed, y] = [b.param(DYNAMIC), b.param(DYNAMIC), b.output(DYNAMIC)].map(|it| Reals::wrap(&b, it));
        let parameters = Reals::new(b.int(len));
        b.int(len).times(|k| parameters.set(k, x.get(k + 1)));
        let mut scope = self.callee_scope(&b, b.cell(b.real(0.0)), 10);
        scope.may_print = false;
        scope.add_array(fixed, 2, false);
        scope.add_array(parameters, len, false);
        scope.nested(Scope::block);
        y.set(0, x.get(0) * (scope.element().cos() + 2.0) - scope.target.get().atan());
        self.choices = scope.choices;
        let id = b.module().declare_function();
        b.module().define_function(id, b.finish(&[]));
        id
    }

    /// The scope of a function that runs about `runs` times from here. It takes over the choices.
    fn callee_scope<'c>(&mut self, b: &'c Builder, target: Cell<'c, Real<'c>>, runs: i64) -> Scope<'c> {
        let scope = Scope::new(b, self.optimise, std::mem::take(&mut self.choices), target);
        Scope { trips: self.trips * runs, depth: self.depth, may_print: self.may_print, ..scope }
    }

    /// Calls a new function, once or twice.
    pub fn call(&mut self) {
        let output = self.writable_array();
        let input = self.choices.find(&self.arrays, |array| array.buffer.value() != output.buffer.value());
        let input = input.expect("a function starts with an array that it cannot write");
        let callee = self.function([input, output]);
        for _ in 0..=self.choices.below(2) {
            let (level, x) = (self.index(MAX_LEVELS), self.element());
            self.push_call(callee, level, x, [input, output]);
        }
    }

    fn push_call(&mut self, callee: FuncId, level: Int<'a>, x: Real<'a>, [input, output]: [Array<'a>; 2]) {
        let result = self.b.fresh(Type::REAL);
        self.b.push(Inst::Call {
            results: smallvec![result],
            callee,
            args: smallvec![level.value(), x.value(), input.buffer.value()],
            outputs: smallvec![output.buffer.value(), self.target.0.value()],
        });
        self.terms.push(Term::new(Real::wrap(self.b, result), ELEMENT_SIZE));
    }

    /// Makes `fn(level: int, x: real, input) mut(output, target) -> real`, which may call itself until `level` is 0.
    fn function(&mut self, arrays: [Array<'a>; 2]) -> FuncId {
        let [input, output] = arrays.map(|array| match self.choices.one_in(2) {
            true => self.b.ty(array.buffer.value()),
            false => DYNAMIC,
        });
        let id = self.b.module().declare_function();
        let b = Builder::new(self.b.module(), "function", self.optimise);
        let (level, x) = (Int::wrap(&b, b.param(Type::INT)), Real::wrap(&b, b.param(Type::REAL)));
        let [input, output, target] =
            [b.param(input), b.output(output), b.output(reals(1))].map(|it| Buffer::wrap(&b, it));
        let mut scope = self.callee_scope(&b, Cell(target), MAX_LEVELS);
        scope.add_array(input, arrays[0].least_len, false);
        scope.add_array(output, arrays[1].least_len, true);
        scope.indices.push(Index { value: level, limit: MAX_LEVELS });
        scope.terms.push(Term::new(x, ELEMENT_SIZE));
        let result = scope.nested(|scope| {
            scope.block();
            if scope.choices.one_in(2) {
                scope.recurse(id, level);
            }
            scope.element()
        });
        self.choices = scope.choices;
        self.b.module().define_function(id, b.finish(&[result.value()]));
        id
    }

    fn recurse(&mut self, function: FuncId, level: Int<'a>) {
        let results = self.if_else(level.gt(0), |scope, taken| {
            if taken {
                let x = scope.element();
                scope.push_call(function, level - 1, x, [scope.arrays[0], scope.arrays[1]]);
                scope.statement();
            }
            smallvec![scope.terms[scope.terms.len() - 1].within(ELEMENT_SIZE).value()]
        });
        self.terms.push(Term::new(Real::wrap(self.b, results[0]), ELEMENT_SIZE));
    }
}
