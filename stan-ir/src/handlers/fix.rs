//! The handlers that give a variable its value: `condition`, `substitute`, `replay` and `do`.
//!
//! The value becomes a table, the variable's coordinates leave the point, and its body only checks the value.

use std::cell::Cell;

use super::editor::{Editor, VERBATIM, edit, with_entry};
use super::graph::Graph;
use super::hide;
use crate::passes::Rewriter;
use crate::site::{Form, Role, Site, Variable};
use crate::{Builder, Inst, Int, Length, Module, Severity, Staged, Table, Type, Value};

/// Makes the variable `name` an observation. `value` has a table for each of its buffers, of that buffer's type.
pub fn condition(module: Module, name: &str, value: &[Table]) -> Module {
    fix(module, name, value, Role::Conditioned)
}

/// Gives the variable `name` a value, as [`condition`] does, without making it an observation.
pub fn substitute(module: Module, name: &str, value: &[Table]) -> Module {
    fix(module, name, value, Role::Substituted)
}

/// Like [`substitute`], but leaves an observed variable as it is.
pub fn replay(module: Module, name: &str, value: &[Table]) -> Module {
    match variable(&module, name).is_some_and(|(site, _)| site.role.is_observed()) {
        true => module,
        false => substitute(module, name, value),
    }
}

/// `do`: gives the variable `name` a value, cuts it off from its causes, and hides it from later handlers.
pub fn intervene(module: Module, name: &str, value: &[Table]) -> Module {
    let module = substitute(module, name, value);
    // A bound that depends on a latent variable would still hold that one back.
    let caused = Graph::new(module.entry()).effects_of_latents();
    let is_inside = Cell::new(false);
    let module = edit(module, &|e, inst| match inst {
        Inst::Site(site) if site.name == name && site.variable().is_some() => {
            is_inside.set(true);
            e.copy(inst);
            is_inside.set(false);
        }
        Inst::Check { condition, severity: Severity::Reject, .. } if is_inside.get() && caused.contains(*condition) => {
        }
        _ => e.copy(inst),
    });
    hide(module, |site| site.name == name)
}

fn variable<'m>(module: &'m Module, name: &str) -> Option<(&'m Site, &'m Variable)> {
    module.sites().into_iter().filter(|site| site.name == name).find_map(|site| Some((site, site.variable()?)))
}

fn fix(module: Module, name: &str, value: &[Table], role: Role) -> Module {
    let Some((old, fixed)) = variable(&module, name) else { return module };
    let role = if old.role.is_observed() { old.role } else { role };
    let (source, freed) = (module.entry(), fixed.coordinates.len() as u32);
    with_entry(&module, |builder| {
        let r = Rewriter::without_parameters(Builder::new(builder, &source.name, VERBATIM), source);
        let shortened = |buffer: Value| match source.types[buffer] {
            Type::Buffer(element, Length::Fixed(len)) if fixed.points.contains(&buffer) => {
                Type::Buffer(element, Length::Fixed(len - freed))
            }
            ty => ty,
        };
        source.params.iter().for_each(|&param| r.set(param, r.b.param(shortened(param))));
        source.outputs.iter().for_each(|&output| r.set(output, r.b.output(shortened(output))));
        let tables = fixed.values.iter().zip(value);
        tables.for_each(|(&buffer, table)| r.set(buffer, r.b.table(builder.add_table(table.clone()))));

        // How far the coordinates of the variable that is being copied have moved.
        let shift = Cell::new(0);
        let moved = |index| (Int::wrap(&r.b, r.get(index)) - i64::from(shift.get())).value();
        let is_moved = |buffer: &Value| shift.get() > 0 && fixed.points.contains(buffer);
        Editor::run(&r, &source.body, &|e, inst| match inst {
            _ if inst.results().iter().any(|result| fixed.values.contains(result)) => {}
            Inst::Site(site) => {
                let mut head = e.head(site);
                if let Form::Variable(Variable { coordinates, .. }) = &mut head.form {
                    shift.set(if coordinates.start >= fixed.coordinates.end { freed } else { 0 });
                    let end = coordinates.end - if site.name == name { freed } else { shift.get() };
                    *coordinates = coordinates.start - shift.get()..end;
                }
                if site.name != name {
                    return e.keep(site, head);
                }
                let body = if site.variable().is_some() { &site.otherwise } else { &site.body };
                let role = if site.role == Role::Unknown { site.role } else { role };
                e.replace(site, Site { role, ..head }, || e.inline(body), || e.inline(&site.otherwise));
            }
            Inst::Load { result, buffer, index } if is_moved(buffer) => {
                e.set(*result, e.b.load(e.get(*buffer), moved(*index)));
            }
            Inst::Store { buffer, index, value } if is_moved(buffer) => {
                e.b.store(e.get(*buffer), moved(*index), e.get(*value));
            }
            _ => e.copy(inst),
        });
        r.finish()
    })
}
