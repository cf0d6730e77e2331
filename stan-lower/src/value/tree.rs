//! Nested tuples.

/// A `T`, or a tuple of trees.
#[derive(Clone, Debug, PartialEq)]
pub enum Tree<T> {
    Leaf(T),
    Tuple(Vec<Tree<T>>),
}

impl<T> Tree<T> {
    /// The content of a tree that the type checker knows to be no tuple.
    pub fn leaf(&self) -> &T {
        match self {
            Self::Leaf(leaf) => leaf,
            Self::Tuple(_) => unreachable!("the type checker allows no tuple here"),
        }
    }

    /// The fields of a tree that the type checker knows to be a tuple.
    pub fn fields(&self) -> &[Self] {
        match self {
            Self::Tuple(fields) => fields,
            Self::Leaf(_) => unreachable!("the type checker allows only a tuple here"),
        }
    }

    /// The leaves, from left to right.
    pub fn leaves(&self) -> Vec<&T> {
        match self {
            Self::Leaf(leaf) => vec![leaf],
            Self::Tuple(fields) => fields.iter().flat_map(Self::leaves).collect(),
        }
    }

    /// The same tree with `f` applied to each leaf, from left to right.
    pub fn map<U>(&self, mut f: impl FnMut(&T) -> U) -> Tree<U> {
        self.zip(self, |leaf, _| f(leaf))
    }

    /// Combines the leaves of two trees of one structure, from left to right.
    pub fn zip<U, V>(&self, other: &Tree<U>, mut f: impl FnMut(&T, &U) -> V) -> Tree<V> {
        self.zip_with(other, &mut f)
    }

    fn zip_with<U, V>(&self, other: &Tree<U>, f: &mut dyn FnMut(&T, &U) -> V) -> Tree<V> {
        match self {
            Self::Leaf(leaf) => Tree::Leaf(f(leaf, other.leaf())),
            Self::Tuple(fields) => {
                Tree::Tuple(fields.iter().zip(other.fields()).map(|(a, b)| a.zip_with(b, f)).collect())
            }
        }
    }
}
