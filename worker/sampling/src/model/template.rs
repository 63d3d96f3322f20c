//! Renders a model's chat template as `transformers` does.

use anyhow::Context;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Map, Value, json};

use super::files::Settings;

const NAME: &str = "chat template";
/// A prompt that held today's date would give each day traces of its own.
const DATE: jiff::civil::DateTime = jiff::civil::datetime(2024, 7, 26, 0, 0, 0, 0);

pub struct Template {
    environment: Environment<'static>,
    variables: Map<String, Value>,
}

impl Template {
    pub fn new(settings: Settings, thinks: bool) -> anyhow::Result<Self> {
        let fail = |message: String| Error::new(ErrorKind::InvalidOperation, message);
        let mut environment = Environment::new();
        environment
            .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment
            .add_function("raise_exception", move |message: String| Err::<(), _>(fail(message)));
        environment.add_function("strftime_now", move |format: String| {
            jiff::fmt::strtime::format(format, DATE).map_err(|error| fail(error.to_string()))
        });
        // These tags only mark text for training.
        let source = (settings.template.replace("endgeneration %}", "endif %}"))
            .replace("endgeneration -%}", "endif -%}")
            .replace("{% generation ", "{% if true ")
            .replace("{%- generation ", "{%- if true ");
        environment.add_template_owned(NAME, source).context("its chat template cannot be read")?;
        let mut variables: Map<_, _> =
            settings.special_tokens.into_iter().map(|(name, text)| (name, text.into())).collect();
        variables.insert("add_generation_prompt".into(), true.into());
        variables.insert("enable_thinking".into(), thinks.into());
        variables.insert("tools".into(), Value::Null);
        Ok(Self { environment, variables })
    }

    /// A user's turn, and the start of the assistant's.
    pub fn prompt(&self, question: &str) -> anyhow::Result<String> {
        self.render(&[("user", question)])
    }

    /// What follows an assistant's reply when the user asks again.
    pub fn after_reply(&self, follow_up: &str) -> anyhow::Result<String> {
        const REPLY: &str = "thinkcap-reply";
        let text = self.render(&[("user", "?"), ("assistant", REPLY), ("user", follow_up)])?;
        let (_, after) =
            text.split_once(REPLY).context("its chat template drops earlier replies")?;
        Ok(after.to_owned())
    }

    fn render(&self, turns: &[(&str, &str)]) -> anyhow::Result<String> {
        let messages =
            turns.iter().map(|(role, content)| json!({"role": role, "content": content}));
        let mut variables = self.variables.clone();
        variables.insert("messages".into(), messages.collect());
        let rendered = self.environment.get_template(NAME)?.render(Serde(&variables));
        rendered.context("its chat template fails")
    }
}
