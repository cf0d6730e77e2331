//! Effect handlers: passes that change what the [sites](crate::site) of a model mean.
//!
//! Each maps a well-formed module to a well-formed module, so they compose, innermost first. [`expand`] comes last, and
//! leaves no site for the other passes.
//!
//! ```
//! use stanlift_ir::Module;
//! use stanlift_ir::handlers::{self, Weights};
//!
//! let model: Module = "fn f(q: real[1]) mut(target: real[1]) {
//!     score = site observed statement y { x = load q[0]; yield x } else { yield 0.0 }
//!     add_to target[0], score
//! }".parse()?;
//! let halved = handlers::expand(handlers::scale(model, "y", &Weights::All(0.5))?);
//! assert!(halved.to_string().contains("mul v2, 0.5"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod editor;
mod fix;
mod graph;
mod order;
mod redraw;
mod seed;
mod sweep;
mod trace;
mod weigh;

pub use fix::{condition, intervene, replay, substitute};
pub use redraw::redraw;
pub use seed::{audit, seed};
pub use sweep::without_latents;
pub use trace::trace;
pub use weigh::{Weights, mask, scale};

use self::editor::{Editor, edit};
use crate::passes::{Rewriter, rewrite_functions};
use crate::site::{Form, Role, Site};
use crate::{Inst, Module, Optimise, Origin};

/// Why a handler cannot act on a site.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    /// The cause, which names the site.
    pub reason: String,
    /// The site's place.
    pub origin: Origin,
}

impl Refusal {
    fn new(module: &Module, site: &Site, reason: String) -> Self {
        Self { reason, origin: module.messages[site.note].origin }
    }

    /// The refusal to draw an observation, if its note gives a reason.
    fn to_draw(module: &Module, site: &Site) -> Option<Self> {
        let reason = module.messages[site.note].pieces.concat();
        (!reason.is_empty()).then(|| Self::new(module, site, format!("`{}` cannot be drawn: {reason}", site.name)))
    }
}

/// Replaces each site with what it means.
pub fn expand(module: Module) -> Module {
    rewrite_functions(module, |module, source| {
        let r = Rewriter::new(module, source, Optimise::KeepDerivatives);
        Editor::run(&r, &source.body, &expanding);
        r.finish()
    })
}

fn expanding(e: &Editor<'_>, inst: &Inst) {
    if let Inst::Site(site) = inst { e.expand(site) } else { e.copy(inst) }
}

/// Hides the sites called `name` from inference and from later handlers, so that they score nothing.
pub fn block(module: Module, name: &str) -> Result<Module, Refusal> {
    let is_free = |site: &&Site| site.name == name && site.role == Role::Latent && site.variable().is_some();
    if let Some(site) = module.sites().into_iter().find(is_free) {
        let reason = format!("`{name}` would have no value if it were blocked; give it one with an earlier handler");
        return Err(Refusal::new(&module, site, reason));
    }
    Ok(hide(module, |site| site.name == name))
}

/// Blocks every statement but those about latent sites, which leaves the prior.
pub fn prior(module: Module) -> Module {
    hide(module, |site| site.form == Form::Statement && site.role != Role::Latent)
}

fn hide(module: Module, is_hidden: impl Fn(&Site) -> bool) -> Module {
    edit(module, &|e, inst| match inst {
        Inst::Site(site) if is_hidden(site) && site.variable().is_some() => e.expand(site),
        Inst::Site(site) if is_hidden(site) => e.skip(site),
        _ => e.copy(inst),
    })
}
