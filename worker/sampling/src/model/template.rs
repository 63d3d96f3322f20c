//! Renders a model's chat template as `transformers` does.

use anyhow::{Context, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde, ValueKind};
use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Map, Value, json};
use thinkcap_crds::{Model, ThinkingStyle};

use super::Settings;

const NAME: &str = "chat template";
/// A prompt that held today's date would give each day traces of its own.
const DATE: jiff::civil::DateTime = jiff::civil::datetime(2024, 7, 26, 0, 0, 0, 0);
/// The names under which templates switch thinking on and off.
const SWITCHES: [&str; 2] = ["enable_thinking", "thinking"];
/// Texts that no template has, which show where a message ends up.
const QUESTION: &str = "thinkcap-question";
const REPLY: &str = "thinkcap-reply";
const SYSTEM: &str = "thinkcap-system";

/// A role and what it says.
pub(crate) type Message<'a> = (&'a str, &'a str);

pub(crate) struct Template {
    environment: Environment<'static>,
    source: String,
    /// The special tokens, and then the manifest's `templateArgs`.
    variables: Map<String, Value>,
    pub system: Option<String>,
    /// Whether prompts have thinking switched on.
    thinks: bool,
}

impl Template {
    pub(super) fn new(settings: &Settings, model: &Model) -> anyhow::Result<Self> {
        // These tags only mark text for training.
        let marks = regex::Regex::new(r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})")?;
        let source = marks.replace_all(&settings.template, |tag: &regex::Captures| {
            format!("{}{}{}", &tag[1], tag.get(2).map_or("if true", |_| "endif"), &tag[3])
        });
        let mut environment = environment()?;
        environment
            .add_template_owned(NAME, source.to_string())
            .context("its chat template cannot be read")?;
        let mut variables: Map<_, _> =
            ["tools", "documents"].map(|name| (name.to_owned(), Value::Null)).into_iter().collect();
        variables
            .extend(settings.special_tokens.iter().map(|(name, text)| (name.clone(), json!(text))));
        variables.extend(model.template_args.clone());
        let (system, thinks) =
            (model.system.clone(), model.thinking.style == ThinkingStyle::Native);
        let template = Self { environment, source: source.into_owned(), variables, system, thinks };

        for name in model.template_args.keys() {
            ensure!(
                template.mentions(name)
                    && !["messages", "add_generation_prompt"].contains(&&**name),
                "templateArgs.{name} is no variable of its chat template that can be set; check its spelling"
            );
        }
        if template.system.is_some() {
            template.check_system()?;
        }
        Ok(template)
    }

    /// Some templates drop a system message in silence.
    pub fn check_system(&self) -> anyhow::Result<()> {
        let rendered = self.prompt(&[("system", SYSTEM), ("user", QUESTION)]);
        ensure!(
            rendered.is_ok_and(|text| text.contains(SYSTEM)),
            "its chat template takes no system message; move `system` into the benchmark's prompt"
        );
        Ok(())
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.source.contains(text)
    }

    /// The messages, and the start of the assistant's reply.
    pub fn prompt(&self, messages: &[Message]) -> anyhow::Result<String> {
        self.render(messages.iter().map(message).collect(), true, &Self::switches(self.thinks))
    }

    /// What follows the question in a prompt, with thinking switched on or off.
    pub fn reply_start(&self, thinks: bool) -> anyhow::Result<String> {
        self.after_question(Vec::new(), true, &Self::switches(thinks))
    }

    /// Whether it has to be told `thinking`, where most templates read `enable_thinking`.
    pub fn needs_second_switch(&self) -> bool {
        let first_only = self.after_question(Vec::new(), true, &Self::switches(self.thinks)[..1]);
        first_only.ok() != self.reply_start(self.thinks).ok()
    }

    /// What follows the question when this reply ends the chat, if the template takes its form.
    pub fn finished_turn(&self, reply: Value) -> Option<String> {
        self.after_question(vec![reply], false, &Self::switches(true)).ok()
    }

    /// What follows the text of a reply that ends the chat.
    pub(super) fn turn_end(&self) -> Option<String> {
        Some(self.finished_turn(message(&("assistant", REPLY)))?.split_once(REPLY)?.1.to_owned())
    }

    /// What follows an assistant's reply when the user asks again.
    pub fn after_reply(&self, follow_up: &str) -> anyhow::Result<String> {
        let turns = [("assistant", REPLY), ("user", follow_up)].iter().map(message).collect();
        let text = self.after_question(turns, true, &Self::switches(self.thinks))?;
        Ok(text.split_once(REPLY).context("its chat template drops earlier replies")?.1.to_owned())
    }

    fn switches(on: bool) -> [(&'static str, bool); 2] {
        SWITCHES.map(|name| (name, on))
    }

    fn after_question(
        &self,
        later: Vec<Value>,
        starts_reply: bool,
        switches: &[(&str, bool)],
    ) -> anyhow::Result<String> {
        let first =
            self.system.iter().map(|system| ("system", &**system)).chain([("user", QUESTION)]);
        let text = self.render(
            first.map(|turn| message(&turn)).chain(later).collect(),
            starts_reply,
            switches,
        )?;
        Ok(text.rsplit_once(QUESTION).map_or(&*text, |(_, after)| after).to_owned())
    }

    fn render(
        &self,
        messages: Value,
        starts_reply: bool,
        switches: &[(&str, bool)],
    ) -> anyhow::Result<String> {
        let mut variables: Map<_, _> =
            switches.iter().map(|&(name, on)| (name.to_owned(), on.into())).collect();
        variables.extend(self.variables.clone());
        variables.insert("add_generation_prompt".into(), starts_reply.into());
        variables.insert("messages".into(), messages);
        let rendered = self.environment.get_template(NAME)?.render(Serde(&variables));
        rendered.context("its chat template fails")
    }
}

fn message((role, content): &Message) -> Value {
    json!({"role": role, "content": content})
}

/// Jinja as Python has it, with what `transformers` adds.
fn environment() -> anyhow::Result<Environment<'static>> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |message: String| Err::<(), _>(failure(message)));
    environment.add_function("strftime_now", |format: String| {
        jiff::fmt::strtime::format(format, DATE).map_err(failure)
    });
    environment.add_test("iterable", |value: &minijinja::Value| {
        !value.is_none() && value.try_iter().is_ok()
    });
    environment.add_test("sequence", |value: &minijinja::Value| {
        matches!(
            value.kind(),
            ValueKind::Seq | ValueKind::String | ValueKind::Map | ValueKind::Undefined
        )
    });
    environment.add_filter("tojson", to_json);
    Ok(environment)
}

fn failure(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.to_string())
}

/// As Python's `json.dumps`: a space after each separator, and nothing escaped for HTML.
fn to_json(value: &minijinja::Value, options: Kwargs) -> Result<String, Error> {
    let indent: Option<usize> = options.get("indent")?;
    let _: (Option<bool>, Option<bool>) = (options.get("ensure_ascii")?, options.get("sort_keys")?);
    let (mut text, spaces) = (Vec::new(), " ".repeat(indent.unwrap_or(0)));
    let formatter = serde_json::ser::PrettyFormatter::with_indent(spaces.as_bytes());
    serde::Serialize::serialize(
        value,
        &mut serde_json::Serializer::with_formatter(&mut text, formatter),
    )
    .map_err(failure)?;
    let text = String::from_utf8_lossy(&text);
    // A new line inside a string is escaped, so these are all between values.
    Ok(if indent.is_some() {
        text.into_owned()
    } else {
        text.replace(",\n", ", ").replace('\n', "")
    })
}
