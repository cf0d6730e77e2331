//! Plain loops over short vectors.

/// `y += scale · x`.
#[inline(always)]
pub(crate) fn add_scaled(y: &mut [f64], scale: f64, x: &[f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += scale * x;
    }
}

/// `x *= factor`.
#[inline(always)]
pub(crate) fn scale(x: &mut [f64], factor: f64) {
    for x in x {
        *x *= factor;
    }
}

#[inline(always)]
pub(crate) fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).fold(0.0, |sum, (x, y)| sum + x * y)
}

/// The largest magnitude, or NaN if there is one.
#[inline]
pub(crate) fn max_abs(values: impl IntoIterator<Item = f64>) -> f64 {
    // Magnitudes are ordered as their bits are, with NaN above infinity.
    f64::from_bits(values.into_iter().map(|value| value.abs().to_bits()).max().unwrap_or(0))
}

/// Column `j` of a matrix with so many `rows`.
#[inline(always)]
pub(crate) fn column(matrix: &[f64], rows: usize, j: usize) -> &[f64] {
    &matrix[j * rows..][..rows]
}

/// Column `j` of a matrix with so many `rows`.
#[inline(always)]
pub(crate) fn column_mut(matrix: &mut [f64], rows: usize, j: usize) -> &mut [f64] {
    &mut matrix[j * rows..][..rows]
}

/// Columns `left < right` of a matrix with so many `rows`.
#[inline(always)]
pub(crate) fn two_columns<T>(matrix: &mut [T], rows: usize, left: usize, right: usize) -> (&mut [T], &mut [T]) {
    let (before, after) = matrix.split_at_mut(right * rows);
    (&mut before[left * rows..][..rows], &mut after[..rows])
}

/// Runs `work` on `n`, in a copy of its own for each small `n`, where constant lengths unroll the loops.
#[inline(always)]
pub(crate) fn unrolled<T>(n: usize, mut work: impl FnMut(usize) -> T) -> T {
    match n {
        1 => work(1),
        2 => work(2),
        3 => work(3),
        4 => work(4),
        n => work(n),
    }
}
