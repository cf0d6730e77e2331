//! The triangular factor of a tall matrix whose rows come in groups, by Householder reflections.
//!
//! The first columns are *local*: each group has unknowns of its own for them. The last column has no unknown.

use std::ops::Range;

use stanlift_kernels::vector::dot;

/// The rows that are reflected together. They stay in the first-level cache.
const BLOCK: usize = 128;

pub(super) struct Triangle {
    pub width: usize,
    pub locals: usize,
    /// For each group, a row for each local column; then a row for each other column.
    entries: Vec<f64>,
}

impl Triangle {
    /// `fill` writes a column's entries in some of the rows that `groups` list.
    pub fn new(width: usize, locals: usize, groups: &[Vec<usize>], fill: impl Fn(usize, &[usize], &mut [f64])) -> Self {
        let mut entries = vec![0.0; (groups.len() * locals + width - locals) * width];
        let (local, shared) = entries.split_at_mut(groups.len() * locals * width);
        let mut block = vec![0.0; BLOCK * width];
        for (group, members) in groups.iter().enumerate() {
            for rows in members.chunks(BLOCK) {
                let block = &mut block[..rows.len() * width];
                block.chunks_mut(rows.len()).enumerate().for_each(|(column, entries)| fill(column, rows, entries));
                absorb(&mut local[group * locals * width..], 0..locals, block, rows.len());
                absorb(shared, locals..width, block, rows.len());
            }
        }
        Self { width, locals, entries }
    }

    fn groups(&self) -> usize {
        (self.entries.len() / self.width - (self.width - self.locals)).checked_div(self.locals).unwrap_or(1)
    }

    /// The row whose diagonal entry is in this column. The group matters only if the column is local.
    pub fn row(&self, group: usize, column: usize) -> &[f64] {
        let position = match column.checked_sub(self.locals) {
            None => group * self.locals + column,
            Some(shared) => self.entries.len() / self.width - (self.width - self.locals) + shared,
        };
        &self.entries[position * self.width..][..self.width]
    }

    /// The least sum of squares that any unknowns give.
    pub fn least_squares(&self) -> f64 {
        let (last, groups) = (self.width - 1, if self.locals == self.width { self.groups() } else { 1 });
        (0..groups).map(|group| self.row(group, last)[last].powi(2)).sum()
    }

    /// For each group, the unknowns that give that sum, followed by 1. An unknown is left at 0 where it would be
    /// past its limit, as it is when its column is nearly a combination of others.
    pub fn solve(&self, limits: &[f64]) -> Vec<Vec<f64>> {
        let substitute = |unknowns: &mut [f64], group, columns: Range<usize>| {
            for column in columns.rev() {
                let row = self.row(group, column);
                let unknown = -dot(&row[column + 1..], &unknowns[column + 1..]) / row[column];
                unknowns[column] = if unknown.abs() < limits[column] { unknown } else { 0.0 };
            }
        };
        let (last, mut shared) = (self.width - 1, vec![1.0; self.width]);
        substitute(&mut shared, 0, self.locals.min(last)..last);
        let of_group = |group| {
            let mut unknowns = shared.clone();
            substitute(&mut unknowns, group, 0..self.locals.min(last));
            unknowns
        };
        (0..self.groups()).map(of_group).collect()
    }
}

/// Clears `columns` of a block of `height` rows, by reflecting each into its own row of `triangle`.
fn absorb(triangle: &mut [f64], columns: Range<usize>, block: &mut [f64], height: usize) {
    let width = block.len() / height;
    for (row, column) in triangle.chunks_mut(width).zip(columns) {
        let (below, later) = block[column * height..].split_at_mut(height);
        let (diagonal, squares) = (row[column], dot(below, below));
        if squares == 0.0 {
            continue;
        }
        let norm = (diagonal * diagonal + squares).sqrt().copysign(diagonal);
        let head = diagonal + norm;
        row[column] = -norm;
        for (top, other) in row[column + 1..].iter_mut().zip(later.chunks_mut(height)) {
            let share = (head * *top + dot(below, other)) / (norm * head);
            *top -= share * head;
            other.iter_mut().zip(&*below).for_each(|(entry, reflected)| *entry -= share * reflected);
        }
    }
}
