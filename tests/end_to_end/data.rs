//! Data as people save them, and transformed data.

use expect_test::expect;
use stanlift::{Backend, Data, Datum, Error, Model, Options};

use crate::support::{assert_says, model, ok, recording};

/// What the variable `x`, declared like this, prints as; or the first line of the refusal, and any advice.
fn read(declaration: &str, data: Result<Data, Error>) -> String {
    let (options, lines) = recording(Backend::Interp);
    let source = format!("data {{ {declaration} x; }} transformed data {{ print(x); }}");
    match data.and_then(|data| Model::new(&source, &data, options)) {
        Ok(_) => lines.lock().unwrap().concat(),
        Err(error) => {
            let text = error.to_string();
            text.lines()
                .take(1)
                .chain(text.lines().filter_map(|line| line.split_once(" =")).map(|help| help.1))
                .collect()
        }
    }
}

fn read_json(declaration: &str, text: &str) -> String {
    read(declaration, Data::from_json(text).map_err(Error::from))
}

fn read_value(declaration: &str, value: &str) -> String {
    read_json(declaration, &format!(r#"{{"x": {value}}}"#))
}

#[test]
fn what_is_unambiguous_is_accepted() {
    let cases = [
        ("array[5] int", "[3.0, 1e5, -0, true, false]", "[3,100000,0,1,0]"),
        ("vector[6]", r#"[NaN, "nan", Infinity, "+inf", -Inf, "-Infinity"]"#, "[NaN,NaN,inf,inf,-inf,-inf]"),
        ("real", "[2.5]", "2.5"),
        ("vector[3]", "[1, -0, 3000000000]", "[1,-0,3000000000]"),
        ("matrix[1, 1]", "2.5", "[[2.5]]"),
        ("array[2] matrix[2, 2]", "[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]", "[[[1,2],[3,4]],[[5,6],[7,8]]]"),
        ("complex_matrix[2, 2]", "[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]", "[[(1,2),(3,4)],[(5,6),(7,8)]]"),
        ("matrix[2, 0]", "[]", "[[],[]]"),
        ("array[2, 0, 3] int", "[[], []]", "[[],[]]"),
        ("array[0] tuple(int, real)", "[]", "[]"),
        ("array[2] tuple(int, vector[1])", r#"[{"2": [0.5], "1": 3}, {"1": 4, "2": [6]}]"#, "[(3,[0.5]),(4,[6])]"),
    ];
    for (declaration, value, expected) in cases {
        assert_eq!(read_value(declaration, value), expected);
    }
    assert_eq!(read_json("vector[0]", "{}"), "[]");
    let cluttered = "\u{feff}{\"by\": \"Gr\\u00f6\\\"e\",\r\n\t\"a.b\": [[1], null, {}], \"a.b\": 0, \"\\u0078\": 1}\n";
    assert_eq!(read_json("int", cluttered), "1");
}

#[test]
fn what_is_wrong_is_refused_by_name() {
    let refusals = [
        read_json("int", r#"{"X": 1}"#),
        read_json("int", r#"{"x": 1, "x": 2}"#),
        read_value("vector[3]", "[1, 2]"),
        read_value("vector[3]", "[]"),
        read_value("matrix[3, 2]", "[[1, 2, 3], [4, 5, 6]]"),
        read_value("matrix[2, 2]", "[1, 2, 3, 4]"),
        read_value("matrix[3, 2]", "[[1, 2], [3], [4, 5, 6]]"),
        read_value("matrix[2, 1]", "[[1], 2]"),
        read_value("matrix[2, 2]", "[[1, 2], [null, 4]]"),
        read_value("array[2] int", r#"[1, "NA"]"#),
        read_value("real", r#""2.5""#),
        read_value("array[2, 2] int", "[[1, 2], [2.5, 4]]"),
        read_value("int", "4294967301"),
        read_value("vector[2]", r#"{"0": 1, "1": 2}"#),
        read_value("tuple(int, real)", r#"{"1": 1}"#),
        read_value("array[2] tuple(int, real)", r#"[{"1": 1, "2": 2}, {"1": 1, "2": null}]"#),
        read_value("array[2] int<upper=12>", "[1, 47]"),
        read_value("vector<lower=[0, 0, 0]'>[2]", "[1, 2]"),
        read_value("vector[-1]", "[]"),
        read("vector[3]", Ok(Data::new().with("x", Datum::array(&[3], [1, 2])))),
    ];
    expect![[r#"
        `x` is missing from the data help: the data have `X`; is it misspelt?
        `x` is given more than once in the data
        `x` is an array of size 2 in the data, but must be an array of size 3
        `x` is an array of size 0 in the data, but must be an array of size 3
        `x` is an array of size 2 x 3 in the data, but must be an array of size 3 x 2 help: it looks transposed: the outer array is the first index, so a matrix is a list of rows
        `x` is an array of size 4 in the data, but must be an array of size 2 x 2 help: it looks flattened: nest one array for each size, so that a matrix is a list of rows
        `x[2]` is an array of size 1 in the data, but an element before it is an array of size 2; an array cannot be ragged
        `x[2]` is a single number in the data, but an element before it is an array of size 1; an array cannot be ragged
        `x[2, 1]` is null in the data, but must be a number help: Stan has no missing values or labels: drop them, or code them as numbers
        `x[2]` is "NA" in the data, but must be a number help: Stan has no missing values or labels: drop them, or code them as numbers
        `x` is "2.5" in the data, but must be a number help: write the number without quotes
        `x[2, 1]` is 2.5 in the data, but must be a whole number
        `x` is 4294967301 in the data, but an int must be between -2147483648 and 2147483647
        `x` is an object in the data, but only a tuple can be one, and its keys must be "1", "2" and so on
        `x` is a tuple of 1 field in the data, but is declared as a tuple of 2 fields
        `x[2].2` is null in the data, but must be a number help: Stan has no missing values or labels: drop them, or code them as numbers
        x[2] is 47, but must be at most 12
        x: the declaration has size 2, but its lower bound has size 3
        x: a declared size is -1, but a size cannot be negative
        `x` is said to be an array of size 3, but holds 2 numbers"#]].assert_eq(&refusals.join("\n"));
}

#[test]
fn malformed_json_is_refused_with_its_place() {
    let deep = format!(r#"{{"x": {}"#, "[".repeat(100_000));
    let texts =
        ["", "x <- 3", "{\"x\": [1,\n 2 3]}", r#"{"x": [1,]}"#, "{x: 1}", r#"{"x": "a"#, r#"{"x": NA}"#, "{} é", &deep];
    let refusals = texts.map(|text| Data::from_json(text).unwrap_err().to_string());
    expect![[r#"
        the data are not valid JSON: at line 1, column 1, expected an object, such as `{"N": 3}`, but found the end of the text
        the data are not valid JSON: at line 1, column 1, expected an object, such as `{"N": 3}`, but found `x`
        the data are not valid JSON: at line 2, column 4, expected `,` or `]` but found `3`
        the data are not valid JSON: at line 1, column 10, expected a value but found `]`
        the data are not valid JSON: at line 1, column 2, expected a name in double quotes but found `x`
        the data are not valid JSON: at line 1, column 7, expected a well-formed string but found `"`
        the data are not valid JSON: at line 1, column 7, expected a value but found `NA`
        the data are not valid JSON: at line 1, column 4, expected the end of the text but found `é`
        the data are not valid JSON: at line 1, column 134, expected at most 128 arrays and objects within one another but found `[`"#]].assert_eq(&refusals.join("\n"));
}

#[test]
fn data_can_be_built_without_json() {
    let fields = [Datum::from([1, 2]), Datum::array(&[2, 2], [0.5, 1.5, 2.5, 3.5])];
    let data = Data::new().with("x", Datum::tuple(fields));
    assert_eq!(read("array[2] tuple(int, vector[2])", Ok(data)), "[(1,[0.5,1.5]),(2,[2.5,3.5])]");
}

#[test]
fn a_tall_matrix_keeps_its_order_whether_or_not_its_numbers_are_whole() {
    for step in [1.0, 0.5] {
        let rows: Vec<_> = (0..70).map(|row| [0, 1, 2].map(|col| step * f64::from(3 * row + col))).collect();
        let text = format!("{rows:?}");
        assert_eq!(read_value("matrix[70, 3]", &text), text.replace(' ', "").replace(".0", ""));
    }
}

#[test]
fn too_many_names_are_refused() {
    let text = format!(r#"{{{} "x": 1}}"#, r#""a": {"1": 0, "2": 0, "3": 0},"#.repeat(250_000));
    assert_says(Data::from_json(&text).unwrap_err(), "expected at most 1000000 variables and fields of tuples");
}

#[test]
fn sizes_can_come_from_transformed_data_that_has_to_run() {
    let source = "
        functions { int count(array[] int a) { int n = 0; for (e in a) n += e > 0; return n; } }
        data { array[4] int signs; vector[count(signs)] y; }
        transformed data { array[count(signs)] tuple(int, complex) t; for (i in 1:size(y)) t[i] = (i, y[i] + 1i); }
        parameters { vector[size(y) + t[2].1] x; }
        generated quantities { complex last = t[size(y)].2; }";
    let data = Data::new().with("signs", [1, -1, 1, 1]).with("y", [0.5, 1.5, 2.5]);
    for &backend in Backend::ALL {
        let model = ok(Model::new(source, &data, backend));
        assert_eq!(ok(model.constrain(&[0.0; 5], 0)).values[5..], [2.5, 1.0]);
    }
}

#[test]
fn transformed_data_prints_and_draws_once_on_any_backend() {
    let source = r#"
        transformed data { real x = 0; print("start"); while (x < 20) x += uniform_rng(0, 1); }
        generated quantities { real y = x; }"#;
    let value = |backend, seed| {
        let (options, lines) = recording(backend);
        let values = ok(model(source, Options { seed, ..options }).constrain(&[], 0)).values;
        assert_eq!(*lines.lock().unwrap(), ["start"]);
        values[0]
    };
    assert_ne!(value(Backend::Interp, 1), value(Backend::Interp, 2));
    for &backend in Backend::ALL {
        approx::assert_relative_eq!(value(backend, 1), value(Backend::Interp, 1), max_relative = 1e-12);
    }
}

#[test]
fn a_draw_too_large_to_hold_is_refused() {
    let error =
        Model::new("parameters { array[2000000000] matrix[2000000000, 2000000000] x; }", &Data::new(), Backend::Interp);
    assert!(error.unwrap_err().to_string().starts_with("`x` is too large"));
}
