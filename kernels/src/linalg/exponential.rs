//! The matrix exponential: a Taylor polynomial of the halved matrix, squared back up.
//!
//! Being nothing but products, it is reversed at twice its own cost.

use faer::Accum;

use super::operands::{differentiable, sizes};
use super::product::{Factor, multiply, pull_back_product};
use super::scratch::{Scratch, require_room};
use super::vector::{add_scaled, column, column_mut, max_abs};
use super::write_or_nan;
use crate::{Arguments, Fault, Kernel, PullbackArguments};

/// `exp A`, which is NaN if `A` is not finite.
///
/// Ints: `n`. Input: `A` (n × n). Output: the result (n × n).
pub static MATRIX_EXP: Kernel = differentiable("matrix_exp", [1, 1, 1], run, pull_back);

/// The polynomial is evaluated by Horner's rule in the fourth power, with cubics for coefficients.
const POWERS: usize = 4;
const CUBICS: usize = 6;
/// Up to this 1-norm, the first term left out is below 1e-16.
const MAX_NORM: f64 = 2.0;

const COEFFICIENTS: [f64; POWERS * CUBICS] = {
    let mut coefficients = [1.0; POWERS * CUBICS];
    let mut degree = 1;
    while degree < coefficients.len() {
        coefficients[degree] = coefficients[degree - 1] / degree as f64;
        degree += 1;
    }
    coefficients
};

/// How one matrix of the chain follows from earlier ones: a product, plus a cubic in the first.
struct Link {
    product: Option<[usize; 2]>,
    cubic: &'static [f64],
}

impl Link {
    /// The chain is the powers of the halved matrix, then Horner's partial sums, then the squares.
    fn at(index: usize) -> Self {
        let previous = index - 1;
        match index.checked_sub(POWERS) {
            None => Self { product: Some([previous, 0]), cubic: &[] },
            Some(sum) if sum < CUBICS => Self {
                product: (sum > 0).then_some([previous, POWERS - 1]),
                cubic: &COEFFICIENTS[(CUBICS - 1 - sum) * POWERS..][..POWERS],
            },
            Some(_) => Self { product: Some([previous, previous]), cubic: &[] },
        }
    }
}

/// Every intermediate matrix, ending with the result.
struct Chain {
    matrices: Scratch,
    len: usize,
    shrink: f64,
}

impl Chain {
    /// How often `a` must be halved for the series to serve, unless it is not finite.
    fn halvings(a: &[f64], n: usize) -> Option<i32> {
        let norm = max_abs((0..n).map(|j| column(a, n, j).iter().map(|entry| entry.abs()).sum()));
        (0..=f64::MAX_EXP).find(|&halvings| norm * 0.5_f64.powi(halvings) <= MAX_NORM)
    }

    fn new(a: &[f64], n: usize, halvings: i32) -> Self {
        let (len, shrink) = (POWERS + CUBICS + halvings as usize, 0.5_f64.powi(halvings));
        let size = n * n;
        let mut matrices = Scratch::zeros(len * size);
        add_scaled(&mut matrices, shrink, a);
        for index in 1..len {
            let (earlier, later) = matrices.split_at_mut(index * size);
            let (link, current) = (Link::at(index), &mut later[..size]);
            if let Some(product) = link.product {
                let [left, right] = product.map(|factor| Factor::plain(column(earlier, size, factor)));
                multiply(current, Accum::Replace, left, right, [n; 3]);
            }
            if let [constant, weights @ ..] = link.cubic {
                for (power, &weight) in weights.iter().enumerate().rev() {
                    add_scaled(current, weight, column(earlier, size, power));
                }
                current.iter_mut().step_by(n + 1).for_each(|entry| *entry += constant);
            }
        }
        Self { matrices, len, shrink }
    }
}

fn run(arguments: Arguments) -> Result<(), Fault> {
    let [n] = sizes(arguments.ints);
    let halvings = Chain::halvings(arguments.inputs[0], n);
    require_room(2 * (POWERS + CUBICS + halvings.unwrap_or(0) as usize), n * n)?;
    let chain = halvings.map(|halvings| Chain::new(arguments.inputs[0], n, halvings));
    write_or_nan(arguments.outputs, chain.as_ref().map(|chain| [column(&chain.matrices, n * n, chain.len - 1)]));
    Ok(())
}

fn pull_back(arguments: PullbackArguments) {
    let [n] = sizes(arguments.ints);
    let Some(halvings) = Chain::halvings(arguments.inputs[0], n) else {
        return arguments.input_adjoints[0].fill(f64::NAN);
    };
    let Chain { matrices, len, shrink } = Chain::new(arguments.inputs[0], n, halvings);
    let size = n * n;
    let mut adjoints = Scratch::zeros(len * size);
    add_scaled(column_mut(&mut adjoints, size, len - 1), 1.0, arguments.output_adjoints[0]);
    for index in (1..len).rev() {
        let (earlier, later) = adjoints.split_at_mut(index * size);
        let (link, seed) = (Link::at(index), &later[..size]);
        if let Some([left, right]) = link.product {
            let (a, b) = (column(&matrices, size, left), column(&matrices, size, right));
            pull_back_product(a, b, seed, [column_mut(earlier, size, left), &mut []], [n; 3]);
            pull_back_product(a, b, seed, [&mut [], column_mut(earlier, size, right)], [n; 3]);
        }
        for (power, &weight) in link.cubic.iter().skip(1).enumerate() {
            add_scaled(column_mut(earlier, size, power), weight, seed);
        }
    }
    add_scaled(arguments.input_adjoints[0], shrink, &adjoints);
}
