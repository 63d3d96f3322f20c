//! The CustomResourceDefinition: the schema of the types, with the bounds and rules that let the
//! API server refuse what [`CampaignSpec::validate`](crate::CampaignSpec::validate) refuses, and
//! any edit to the experiment.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::BudgetCampaign;
use crate::validate::{JUDGE_RULE, limit};

const NAME: &str = "^[A-Za-z0-9]([-A-Za-z0-9._]*[A-Za-z0-9])?$";
const OBJECT_NAME: &str = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";
const OBJECT_NAME_CHARS: usize = 253;
const FIXED: &str =
    "defines the experiment and cannot change; apply a new campaign, which reuses the records";

/// The CustomResourceDefinition of BudgetCampaign.
pub fn definition() -> Value {
    let mut crd = json!(BudgetCampaign::crd());
    let version = &mut crd["spec"]["versions"][0];
    version["additionalPrinterColumns"] = columns();
    let mut root = Schema(&mut version["schema"]["openAPIV3Schema"]);
    root.set("description", root.0["properties"]["spec"]["description"].clone());
    root.rule(
        &format!("self.metadata.name.size() <= {}", limit::NAME_CHARS),
        &format!("shorten the name to {} characters", limit::NAME_CHARS),
    );
    // A rule on a field is skipped when the field goes, so its presence is held from the root.
    let once = "status.freeze is written once, and cannot be changed or removed";
    root.rule(
        "!has(oldSelf.status) || !has(oldSelf.status.freeze) || \
         (has(self.status) && has(self.status.freeze))",
        once,
    );
    root.at("status.freeze").rule("self == oldSelf", once);
    spec(root.at("spec"));
    crd
}

fn columns() -> Value {
    let column = |name: &str, type_: &str, path: &str, priority: u8| json!({"name": name, "type": type_, "jsonPath": path, "priority": priority});
    json!([
        column("Phase", "string", ".status.phase", 0),
        column("Cells", "string", ".status.progress", 0),
        column("Advice", "string", ".status.verdict", 0),
        column("Purchase", "string", ".spec.purchase", 0),
        column("GPU-hours", "number", ".status.usage.gpuHours", 0),
        column("Cost", "number", ".status.usage.cost", 0),
        column("Reason", "string", ".status.conditions[?(@.type==\"Ready\")].reason", 0),
        column("Age", "date", ".metadata.creationTimestamp", 0),
        column("Limit", "number", ".spec.execution.maxGpuHours", 1),
        column("Freeze", "string", ".status.freeze.sha256", 1),
    ])
}

fn spec(mut spec: Schema) {
    spec.push("required", "store");
    spec.rule(
        &format!(
            "self.models.size() * self.benchmarks.size() * \
             (self.budgets.probe.size() + self.budgets.targets.size()) <= {}",
            limit::CELLS
        ),
        &format!("a campaign holds at most {} cells; split it", limit::CELLS),
    );
    spec.rule(
        &format!(
            "self.models.size() * self.benchmarks.size() * self.budgets.targets.size() * \
             self.rule.deltas.size() <= {}",
            limit::CALLS
        ),
        "the calls on so many targets would not fit the status; give fewer deltas, or split it",
    );
    spec.rule(
        "!(self.purchase in ['Scout', 'Estimate']) || self.traces == 'Shared'",
        "purchase: Scout and Estimate continue the probe's traces, so each needs traces: Shared",
    );
    approved(&mut spec);
    spec.fixed(&["budgets", "seed", "traces", "rule"]);
    spec.at("seed").range(0, u32::MAX);
    model(spec.named_list("models", limit::MODELS));
    benchmark(spec.named_list("benchmarks", limit::BENCHMARKS));
    budgets(spec.at("budgets"));
    spec.at("rule.saturation").fraction();
    spec.at("rule.precision").fraction();
    let mut deltas = spec.at("rule.deltas");
    deltas.rule("self.all(a, self.exists_one(b, a == b))", "list each delta once");
    deltas.items(limit::DELTAS).fraction();
    store(spec.at("store"));
    execution(spec.at("execution"));
}

fn model(mut model: Schema) {
    model.fixed(&["source", "revision", "engine", "gguf", "thinking", "sampling"]);
    model.fixed(&["tokenizer", "system", "templateArgs"]);
    model.rule(
        "(has(self.holdout) && self.holdout) == (has(oldSelf.holdout) && oldSelf.holdout)",
        &format!("holdout {FIXED}"),
    );
    for text in ["source", "revision", "gguf", "tokenizer", "endpoint"] {
        model.at(text).set("minLength", 1).set("maxLength", limit::TEXT_CHARS);
    }
    for text in ["system", "thinking.open", "thinking.forcedClose"] {
        model.at(text).set("maxLength", limit::TEXT_CHARS);
    }
    model.at("thinking.close").set("minLength", 1).set("maxLength", limit::CLOSE_CHARS);
    model.at("sampling.temperature").range(0, 10);
    model.at("sampling.topP").fraction();
    model.at("sampling.topK").range(0, u32::MAX);
    model.at("gpus").range(0, limit::GPUS);
    model.at("contextLength").range(1, limit::CONTEXT);
    model.at("apiKey.name").object_name();
    model.at("ca.name").object_name();
    model.at("thinking").rule(
        "self.style == 'Native' || !has(self.close)",
        "a Prompted model thinks until its turn ends; remove close, or set style: Native",
    );
    model.at("endpoint").endpoint();
    model
        .rule(
            "self.engine != 'llamacpp' || has(self.gguf) || has(self.endpoint)",
            "llamacpp needs gguf, the file inside source that holds the weights, or an endpoint",
        )
        .rule(
            "self.engine != 'torch' || !has(self.endpoint)",
            "the torch engine has no endpoint; set engine to vllm, sglang or llamacpp",
        )
        .rule(
            "self.engine != 'torch' || !has(self.gpus) || self.gpus <= 1",
            "the torch engine uses one GPU; set engine: vllm, or raise execution.shards",
        )
        .rule(
            "self.engine == 'llamacpp' || !has(self.gguf)",
            "only llamacpp reads gguf; remove it",
        );
}

fn benchmark(mut benchmark: Schema) {
    benchmark.fixed(&[
        "preset",
        "source",
        "fields",
        "grader",
        "tolerance",
        "prompt",
        "system",
        "examples",
        "seeds",
        "limit",
    ]);
    benchmark.rule("has(self.judge) == has(oldSelf.judge)", &format!("judge {FIXED}"));
    benchmark.rule("!has(self.grader) || (self.grader == 'judge') == has(self.judge)", JUDGE_RULE);
    benchmark.at("judge").fixed(&["model"]);
    for text in ["judge.endpoint", "judge.model"] {
        benchmark.at(text).set("minLength", 1).set("maxLength", limit::TEXT_CHARS);
    }
    benchmark.at("judge.endpoint").endpoint();
    benchmark.at("judge.apiKey.name").object_name();
    benchmark.at("tolerance").set("exclusiveMaximum", true).range(0, 1);
    benchmark.at("system").set("maxLength", limit::TEXT_CHARS);
    let mut examples = benchmark.at("examples");
    let mut example = examples.items(limit::EXAMPLES);
    for text in ["question", "answer"] {
        example.at(text).set("maxLength", limit::TEXT_CHARS);
    }
    benchmark.rule("has(self.source) || has(self.preset)", "give a source or a preset");
    benchmark.at("source").set("minLength", 1).set("maxLength", limit::TEXT_CHARS);
    benchmark.at("seeds").range(1, limit::SEEDS);
    benchmark.at("limit").range(1, u32::MAX);
    benchmark
        .at("prompt")
        .set("maxLength", limit::TEXT_CHARS)
        .rule(r"self.matches('[{][\\pL_]')", "put {question}, or a column's name in braces, in it");
}

fn approved(spec: &mut Schema) {
    spec.rule(
        "!has(self.approved) || self.approved.all(cell, cell.budget in self.budgets.targets && \
         self.models.exists(model, model.name == cell.model) && \
         self.benchmarks.exists(benchmark, benchmark.name == cell.benchmark))",
        "each of approved must name one of the models, one of the benchmarks and one of the targets",
    );
    let mut list = spec.at("approved");
    let mut cell = list.items(limit::CELLS);
    for name in ["model", "benchmark"] {
        cell.at(name).set("maxLength", limit::NAME_CHARS);
    }
    cell.at("budget").range(0, limit::TOKENS);
    list.set("minItems", 0);
}

fn budgets(mut budgets: Schema) {
    for (list, most) in [("probe", limit::PROBE_BUDGETS), ("targets", limit::TARGETS)] {
        let mut list = budgets.at(list);
        list.rule(
            "self.isSorted() && self.all(a, self.exists_one(b, a == b))",
            "list each budget once, in rising order",
        );
        list.items(most).range(0, limit::TOKENS);
    }
    budgets.at("probe").rule(
        "self.filter(budget, budget > 0).size() >= 2",
        "a curve needs at least two budgets above 0; four are usual",
    );
    budgets.rule(
        "self.targets.all(target, self.probe.all(budget, budget < target))",
        "every target must be above the probe top",
    );
    budgets.at("answerTokens").range(1, limit::TOKENS);
}

fn store(mut store: Schema) {
    store.rule("has(self.claimName) != has(self.url)", "give either claimName or url");
    // A campaign that moved would leave its records and its freeze behind.
    store.fixed(&["claimName", "url"]);
    store.at("claimName").object_name();
    store.at("secretName").object_name();
    store.at("url").set("maxLength", limit::TEXT_CHARS).rule(
        "self.matches('^(s3|gs|az)://[^@?]+$')",
        "give s3://, gs:// or az:// with a bucket and a prefix; credentials go in secretName",
    );
}

fn execution(mut execution: Schema) {
    execution.at("shards").range(1, limit::SHARDS);
    execution.at("parallelism").range(1, limit::CELLS as u32);
    for amount in ["maxGpuHours", "maxThinkingTokens", "gpuHourPrice"] {
        execution.at(amount).set("minimum", 0);
    }
    for name in ["cacheClaimName", "hubToken.name", "priorityClassName", "runtimeClassName"] {
        execution.at(name).object_name();
    }
    execution.at("queueName").object_name().set("maxLength", limit::NAME_CHARS);
    execution.at("gpuResource").set("pattern", "^[a-z0-9.-]+/[A-Za-z0-9._-]+$");
}

/// One node of the schema.
struct Schema<'a>(&'a mut Value);

impl Schema<'_> {
    /// The field at a dotted path.
    fn at(&mut self, path: &str) -> Schema<'_> {
        let pointer = format!("/properties/{}", path.replace('.', "/properties/"));
        Schema(self.0.pointer_mut(&pointer).unwrap_or_else(|| panic!("no field is named {path}")))
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.0[key] = value.into();
        self
    }

    fn push(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        let mut list = self.0[key].as_array().cloned().unwrap_or_default();
        list.push(value.into());
        self.set(key, list)
    }

    fn rule(&mut self, rule: &str, message: &str) -> &mut Self {
        self.push("x-kubernetes-validations", json!({"rule": rule, "message": message}))
    }

    /// These fields cannot be changed, set or removed.
    fn fixed(&mut self, fields: &[&str]) {
        for field in fields {
            let (new, old) = (format!("self.{field}"), format!("oldSelf.{field}"));
            let rule = format!("has({new}) ? has({old}) && {new} == {old} : !has({old})");
            self.rule(&rule, &format!("{field} {FIXED}"));
        }
    }

    fn range(&mut self, least: u32, most: u32) {
        self.set("minimum", least).set("maximum", most);
    }

    fn fraction(&mut self) {
        self.set("exclusiveMinimum", true).range(0, 1);
    }

    fn endpoint(&mut self) {
        self.rule("self.matches('^https?://')", "start it with http:// or https://")
            .rule("!self.contains('@')", "credentials do not belong in an address; use apiKey");
    }

    fn object_name(&mut self) -> &mut Self {
        self.set("maxLength", OBJECT_NAME_CHARS).set("pattern", OBJECT_NAME)
    }

    /// Bounds this list, and gives its items.
    fn items(&mut self, most: usize) -> Schema<'_> {
        self.set("minItems", 1).set("maxItems", most);
        Schema(&mut self.0["items"])
    }

    /// Keys a list by name, so that a rule can compare an item with its old self. Gives its items.
    fn named_list(&mut self, field: &str, most: usize) -> Schema<'_> {
        let mut list = self.at(field);
        list.set("x-kubernetes-list-type", "map").push("x-kubernetes-list-map-keys", "name").rule(
            "self.map(item, item.name) == oldSelf.map(item, item.name)",
            &format!("the list of {field} {FIXED}"),
        );
        list.items(most).at("name").set("maxLength", limit::NAME_CHARS).set("pattern", NAME);
        Schema(&mut list.0["items"])
    }
}
