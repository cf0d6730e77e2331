//! Arguments that are one vector, or an array of vectors.

use stanlift_ir::{Int, Real};

use super::density::Density;
use crate::context::{Context, Domain};
use crate::library::algebra::require_each;
use crate::value::Tensor;

/// One vector that stands for every member of a batch, or an array with a vector for each.
#[derive(Clone)]
pub struct Vectors<'a> {
    cx: Context<'a>,
    name: &'static str,
    domain: Domain,
    tensor: Tensor<'a>,
}

impl<'a> Vectors<'a> {
    /// A single vector is checked to be in `domain` here, and the numbers of an array as they are read.
    pub fn new(cx: Context<'a>, name: &'static str, tensor: &Tensor<'a>, domain: Domain) -> Self {
        let tensor = tensor.reusable();
        if !is_array(&tensor) {
            require_each(cx, name, &tensor, domain);
        }
        Self { cx, name, domain, tensor }
    }

    /// The length of each vector.
    pub fn len(&self) -> Int<'a> {
        self.tensor.dims[self.tensor.dims.len() - 1]
    }

    /// Stops inference unless that length is `size`, which is described.
    pub fn require_len(&self, size: (&str, Int<'a>)) {
        self.cx.require_equal((&format!("the size of {}", self.name), self.len()), size);
    }

    /// Number `k` of member `n`.
    pub fn at(&self, n: Int<'a>, k: Int<'a>) -> Real<'a> {
        if !is_array(&self.tensor) {
            return self.tensor.real(&[k]);
        }
        let x = self.tensor.real(&[n, k]);
        self.cx.require(self.name, x, self.domain);
        x
    }
}

pub fn is_array(tensor: &Tensor<'_>) -> bool {
    !tensor.array_dims().is_empty()
}

/// Adds the `terms` of a batch, given its number of members: one, or else the size that the arrays among the two
/// arguments share. An empty batch has no terms, and nothing else about it is checked.
pub fn over_batch<'c, 'a>(d: &Density<'c, 'a>, arguments: [usize; 2], terms: impl FnOnce(&Density<'c, 'a>, Int<'a>)) {
    let call = d.call;
    let [first, second] = arguments.map(|k| call.tensor(k).array_dims().first().copied());
    if let Some((first, second)) = first.zip(second) {
        call.require_equal(("the number of variates", first), ("the number of vectors of parameters", second));
    }
    let count = first.or(second).unwrap_or_else(|| call.b.int(1));
    d.always(count.gt(0).branch(|| Density::total(call, |d| terms(d, count)), || call.b.real(0.0)));
}
