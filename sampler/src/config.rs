//! The configuration of a run as CmdStan records it: in the comments that open a CSV file, and again as JSON.

/// The release of Stan whose language and file formats are followed.
const STAN_VERSION: [(&str, u32); 3] = [("major", 2), ("minor", 39), ("patch", 0)];

/// Named arguments, nested as on CmdStan's command line.
///
/// ```
/// use stanlift_sampler::Config;
///
/// let method = Config::new().choice("method", "optimize", Config::new().with("jacobian", false));
/// assert_eq!(method.comments(), "# method = optimize\n#   optimize\n#     jacobian = false\n");
/// assert_eq!(method.json(), r#"{"method": {"value": "optimize", "optimize": {"jacobian": false}}}"#);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config(Vec<(String, Entry)>);

#[derive(Clone, Debug, PartialEq)]
enum Entry {
    Literal(String),
    Text(String),
    Group(Config),
    /// One of several options, and its own arguments.
    Choice(String, Config),
}

impl Config {
    /// No arguments.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a boolean or a finite number.
    #[must_use]
    pub fn with(self, name: &str, value: impl ToString) -> Self {
        self.add(name, Entry::Literal(value.to_string()))
    }

    /// Adds text.
    #[must_use]
    pub fn text(self, name: &str, text: &str) -> Self {
        self.add(name, Entry::Text(text.to_owned()))
    }

    /// Adds a group of arguments.
    #[must_use]
    pub fn group(self, name: &str, arguments: Self) -> Self {
        self.add(name, Entry::Group(arguments))
    }

    /// Adds the `option` that was chosen for `name`, with its arguments.
    #[must_use]
    pub fn choice(self, name: &str, option: &str, arguments: Self) -> Self {
        self.add(name, Entry::Choice(option.to_owned(), arguments))
    }

    fn add(mut self, name: &str, entry: Entry) -> Self {
        self.0.push((name.to_owned(), entry));
        self
    }

    /// As lines of comment.
    pub fn comments(&self) -> String {
        self.comments_after("# ")
    }

    fn comments_after(&self, margin: &str) -> String {
        let lines = |(name, entry): &(String, Entry)| match entry {
            Entry::Literal(value) | Entry::Text(value) => format!("{margin}{name} = {}\n", on_one_line(value)),
            Entry::Group(inner) => format!("{margin}{name}\n{}", inner.comments_after(&format!("{margin}  "))),
            Entry::Choice(option, inner) => {
                let inner = inner.comments_after(&format!("{margin}    "));
                format!("{margin}{name} = {option}\n{margin}  {option}\n{inner}")
            }
        };
        self.0.iter().map(lines).collect()
    }

    /// As a JSON object.
    pub fn json(&self) -> String {
        let member = |(name, entry): &(String, Entry)| {
            let value = match entry {
                Entry::Literal(value) => value.clone(),
                Entry::Text(text) => quoted(text),
                Entry::Group(inner) => inner.json(),
                Entry::Choice(option, inner) => Self::new().text("value", option).group(option, inner.clone()).json(),
            };
            format!("{}: {value}", quoted(name))
        };
        format!("{{{}}}", self.0.iter().map(member).collect::<Vec<_>>().join(", "))
    }
}

/// What a CSV file says about the run behind it.
#[derive(Clone, Debug, Default)]
pub struct CsvHeader {
    /// The model's name.
    pub model_name: String,
    /// The algorithm, by CmdStan's name for it, such as `sample` or `generate_quantities`.
    pub method: &'static str,
    /// The algorithm's arguments, by CmdStan's names.
    pub arguments: Config,
    /// Where the data came from; empty if there are none.
    pub data_file: String,
    /// The name of the CSV file itself.
    pub output_file: String,
    /// The seed of the run.
    pub seed: u64,
    /// The chain, counted from zero.
    pub chain: usize,
}

impl CsvHeader {
    /// The text of `<stem>_config.json`, which CmdStanPy wants beside `<stem>.csv`.
    pub fn json(&self) -> String {
        let add = |config: Config, (part, number): (&str, u32)| {
            config.text(&format!("stan_{part}_version"), &number.to_string())
        };
        let opening = STAN_VERSION.into_iter().fold(Config::new(), add).text("model_name", &self.model_name);
        self.complete(opening).json() + "\n"
    }

    /// The lines of comment that open the file.
    pub fn comments(&self) -> String {
        let add = |config: Config, (part, number)| config.with(&format!("stan_version_{part}"), number);
        self.complete(STAN_VERSION.into_iter().fold(Config::new(), add).text("model", &self.model_name)).comments()
    }

    /// Adds the part that both forms spell alike.
    fn complete(&self, opening: Config) -> Config {
        opening
            .choice("method", self.method, self.arguments.clone())
            .with("id", self.chain + 1)
            .group("data", Config::new().text("file", &self.data_file))
            .group("random", Config::new().with("seed", self.seed))
            .group("output", Config::new().text("file", &self.output_file))
            .text("stanlift_version", env!("CARGO_PKG_VERSION"))
    }
}

/// Replaces whatever a reader might take for the end of a line.
pub(crate) fn on_one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
