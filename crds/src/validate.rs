//! The checks on a spec that need no I/O.

use std::collections::BTreeSet;

use crate::{
    Benchmark, Budgets, CampaignSpec, EngineKind, FullSampling, GraderKind, Model, Purchase,
    ThinkingStyle, Traces,
};

/// The most that one campaign may hold. They keep its objects inside Kubernetes's size limits.
pub mod limit {
    pub const MODELS: usize = 32;
    pub const BENCHMARKS: usize = 20;
    pub const PROBE_BUDGETS: usize = 12;
    pub const TARGETS: usize = 8;
    pub const DELTAS: usize = 3;
    pub const EXAMPLES: usize = 16;
    /// Of all benchmarks together. A pod's annotations, which hold the spec, may have 256 KiB.
    pub const EXAMPLE_BYTES: usize = 100_000;
    pub const CELLS: usize = 1000;
    /// Pairs times targets times deltas, on a cluster. Most of a large status is their calls.
    pub const CALLS: usize = 1600;
    pub const NAME_CHARS: usize = 63;
    pub const TEXT_CHARS: usize = 4096;
    pub const CLOSE_CHARS: usize = 256;
    pub const TOKENS: u32 = 1 << 20;
    pub const CONTEXT: u32 = 4 * TOKENS;
    pub const SEEDS: u32 = 1024;
    pub const SHARDS: u32 = 64;
    pub const GPUS: u32 = 16;
}

/// Every error of a spec, each with its field and its remedy.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Invalid(pub Vec<String>);

#[derive(Default)]
struct Errors(Vec<String>);

impl Errors {
    fn require(&mut self, holds: bool, field: &str, remedy: impl std::fmt::Display) {
        if !holds {
            self.0.push(format!("spec.{field}: {remedy}"));
        }
    }

    fn count(&mut self, field: &str, count: usize, most: usize) {
        let remedy = format_args!("has {count} entries; give 1 to {most}");
        self.require((1..=most).contains(&count), field, remedy);
    }

    fn within(&mut self, field: &str, value: Option<u32>, least: u32, most: u32) {
        let holds = value.is_none_or(|value| (least..=most).contains(&value));
        self.require(holds, field, format_args!("give a number from {least} to {most}"));
    }

    fn text(&mut self, field: &str, text: Option<&String>) {
        let holds = text.is_none_or(|text| text.chars().count() <= limit::TEXT_CHARS);
        self.require(holds, field, format_args!("shorten it to {} characters", limit::TEXT_CHARS));
    }

    fn names<'a>(&mut self, list: &str, names: impl Iterator<Item = &'a String>) {
        let mut seen = BTreeSet::new();
        for (index, name) in names.enumerate() {
            let field = format!("{list}[{index}].name");
            self.require(
                is_name(name),
                &field,
                format_args!("{name:?} is not a name; {NAME_RULE}"),
            );
            self.require(
                seen.insert(name),
                &field,
                format_args!("{name:?} is used twice; rename one"),
            );
        }
    }

    fn model(&mut self, at: &str, model: &Model) {
        let field = |name| format!("{at}.{name}");
        self.require(!model.source.is_empty(), &field("source"), "give a hub id or a folder");
        let (sampling, thinking) = (model.sampling.or(FullSampling::USUAL), &model.thinking);
        let warm = (0.0..=10.0).contains(&sampling.temperature);
        self.require(warm, &field("sampling.temperature"), "give a number from 0 to 10");
        let nucleus = sampling.top_p > 0.0 && sampling.top_p <= 1.0;
        self.require(nucleus, &field("sampling.topP"), "give a number above 0, up to 1");
        self.within(&field("gpus"), model.gpus, 0, limit::GPUS);
        self.within(&field("contextLength"), model.context_length, 1, limit::CONTEXT);
        self.text(&field("system"), model.system.as_ref());
        self.text(
            &field("templateArgs"),
            serde_json::to_string(&model.template_args).ok().as_ref(),
        );
        let closes = thinking
            .close
            .as_ref()
            .is_none_or(|close| (1..=limit::CLOSE_CHARS).contains(&close.chars().count()));
        let remedy = format_args!("give 1 to {} characters, or remove it", limit::CLOSE_CHARS);
        self.require(closes, &field("thinking.close"), remedy);
        self.text(&field("thinking.open"), thinking.open.as_ref());
        self.text(&field("thinking.forcedClose"), thinking.forced_close.as_ref());
        self.require(
            thinking.style == ThinkingStyle::Native || thinking.close.is_none(),
            &field("thinking.close"),
            "a Prompted model thinks until its turn ends; remove it, or set style: Native",
        );
        if model.engine == EngineKind::Torch {
            let remedy = "the torch engine is no server; set engine to vllm, sglang or llamacpp";
            self.require(model.endpoint.is_none(), &field("endpoint"), remedy);
            let remedy =
                "the torch engine uses one GPU; set engine: vllm, or raise execution.shards";
            self.require(model.gpus.unwrap_or(1) <= 1, &field("gpus"), remedy);
        }
        let gguf_is_read = model.engine == EngineKind::Llamacpp || model.gguf.is_none();
        self.require(gguf_is_read, &field("gguf"), "only llamacpp reads it; remove it");
        model.endpoint.iter().for_each(|endpoint| self.endpoint(&field("endpoint"), endpoint));
    }

    fn endpoint(&mut self, field: &str, endpoint: &str) {
        let http = endpoint.starts_with("http://") || endpoint.starts_with("https://");
        self.require(http, field, "start it with http:// or https://");
        self.require(
            !endpoint.contains('@'),
            field,
            "credentials do not belong in an address; use apiKey",
        );
    }

    fn benchmark(&mut self, at: &str, benchmark: &Benchmark) {
        let field = |name| format!("{at}.{name}");
        let located = benchmark.source.is_some() || benchmark.preset.is_some();
        self.require(located, at, "give a source or a preset");
        self.within(&field("seeds"), benchmark.seeds, 1, limit::SEEDS);
        self.within(&field("limit"), benchmark.limit, 1, u32::MAX);
        self.text(&field("prompt"), benchmark.prompt.as_ref());
        let names_column = |prompt: &String| {
            prompt
                .split('{')
                .skip(1)
                .any(|rest| rest.starts_with(|c: char| c.is_alphabetic() || c == '_'))
        };
        let asks = benchmark.prompt.as_ref().is_none_or(names_column);
        self.require(asks, &field("prompt"), "put {question}, or a column's name in braces, in it");
        self.text(&field("system"), benchmark.system.as_ref());
        let remedy = format_args!("give at most {}", limit::EXAMPLES);
        self.require(benchmark.examples.len() <= limit::EXAMPLES, &field("examples"), remedy);
        for text in
            benchmark.examples.iter().flat_map(|example| [&example.question, &example.answer])
        {
            self.text(&field("examples"), Some(text));
        }
        if let Some(tolerance) = benchmark.tolerance {
            let is_share = (0.0..1.0).contains(&tolerance);
            self.require(
                is_share,
                &field("tolerance"),
                "give a share from 0 to below 1: 0.01 is 1%",
            );
            let is_read = benchmark.grader().is_none_or(GraderKind::takes_tolerance);
            self.require(is_read, &field("tolerance"), "its grader compares no numbers; remove it");
        }
        let is_judged = benchmark.grader() == Some(GraderKind::Judge);
        self.require(is_judged == benchmark.judge.is_some(), &field("judge"), JUDGE_RULE);
        if let Some(judge) = &benchmark.judge {
            self.endpoint(&field("judge.endpoint"), &judge.endpoint);
            self.require(!judge.model.is_empty(), &field("judge.model"), "give the model's name");
        }
    }

    fn approved(&mut self, spec: &CampaignSpec) {
        let remedy = format_args!("give at most {} entries", limit::CELLS);
        self.require(spec.approved.len() <= limit::CELLS, "approved", remedy);
        let models = spec.models.iter().map(|model| model.name.clone()).collect();
        let benchmarks = spec.benchmarks.iter().map(|benchmark| benchmark.name.clone()).collect();
        let targets = spec.budgets.targets.iter().map(u32::to_string).collect();
        let choices: [(_, Vec<String>); 3] =
            [("model", models), ("benchmark", benchmarks), ("budget", targets)];
        for (index, cell) in spec.approved.iter().enumerate() {
            let given = [&cell.model, &cell.benchmark, &cell.budget.to_string()];
            for ((field, known), given) in choices.iter().zip(given) {
                let remedy =
                    format_args!("no target has {given:?}; choose from {}", known.join(", "));
                self.require(known.contains(given), &format!("approved[{index}].{field}"), remedy);
            }
        }
    }

    fn budgets(&mut self, budgets: &Budgets) {
        self.count("budgets.probe", budgets.probe.len(), limit::PROBE_BUDGETS);
        self.count("budgets.targets", budgets.targets.len(), limit::TARGETS);
        self.require(
            budgets.probe.iter().filter(|&&budget| budget > 0).count() >= 2,
            "budgets.probe",
            "a curve needs at least two budgets above 0; four are usual",
        );
        self.require(
            budgets.all().is_sorted_by(|a, b| a < b),
            "budgets",
            "list each budget once, in rising order, with every target above the probe top",
        );
        self.within("budgets", budgets.all().max(), 0, limit::TOKENS);
        self.within("budgets.answerTokens", Some(budgets.answer_tokens), 1, limit::TOKENS);
    }
}

pub(crate) const JUDGE_RULE: &str = "grader: judge needs a judge, and no other grader takes one";
pub(crate) const NAME_RULE: &str =
    "use up to 63 letters, digits, '.', '_' and '-', starting and ending with a letter or digit";

/// Whether the text can stand as a label value and as a file name.
pub fn is_name(text: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    text.len() <= limit::NAME_CHARS
        && text.starts_with(plain)
        && text.ends_with(plain)
        && text.chars().all(|c| plain(c) || "._-".contains(c))
}

impl CampaignSpec {
    /// Pairs times budgets.
    pub fn cell_count(&self) -> usize {
        self.models.len() * self.benchmarks.len() * self.budgets.all().count()
    }

    /// Finds every error that can be seen without reading a model or a benchmark.
    pub fn validate(&self) -> Result<(), Invalid> {
        let mut errors = Errors::default();
        errors.count("models", self.models.len(), limit::MODELS);
        errors.count("benchmarks", self.benchmarks.len(), limit::BENCHMARKS);
        errors.names("models", self.models.iter().map(|model| &model.name));
        errors.names("benchmarks", self.benchmarks.iter().map(|benchmark| &benchmark.name));
        for (index, model) in self.models.iter().enumerate() {
            errors.model(&format!("models[{index}]"), model);
        }
        for (index, benchmark) in self.benchmarks.iter().enumerate() {
            errors.benchmark(&format!("benchmarks[{index}]"), benchmark);
        }
        let examples = self.benchmarks.iter().flat_map(|benchmark| &benchmark.examples);
        let bytes: usize =
            examples.map(|example| example.question.len() + example.answer.len()).sum();
        let remedy =
            format_args!("shorten their examples to {} bytes in all", limit::EXAMPLE_BYTES);
        errors.require(bytes <= limit::EXAMPLE_BYTES, "benchmarks", remedy);
        errors.budgets(&self.budgets);
        let (cells, most) = (self.cell_count(), limit::CELLS);
        let remedy = format_args!("{cells} cells are more than {most}; split the campaign");
        errors.require(cells <= most, "models", remedy);

        let (rule, execution) = (&self.rule, &self.execution);
        let fraction = |value: &f64| *value > 0.0 && *value <= 1.0;
        errors.count("rule.deltas", rule.deltas.len(), limit::DELTAS);
        let remedy = "give fractions above 0 and up to 1: 0.02 is two points";
        errors.require(rule.deltas.iter().all(fraction), "rule.deltas", remedy);
        let repeats = (1..rule.deltas.len()).any(|i| rule.deltas[..i].contains(&rule.deltas[i]));
        errors.require(!repeats, "rule.deltas", "list each delta once");
        let remedy = "give a fraction above 0 and up to 1, such as 0.9";
        errors.require(fraction(&rule.saturation), "rule.saturation", remedy);
        errors.require(
            !matches!(self.purchase, Purchase::Scout | Purchase::Estimate)
                || self.traces == Traces::Shared,
            "purchase",
            format_args!(
                "{:?} continues the probe's traces, so it needs traces: Shared",
                self.purchase
            ),
        );
        let remedy = "give a fraction above 0 and up to 1: 0.03 is three points either way";
        errors.require(rule.precision.as_ref().is_none_or(fraction), "rule.precision", remedy);
        errors.approved(self);
        if let Some(store) = &self.store {
            let one = store.claim_name.is_some() != store.url.is_some();
            errors.require(one, "store", "give either claimName or url");
        }
        errors.within("execution.shards", Some(execution.shards), 1, limit::SHARDS);
        errors.within("execution.parallelism", Some(execution.parallelism), 1, limit::CELLS as u32);
        let bounded = execution.max_gpu_hours.is_none_or(|hours| hours >= 0.0);
        errors.require(bounded, "execution.maxGpuHours", "give 0 or more");
        let priced = execution.gpu_hour_price.is_none_or(|price| price.is_finite() && price >= 0.0);
        errors.require(priced, "execution.gpuHourPrice", "give 0 or more");
        if errors.0.is_empty() { Ok(()) } else { Err(Invalid(errors.0)) }
    }
}
