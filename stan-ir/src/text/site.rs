//! The text of a site, up to its regions.

use std::fmt::{self, Display, Formatter};

use super::atoms::{is_name_character, literal};
use super::cursor::{Cursor, Parsed};
use crate::site::{Form, Observation, Role, Site, Support, Variable};
use crate::{Scalar, Value, Values};

/// Prints the role, form and name of a site, and what its form holds.
pub(super) fn print<L: Display>(site: &Site, list: impl Fn(&[Value]) -> L, f: &mut Formatter) -> fmt::Result {
    let (role, name) = (site.role.name(), &site.name);
    match &site.form {
        Form::Variable(Variable { values, points, coordinates, support }) => {
            write!(f, "site {role} variable {name}({})", list(values))?;
            if !points.is_empty() {
                write!(f, " at({})[{}, {}]", list(points), coordinates.start, coordinates.end)?;
            }
            match *support {
                Support::ANY => Ok(()),
                Support::Within(low, high) => write!(f, " within({}, {})", Scalar::Real(low), Scalar::Real(high)),
                Support::Compact => f.write_str(" compact"),
            }
        }
        Form::Statement => write!(f, "site {role} statement {name}"),
        &Form::Observation(Observation { counts, drawn, positions, is_bounded, is_thin }) => {
            write!(f, "site {role} observation {name}({}) if {}", list(&[drawn]), list(&[counts]))?;
            positions.iter().try_for_each(|&positions| write!(f, " at({})", list(&[positions])))?;
            write!(f, "{}{}", if is_bounded { " bounded" } else { "" }, if is_thin { " thin" } else { "" })
        }
    }
}

/// Reads what [`print`] writes after `site`.
pub(super) fn parse<'t>(
    cursor: &mut Cursor<'t>,
    mut operand: impl FnMut(&mut Cursor<'t>) -> Parsed<Value>,
) -> Parsed<(Role, String, Form)> {
    let role = cursor.take("a role", |word| Role::ALL.iter().copied().find(|role| role.name() == word))?;
    let forms = ["variable", "statement", "observation"];
    let form = cursor.take("`variable`, `statement` or `observation`", |word| forms.contains(&word).then_some(word))?;
    let name = cursor.take("a name", |word| word.starts_with(is_name_character).then(|| word.to_owned()))?;
    let form = match form {
        "variable" => {
            let values = cursor.list("()", &mut operand)?.into();
            let (mut points, mut coordinates, mut support) = (Values::new(), [0, 0], Support::ANY);
            if cursor.eat("at") {
                points = cursor.list("()", &mut operand)?.into();
                coordinates = exactly(cursor, "[]", |cursor| cursor.take("a coordinate", |word| word.parse().ok()))?;
            }
            if cursor.eat("within") {
                let real = |word| if let Scalar::Real(x) = literal(word)? { Some(x) } else { None };
                let [low, high] = exactly(cursor, "()", |cursor| cursor.take("a real", real))?;
                support = Support::Within(low, high);
            } else if cursor.eat("compact") {
                support = Support::Compact;
            }
            Form::Variable(Variable { values, points, coordinates: coordinates[0]..coordinates[1], support })
        }
        "statement" => Form::Statement,
        _ => {
            let [drawn] = exactly(cursor, "()", &mut operand)?;
            cursor.expect("if")?;
            let counts = operand(cursor)?;
            let positions = cursor.eat("at").then(|| exactly(cursor, "()", &mut operand)).transpose()?.map(|[it]| it);
            let (is_bounded, is_thin) = (cursor.eat("bounded"), cursor.eat("thin"));
            Form::Observation(Observation { counts, drawn, positions, is_bounded, is_thin })
        }
    };
    Ok((role, name, form))
}

fn exactly<'t, T, const N: usize>(
    cursor: &mut Cursor<'t>,
    brackets: &str,
    item: impl FnMut(&mut Cursor<'t>) -> Parsed<T>,
) -> Parsed<[T; N]> {
    let start = *cursor;
    cursor.list(brackets, item)?.try_into().map_err(|_| start.error(format!("a list of {N}")))
}
