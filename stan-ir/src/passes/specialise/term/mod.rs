//! Terms: what a value is in every row at once, as an expression over columns of data.
//!
//! Terms are hash-consed, and columns are compared by their contents, so equal work has one name however the program
//! came to it. Whatever depends on data alone is evaluated as it is built.

mod column;
mod copies;
mod key;
mod linear;
mod rows;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use column::{Column, Data, Total};
pub use key::Key;
pub use linear::{Addend, Splitting};
pub use rows::{Mosaic, Part, Rows};

use crate::{Math, Op, Scalar, ScalarType, Signature, Table, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);
entity_impl!(Term, "term");

pub type Args = SmallVec<[Term; 3]>;

/// How a term is made of others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    Op(Op),
    /// The elements of a buffer that will never change again, at indices that are data.
    Gather(Value),
    /// A `select` on parameters that computes only the side that it takes.
    Branch,
    /// A term of a different shape for each [`Part`] of the rows. Its arguments alternate between rows and terms.
    Case,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    Data(Data),
    /// A scalar of the new function.
    Outer(Value),
    Apply(Form, Args),
}

/// A term with holes for its data. Terms of one shape can be rows of one loop.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Shape {
    Hole(ScalarType),
    Outer(Value),
    Apply(Form, SmallVec<[usize; 3]>),
}

struct Facts {
    node: Node,
    element: ScalarType,
    rows: Option<usize>,
    shape: usize,
    height: usize,
    is_cheap: bool,
}

#[derive(Default)]
pub struct Terms {
    facts: PrimaryMap<Term, Facts>,
    /// Each node that has been asked for, and what it folded to.
    known: FxHashMap<Node, Term>,
    shapes: FxHashMap<Shape, usize>,
    selections: FxHashMap<(Term, Rows), Term>,
    keys: FxHashMap<Term, Key>,
    joins: FxHashMap<(Term, Term), Key>,
    /// How many words of columns have been computed.
    pub words_made: usize,
    /// How many distinct cases have been made.
    pub cases_made: usize,
}

impl Terms {
    pub fn node(&self, term: Term) -> &Node {
        &self.facts[term].node
    }

    pub fn element(&self, term: Term) -> ScalarType {
        self.facts[term].element
    }

    /// How many rows a term has, unless it is uniform.
    pub fn rows(&self, term: Term) -> Option<usize> {
        self.facts[term].rows
    }

    /// Whether it is the same in every row.
    pub fn is_uniform(&self, term: Term) -> bool {
        self.rows(term).is_none()
    }

    pub fn shape(&self, term: Term) -> usize {
        self.facts[term].shape
    }

    pub fn height(&self, term: Term) -> usize {
        self.facts[term].height
    }

    /// Whether a row does no more than gather, add and multiply.
    pub fn is_cheap(&self, term: Term) -> bool {
        self.facts[term].is_cheap
    }

    pub fn is_data(&self, term: Term) -> bool {
        matches!(self.node(term), Node::Data(_))
    }

    pub fn as_data(&self, term: Term) -> Option<Data> {
        if let Node::Data(data) = self.node(term) { Some(data.clone()) } else { None }
    }

    /// The numbers of a term that is known to be data.
    pub fn numbers(&self, term: Term) -> Data {
        self.as_data(term).expect("the term is data")
    }

    pub fn as_constant(&self, term: Term) -> Option<Scalar> {
        if let Node::Data(Data::Const(value)) = self.node(term) { Some(*value) } else { None }
    }

    pub fn as_real(&self, term: Term) -> Option<f64> {
        if let Scalar::Real(x) = self.as_constant(term)? { Some(x) } else { None }
    }

    pub fn as_applied(&self, term: Term) -> Option<(Form, Args)> {
        if let Node::Apply(form, args) = self.node(term) { Some((*form, args.clone())) } else { None }
    }

    /// The arguments of `term`, if `op` made it.
    pub fn operands_of<const N: usize>(&self, op: Op, term: Term) -> Option<[Term; N]> {
        match self.node(term) {
            Node::Apply(form, args) if *form == Form::Op(op) => args.as_slice().try_into().ok(),
            _ => None,
        }
    }

    pub fn data(&mut self, data: Data) -> Term {
        self.intern(data.element(), Node::Data(data))
    }

    pub fn constant(&mut self, value: impl Into<Scalar>) -> Term {
        self.data(Data::Const(value.into()))
    }

    /// A column of at least one word.
    pub fn column(&mut self, element: ScalarType, words: impl IntoIterator<Item = u64>) -> Term {
        let table = Table::new(element, words.into_iter().collect());
        self.words_made += table.words().len();
        self.data(Data::column(Column::whole(table)))
    }

    pub fn reals(&mut self, values: impl IntoIterator<Item = f64>) -> Term {
        self.column(ScalarType::Real, values.into_iter().map(f64::to_bits))
    }

    pub fn outer(&mut self, element: ScalarType, value: Value) -> Term {
        self.intern(element, Node::Outer(value))
    }

    pub fn gather(&mut self, element: ScalarType, buffer: Value, index: Term) -> Term {
        self.intern(element, Node::Apply(Form::Gather(buffer), [index][..].into()))
    }

    pub fn op(&mut self, op: Op, args: &[Term]) -> Term {
        let mut args = Args::from_slice(args);
        if op.is_commutative() {
            args.sort_by_key(|&arg| (self.is_data(arg), self.is_uniform(arg), arg));
        }
        let node = Node::Apply(Form::Op(op), args.clone());
        if let Some(&known) = self.known.get(&node) {
            return known;
        }
        let element = match op.signature() {
            Signature::Lanewise(_, result) | Signature::Scalar(_, result) => result,
            _ => self.element(args[1]),
        };
        let term = self.fold(op, element, &args).unwrap_or_else(|| self.intern(element, node.clone()));
        self.known.insert(node, term);
        term
    }

    pub fn mul(&mut self, a: Term, b: Term) -> Term {
        self.op(Op::Mul, &[a, b])
    }

    pub fn sum(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        let zero = self.constant(0.0);
        terms.into_iter().fold(zero, |sum, term| self.op(Op::Add, &[sum, term]))
    }

    pub fn branch(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        let node = Node::Apply(Form::Branch, [condition, then, otherwise].into());
        self.choose(condition, then, otherwise).unwrap_or_else(|| self.intern(self.element(then), node))
    }

    /// A term of the form of `like`, which is no case, with other arguments.
    pub fn rebuild(&mut self, like: Term, args: &[Term]) -> Term {
        match *self.node(like) {
            Node::Apply(Form::Op(op), _) => self.op(op, args),
            Node::Apply(Form::Gather(buffer), _) => self.gather(self.element(like), buffer, args[0]),
            Node::Apply(Form::Branch, _) => self.branch(args[0], args[1], args[2]),
            _ => unreachable!("leaves have no arguments, and those of a case have rows of their own"),
        }
    }

    /// The distinct terms in `roots` that vary between the roots' rows, each before its arguments. Those inside a case
    /// have other rows, and are left out.
    pub fn varying(&self, roots: &[Term]) -> Vec<Term> {
        let (mut found, mut seen, mut waiting) = (Vec::new(), FxHashSet::default(), roots.to_vec());
        while let Some(term) = waiting.pop() {
            if !self.is_uniform(term) && seen.insert(term) {
                found.push(term);
                if let Node::Apply(Form::Op(_) | Form::Branch, args) = self.node(term) {
                    waiting.extend(args);
                }
            }
        }
        found
    }

    /// Those of the [`varying`](Self::varying) terms that call a mathematical function.
    pub fn calls(&self, roots: &[Term]) -> Vec<Term> {
        let is_call = |term: &Term| matches!(self.node(*term), Node::Apply(Form::Op(Op::Math(_)), _));
        self.varying(roots).into_iter().filter(is_call).collect()
    }

    fn fold(&mut self, op: Op, element: ScalarType, args: &[Term]) -> Option<Term> {
        if args.iter().all(|&arg| self.is_data(arg)) {
            return Some(self.evaluate(op, element, args));
        }
        match (op, args) {
            (Op::Add | Op::Sub, &[a, b]) if self.as_real(b) == Some(0.0) => Some(a),
            (Op::Mul | Op::Div, &[a, b]) if self.as_real(b) == Some(1.0) => Some(a),
            // Zero times a parameter is zero or NaN, and finite data leave it so.
            (Op::Mul, &[a, b]) if self.is_zeroed(a) => self.as_data(b)?.magnitude().is_finite().then_some(a),
            (Op::Math(Math::Log), &[a]) => self.fold_log(a),
            (Op::Select, &[condition, a, b]) => self.choose(condition, a, b),
            (Op::And | Op::Or, &[a, b]) => {
                let settled = self.constant(op == Op::Or);
                if op == Op::And { self.choose(b, a, settled) } else { self.choose(b, settled, a) }
            }
            _ => None,
        }
    }

    fn is_zeroed(&self, term: Term) -> bool {
        self.operands_of(Op::Mul, term).is_some_and(|[_, factor]| self.as_real(factor) == Some(0.0))
    }

    /// The logarithm of an exponential, or of something else times or over one.
    fn fold_log(&mut self, term: Term) -> Option<Term> {
        let exponent = |term| self.operands_of(Op::Math(Math::Exp), term).map(|[exponent]| exponent);
        let (op, other, exponent) = match self.as_applied(term)? {
            (Form::Op(Op::Div), args) => (Op::Sub, args[0], exponent(args[1])?),
            (Form::Op(Op::Mul), args) => (0..2).find_map(|k| Some((Op::Add, args[k], exponent(args[1 - k])?)))?,
            _ => return exponent(term),
        };
        let log = self.op(Op::Math(Math::Log), &[other]);
        Some(self.op(op, &[log, exponent]))
    }

    fn evaluate(&mut self, op: Op, element: ScalarType, args: &[Term]) -> Term {
        let args: SmallVec<[Data; 3]> = args.iter().map(|&arg| self.numbers(arg)).collect();
        let at = |row| {
            let mut words = [0; 3];
            words.iter_mut().zip(&args).for_each(|(word, arg)| *word = arg.word(row));
            op.evaluate_bits(&words)
        };
        let Some(rows) = args.iter().find_map(Data::rows) else {
            return self.constant(Scalar::from_bits(element, at(0)));
        };
        let is_linear = matches!(op, Op::IAdd | Op::ISub) || (op == Op::IMul && args[1].rows().is_none());
        if is_linear && args.iter().all(|arg| arg.progression().is_some()) {
            return self.data(Data::steps(at(0) as i64, at(1).wrapping_sub(at(0)) as i64, rows));
        }
        self.column(element, (0..rows).map(at))
    }

    /// One of two terms in each row, if the data settle which.
    fn choose(&mut self, condition: Term, then: Term, otherwise: Term) -> Option<Term> {
        match self.as_data(condition) {
            _ if then == otherwise => Some(then),
            Some(Data::Const(truth)) => Some(if truth == Scalar::Bool(true) { then } else { otherwise }),
            Some(truths) => {
                let sides = [(then, true), (otherwise, false)].map(|(side, taken)| {
                    let rows = self.rows_where(truths.rows()?, |row| (truths.word(row) != 0) == taken)?;
                    Some(Part { rows, term: self.select(side, rows) })
                });
                Some(self.case(sides.into_iter().flatten().collect()))
            }
            None => None,
        }
    }

    fn intern(&mut self, element: ScalarType, node: Node) -> Term {
        if let Some(&known) = self.known.get(&node) {
            return known;
        }
        let args = if let Node::Apply(_, args) = &node { &args[..] } else { &[] };
        let facts = || args.iter().map(|&arg| &self.facts[arg]);
        let (rows, shape) = match node {
            Node::Data(ref data) => (data.rows(), Shape::Hole(element)),
            Node::Outer(value) => (None, Shape::Outer(value)),
            Node::Apply(Form::Case, _) => {
                self.cases_made += 1;
                let rows = facts().step_by(2).map(|positions| positions.rows.unwrap_or(1)).sum();
                (Some(rows), Shape::Apply(Form::Case, [element as usize][..].into()))
            }
            Node::Apply(form, _) => {
                (facts().find_map(|arg| arg.rows), Shape::Apply(form, facts().map(|arg| arg.shape).collect()))
            }
        };
        let is_dear = matches!(node, Node::Apply(Form::Op(Op::Math(_) | Op::Div | Op::Sqrt) | Form::Branch, _));
        let is_cheap = rows.is_none() || (!is_dear && facts().all(|arg| arg.is_cheap));
        let height = facts().map(|arg| arg.height + 1).max().unwrap_or(0);
        let next_shape = self.shapes.len();
        let shape = *self.shapes.entry(shape).or_insert(next_shape);
        let term = self.facts.push(Facts { node: node.clone(), element, rows, shape, height, is_cheap });
        self.known.insert(node, term);
        term
    }
}
