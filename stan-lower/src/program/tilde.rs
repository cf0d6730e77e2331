//! Distribution statements, and their truncation.

use stanlift_front::source::Span;
use stanlift_front::typed::Tilde;
use stanlift_front::types::Type;

use super::Frame;

impl<'a> Frame<'a> {
    pub(super) fn tilde(&self, tilde: &'a Tilde, span: Span) {
        self.cx.target.add(self.call(&tilde.density, &Type::Real, span).leaf().number().real());
    }
}
