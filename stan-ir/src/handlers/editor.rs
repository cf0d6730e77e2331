//! Copies a function that has sites, and lets a handler step in at each instruction.

use std::ops::Deref;

use crate::passes::Rewriter;
use crate::site::Site;
use crate::{Bool, Function, Inst, Module, ModuleBuilder, Optimise, Region, Report, Staged, Values};

/// Rebuilds an instruction, or else has the editor [`copy`](Editor::copy) it.
pub type Hook<'h> = dyn Fn(&Editor<'_>, &Inst) + 'h;

/// Nothing is folded, since a later handler may give a site another value.
pub const VERBATIM: Optimise = Optimise::Nothing;

/// Rebuilds every function through `hook`.
pub fn edit(mut module: Module, hook: &Hook) -> Module {
    let sources = std::mem::take(&mut module.functions);
    let builder = ModuleBuilder::new(module);
    for source in sources.values() {
        let r = Rewriter::new(&builder, source, VERBATIM);
        Editor::run(&r, &source.body, hook);
        builder.define_function(builder.declare_function(), r.finish());
    }
    builder.finish()
}

/// The module with the entry point that `build` makes.
pub fn with_entry(module: &Module, build: impl FnOnce(&ModuleBuilder) -> Function) -> Module {
    let builder = ModuleBuilder::new(module.clone());
    builder.define_function(Module::ENTRY, build(&builder));
    builder.finish()
}

/// A [`Rewriter`] that knows sites, and keeps the messages of checks.
pub struct Editor<'e> {
    rewriter: &'e Rewriter<'e>,
    hook: &'e Hook<'e>,
}

impl<'e> Deref for Editor<'e> {
    type Target = Rewriter<'e>;

    fn deref(&self) -> &Rewriter<'e> {
        self.rewriter
    }
}

impl<'e> Editor<'e> {
    /// Rebuilds a region in place through `hook`, and gives what it yields.
    pub fn run(rewriter: &'e Rewriter<'e>, region: &Region, hook: &'e Hook<'e>) -> Values {
        Self { rewriter, hook }.inline(region)
    }

    /// Rebuilds a region in place, and gives what it yields.
    pub fn inline(&self, region: &Region) -> Values {
        self.insts(region);
        self.all(&region.yields)
    }

    pub fn insts(&self, region: &Region) {
        region.insts.iter().for_each(|inst| (self.hook)(self, inst));
    }

    /// Rebuilds an instruction as it is, and its regions through the hook.
    pub fn copy(&self, inst: &Inst) {
        match inst {
            Inst::Site(site) => self.keep(site, self.head(site)),
            Inst::Check { condition, severity, report } => self.b.check(self.get(*condition), *severity, || {
                report.as_ref().map(|report| Report { message: report.message, args: self.all(&report.args) })
            }),
            _ => self.copy_with(inst, |region| self.insts(region)),
        }
    }

    /// A site with its operands renamed, and with no regions or results.
    pub fn head(&self, site: &Site) -> Site {
        let (name, form, body, otherwise) =
            (site.name.clone(), site.form.clone(), Region::default(), Region::default());
        let mut head = Inst::Site(Box::new(Site { name, form, body, otherwise, results: Values::new(), ..*site }));
        head.operands_mut(|operand| *operand = self.get(*operand));
        let Inst::Site(head) = head else { unreachable!("it was made a site") };
        *head
    }

    /// Rebuilds a site with another head.
    pub fn keep(&self, site: &Site, head: Site) {
        self.replace(site, head, || self.inline(&site.body), || self.inline(&site.otherwise));
    }

    /// Rebuilds a site with another head and other regions.
    pub fn replace(&self, site: &Site, head: Site, body: impl FnOnce() -> Values, otherwise: impl FnOnce() -> Values) {
        self.set_all(&site.results, &self.b.site(head, body, otherwise));
    }

    /// Replaces a site with what it means.
    pub fn expand(&self, site: &Site) {
        let results = match site.observation() {
            Some(observation) => Bool::wrap(&self.b, self.get(observation.counts))
                .either(|| self.inline(&site.body), || self.zeros(site)),
            None => self.inline(&site.body),
        };
        self.set_all(&site.results, &results);
    }

    /// Leaves a site out, so that it scores nothing.
    pub fn skip(&self, site: &Site) {
        self.set_all(&site.results, &self.zeros(site));
    }

    fn zeros(&self, site: &Site) -> Values {
        site.results.iter().map(|_| self.b.constant(0.0)).collect()
    }
}
