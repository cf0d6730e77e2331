//! A small matrix, laid out for multiplying vectors.

/// The rows in a panel: enough independent sums to keep vector units busy.
const HEIGHT: usize = 16;

/// A matrix cut into panels of rows, each stored column by column and padded with zeros.
pub(super) struct Panels(Vec<[f64; HEIGHT]>);

impl Panels {
    pub(super) fn new(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let places = (0..rows).step_by(HEIGHT).flat_map(|top| (0..columns).map(move |column| (top, column)));
        let strip = |(top, column)| std::array::from_fn(|i| if top + i < rows { entry(top + i, column) } else { 0.0 });
        Self(places.map(strip).collect())
    }

    /// Multiplies `x`, which is not empty, and has `merge` put each entry of the product into `out`.
    #[inline(always)]
    pub(super) fn multiply(&self, x: &[f64], out: &mut [f64], merge: impl Fn(&mut f64, f64)) {
        for (panel, out) in self.0.chunks_exact(x.len()).zip(out.chunks_mut(HEIGHT)) {
            let mut sums = [0.0; HEIGHT];
            for (strip, x) in panel.iter().zip(x) {
                for row in 0..HEIGHT {
                    sums[row] += strip[row] * x;
                }
            }
            out.iter_mut().zip(sums).for_each(|(out, sum)| merge(out, sum));
        }
    }
}
