//! Column names, as Stan CSV spells them and as a Stan program does.

/// Where a name's parts meet: a dot before an index or a complex part, and a colon before a tuple's slot.
const SEPARATORS: [char; 2] = ['.', ':'];

/// Spells a CSV column as a program would: `theta.1.2` is `theta[1,2]`, and `pairs.3:1` is `pairs[3].1`.
pub fn display_name(column: &str) -> String {
    let mut name = variable(column).to_owned();
    let mut in_brackets = false;
    for (separator, part) in column.matches(SEPARATORS).zip(column.split(SEPARATORS).skip(1)) {
        let is_index = separator == "." && part.starts_with(|c: char| c.is_ascii_digit());
        name += match (in_brackets, is_index) {
            (false, true) => "[",
            (true, true) => ",",
            (true, false) => "].",
            (false, false) => ".",
        };
        name += part;
        in_brackets = is_index;
    }
    if in_brackets {
        name.push(']');
    }
    name
}

/// The variable that a column, in either spelling, belongs to.
pub fn variable(column: &str) -> &str {
    column.split(['.', ':', '[']).next().unwrap_or(column)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_spelled_as_in_a_program() {
        let names = ["mu", "theta.1.12", "z.real", "z.2.imag", "t:1", "t.3:2.1.4"].map(display_name);
        assert_eq!(names, ["mu", "theta[1,12]", "z.real", "z[2].imag", "t.1", "t[3].2[1,4]"]);
    }
}
