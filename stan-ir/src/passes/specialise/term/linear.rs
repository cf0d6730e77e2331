//! A real term as a sum of products of data and parameters.

use rustc_hash::FxHashMap;

use super::{Form, Term, Terms};
use crate::Op;

/// The most nodes that one expansion opens. Shared sums could otherwise give exponentially many addends.
const FUEL: usize = 2048;
/// What is added to data past this size may well cancel it, and would lose digits if the two were multiplied apart.
const LARGE_OFFSET: f64 = 1e5;

/// `scale × weight × factor × atom`
#[derive(Clone, Copy)]
pub struct Addend {
    pub scale: f64,
    /// Data.
    pub weight: Term,
    /// Uniform.
    pub factor: Term,
    /// Either 1, or neither data nor uniform.
    pub atom: Term,
}

/// How far an expansion goes.
#[derive(Clone, Copy)]
pub enum Splitting<'a> {
    /// As far as it can. The caller must see to cancellation.
    Full,
    /// As far as is accurate.
    Accurate,
    /// As far as is accurate and adds no work: into no product of a sum, and no term that has several of these uses.
    Free(&'a FxHashMap<Term, u32>),
}

struct Expansion<'a> {
    splitting: Splitting<'a>,
    fuel: usize,
    addends: Vec<Addend>,
}

impl Terms {
    /// The addends of `term`. None is dropped for its weight, since zero times infinity is NaN.
    pub fn expand(&mut self, term: Term, splitting: Splitting) -> Vec<Addend> {
        let one = self.constant(1.0);
        let mut expansion = Expansion { splitting, fuel: FUEL, addends: Vec::new() };
        self.expand_into(&mut expansion, Addend { scale: 1.0, weight: one, factor: one, atom: term });
        expansion.addends
    }

    fn expand_into(&mut self, expansion: &mut Expansion, addend: Addend) {
        if self.is_data(addend.atom) || self.is_uniform(addend.atom) {
            let atom = self.constant(1.0);
            return expansion.addends.push(Addend { atom, ..self.times(addend, addend.atom) });
        }
        let (is_root, is_bare) = (expansion.fuel == FUEL, [addend.weight, addend.factor] == [self.constant(1.0); 2]);
        let opened = self.as_applied(addend.atom).filter(|_| match expansion.splitting {
            _ if expansion.fuel == 0 => false,
            Splitting::Free(uses) => is_root || uses.get(&addend.atom) == Some(&1),
            _ => true,
        });
        let Some((Form::Op(op), args)) = opened else { return expansion.addends.push(addend) };
        expansion.fuel -= 1;
        let of = |atom| Addend { atom, ..addend };
        let negated = |atom| Addend { atom, scale: -addend.scale, ..addend };
        let is_moderate = |&arg: &Term| self.as_data(arg).is_none_or(|data| data.magnitude() <= LARGE_OFFSET);
        match (op, &args[..]) {
            (Op::Neg, &[a]) => self.expand_into(expansion, negated(a)),
            (Op::Add | Op::Sub, &[a, b])
                if match expansion.splitting {
                    Splitting::Full => true,
                    Splitting::Accurate => args.iter().all(is_moderate),
                    Splitting::Free(_) => is_bare && addend.scale.abs() == 1.0 && args.iter().all(is_moderate),
                } =>
            {
                self.expand_into(expansion, of(a));
                self.expand_into(expansion, if op == Op::Add { of(b) } else { negated(b) });
            }
            (Op::Mul, &[a, b]) if self.is_multiplier(b) => {
                let product = self.times(of(a), b);
                self.expand_into(expansion, product);
            }
            (Op::Div, &[a, b]) if !matches!(expansion.splitting, Splitting::Free(_)) && self.is_multiplier(b) => {
                let reciprocal = self.reciprocal(b);
                match self.is_multiplier(reciprocal) {
                    true => {
                        let product = self.times(of(a), reciprocal);
                        self.expand_into(expansion, product);
                    }
                    false => expansion.addends.push(addend),
                }
            }
            _ => expansion.addends.push(addend),
        }
    }

    /// Whether it can be distributed over a sum.
    fn is_multiplier(&self, term: Term) -> bool {
        self.as_data(term).map_or(self.is_uniform(term), |data| data.magnitude().is_finite())
    }

    pub fn reciprocal(&mut self, term: Term) -> Term {
        let one = self.constant(1.0);
        self.op(Op::Div, &[one, term])
    }

    /// `addend` times data or a uniform term.
    fn times(&mut self, addend: Addend, multiplier: Term) -> Addend {
        match self.as_real(multiplier) {
            Some(constant) => Addend { scale: addend.scale * constant, ..addend },
            None if self.is_data(multiplier) => Addend { weight: self.mul(addend.weight, multiplier), ..addend },
            None => Addend { factor: self.mul(addend.factor, multiplier), ..addend },
        }
    }

    /// All that an addend has of data.
    pub fn coefficient(&mut self, addend: Addend) -> Term {
        let scale = self.constant(addend.scale);
        self.mul(addend.weight, scale)
    }

    /// The term that an addend stands for.
    pub fn product(&mut self, addend: Addend) -> Term {
        let scale = self.constant(addend.scale);
        let uniform = self.mul(addend.factor, scale);
        let varying = self.mul(addend.atom, addend.weight);
        self.mul(varying, uniform)
    }

    /// The sum of two addends with one factor and one atom.
    pub fn combine(&mut self, a: Addend, b: Addend) -> Addend {
        if a.weight == b.weight {
            return Addend { scale: a.scale + b.scale, ..a };
        }
        let coefficients = [self.coefficient(a), self.coefficient(b)];
        Addend { scale: 1.0, weight: self.op(Op::Add, &coefficients), ..a }
    }

    /// Combines the addends that have the same factor and atom.
    pub fn collect(&mut self, addends: Vec<Addend>) -> Vec<Addend> {
        let (mut collected, mut slots) = (Vec::<Addend>::new(), FxHashMap::default());
        for addend in addends {
            let slot = *slots.entry((addend.factor, addend.atom)).or_insert(collected.len());
            match collected.get_mut(slot) {
                Some(earlier) => *earlier = self.combine(*earlier, addend),
                None => collected.push(addend),
            }
        }
        collected
    }
}
