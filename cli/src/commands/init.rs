//! `thinkcap init`

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use itertools::Itertools;
use thinkcap_campaign::ModelTraits;
use thinkcap_crds::{Budgets, Preset, parse_manifest};

use thinkcap_report::terminal::harmless;

use crate::exit::Exit;

/// What is assumed of a model whose files cannot be read.
const USUAL: ModelTraits = ModelTraits { thinks: true, context_length: None, needs_server: false };
/// The room that is left for a prompt, where the context allows. GPQA's longest is about this long.
const PROMPT_TOKENS: usize = 3072;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the manifest. By default it is printed
    file: Option<PathBuf>,
    /// The campaign's name
    #[arg(long, default_value = "first")]
    name: String,
    /// A hub id or a folder. Repeat it for more models
    #[arg(short, long, default_value = "Qwen/Qwen3-0.6B")]
    model: Vec<String>,
    /// A file, or a preset: aime-2024, aime-2025, math-500, gpqa-diamond or gsm8k. Repeat it
    /// for more
    #[arg(short, long, default_value = "aime-2024")]
    benchmark: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let valid = |text: String| {
        parse_manifest(&text).map(|_| text).context("these options make no valid manifest")
    };
    valid(manifest(&args, &vec![USUAL; args.model.len()]))?;
    let traits = args.model.iter().map(|model| {
        crate::local::describe(model).unwrap_or_else(|error| {
            let error = harmless(&error.to_string()).to_string();
            eprintln!("warning: the manifest is not fitted to {model}, whose files cannot be read: {error}");
            USUAL
        })
    });
    let text = valid(manifest(&args, &traits.collect_vec()))?;
    let Some(file) = &args.file else { return Ok(write!(std::io::stdout(), "{text}")?) };
    let shown = file.display();
    let written = File::create_new(file).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Exit::BadInput.error(format!("{shown} exists; name a new file"))
        }
        _ => Exit::BadInput.error(format!("{shown}: {error}")),
    })?;
    eprintln!("Wrote {shown}. Next: `thinkcap plan {shown}`, then `thinkcap run {shown}`.");
    Ok(())
}

/// The study's budgets, halved until they fit the smallest context.
fn budgets(traits: &[ModelTraits]) -> Budgets {
    let mut budgets = Budgets::default();
    let Some(context) = traits.iter().filter_map(|model| model.context_length).min() else {
        return budgets;
    };
    let room = context - PROMPT_TOKENS.min(context / 4);
    while budgets.all().max().unwrap_or(0) as usize + budgets.answer_tokens as usize > room
        && budgets.probe[1] > 1
    {
        let all = budgets
            .probe
            .iter_mut()
            .chain(&mut budgets.targets)
            .chain([&mut budgets.answer_tokens]);
        all.for_each(|tokens| *tokens /= 2);
    }
    budgets
}

fn manifest(args: &Args, traits: &[ModelTraits]) -> String {
    // Sources are relative to the manifest, and options to the working folder.
    let elsewhere = args.file.as_ref().and_then(|file| file.parent()).is_some_and(|p| p != "");
    let source = |source: &str| match std::fs::canonicalize(source) {
        Ok(path) if elsewhere => quoted(&path.to_string_lossy()),
        _ => quoted(source),
    };
    let models = args.model.iter().zip(traits).map(|(model, traits)| {
        let name = name_for(Path::new(model).file_name());
        let mut entry = format!("    - name: {name}\n      source: {}", source(model));
        if !traits.thinks {
            entry += "\n      thinking: {style: Prompted}     # it has no thinking markers of its own";
        }
        entry + match traits.needs_server {
            true => "\n      engine: vllm                    # the embedded engine cannot run it\
                     \n      # endpoint: http://localhost:8000   # without a cluster, start the server yourself",
            false => "\n      # engine: vllm                  # recommended for a large model on a cluster",
        }
    });
    let Budgets { probe, targets, answer_tokens } = budgets(traits);
    let benchmarks = args.benchmark.iter().map(|benchmark| {
        let name = name_for(Path::new(benchmark).file_stem());
        match serde_json::from_value::<Preset>(benchmark.as_str().into()) {
            Ok(_) => format!("    - name: {name}\n      preset: {benchmark}"),
            Err(_) => format!("    - name: {name}\n      source: {}", source(benchmark)),
        }
    });
    format!(
        include_str!("init.yaml.in"),
        name = quoted(&args.name),
        probe = probe.iter().format(", "),
        targets = targets.iter().format(", "),
        answer_tokens = answer_tokens,
        models = models.format("\n"),
        benchmarks = benchmarks.format("\n"),
    )
}

/// A legal name from the end of a source.
fn name_for(end: Option<&std::ffi::OsStr>) -> String {
    let end = end.unwrap_or_default().to_string_lossy().to_lowercase();
    let mut words =
        end.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter(|w| !w.is_empty());
    let name: String = words.join("-").chars().take(thinkcap_crds::limit::NAME_CHARS).collect();
    quoted(Some(name.trim_matches(['-', '.'])).filter(|name| !name.is_empty()).unwrap_or("unnamed"))
}

/// YAML that stays this text. JSON's strings are YAML's too.
fn quoted(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "./_-".contains(c))
        && !["y", "n", "yes", "no", "on", "off", "true", "false", "null"]
            .contains(&&*text.to_lowercase());
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}
