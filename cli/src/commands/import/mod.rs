//! `thinkcap import`

mod writer;

use std::collections::HashSet;
use std::io::Seek;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use thinkcap_campaign::Budget;
use thinkcap_inputs::logs::{self, CountTokens, Log, Options, Sink};
use thinkcap_report::terminal::{count, harmless};
use thinkcap_store::tokenizer::{self, Tokenizer};
use writer::{Names, Tally, Writer};

use crate::exit::Exit;
use crate::output::Stream;

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders of lm-evaluation-harness, Inspect, lighteval, NeMo-Skills or evalscope
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// The model's name [default: the log's]
    #[arg(long)]
    model: Option<String>,
    /// The benchmark's name [default: the log's]
    #[arg(long)]
    benchmark: Option<String>,
    /// Tokens or an effort, for a log that has no thinking budget [default: the log's limit on the
    /// whole response, or else uncapped]
    #[arg(long, value_parser = budget)]
    budget: Option<Budget>,
    /// Counts the tokens that a log has not: a tokenizer.json, a model's folder or a hub id
    #[arg(long)]
    tokenizer: Option<String>,
    /// The score, scorer or filter that counts, where a log has several [default: its first]
    #[arg(long)]
    metric: Option<String>,
    /// The least score that is right, where a log gives partial credit
    #[arg(long, value_name = "SCORE")]
    threshold: Option<f64>,
}

pub fn budget(text: &str) -> Result<Budget, String> {
    Budget::parse(text.trim()).ok_or_else(|| format!("give {}", Budget::EXPECTED))
}

pub async fn run(args: Args) -> Result<()> {
    let logs = logs::find(&args.logs)?;
    let tokenizer = match &args.tokenizer {
        Some(source) => Some(open_tokenizer(source).await?),
        None => None,
    };
    let counter = tokenizer.map(|tokenizer| {
        move |text: &str| {
            let ids = tokenizer.encode_fast(text, false).map_err(|error| anyhow::anyhow!(error));
            Ok(ids?.len() as u32)
        }
    });
    let options = Options {
        metric: args.metric.as_deref(),
        threshold: args.threshold,
        count: counter.as_ref().map(|counter| counter as CountTokens),
    };
    // Nothing is printed until every log is read, so that a failure leaves no half of the records.
    let mut spool = tempfile::tempfile()?;
    let (mut writer, mut runs) = (Writer::new(&spool), HashSet::new());
    // Subsets that get one name each count their items from 0.
    let joins_subsets =
        args.benchmark.is_some() && !logs.iter().map(|log| &log.run.benchmark).all_equal();
    let mut said = Vec::new();
    for log in &logs {
        if log.run.id.as_ref().is_some_and(|id| !runs.insert(id)) {
            say(&format!("{}: left out, as a copy of an earlier log", log.path.display()));
            continue;
        }
        let (names, mut notes) = args.names(log, joins_subsets)?;
        let mut tally = Tally::default();
        let take = &mut |response| writer.write(&names, response, &mut tally);
        let mut sink = Sink { options, take, notes: Default::default() };
        log.read(&mut sink)?;
        notes.extend(sink.notes);
        let notes = tell(log, &names, &tally, notes)?;
        match !notes.is_empty() && notes == said {
            true => say("  notes: as above"),
            false => notes.iter().for_each(|note| say(&format!("  note: {note}"))),
        }
        said = notes;
    }
    writer.close()?;
    spool.rewind()?;
    Ok(std::io::copy(&mut spool, &mut Stream).map(drop)?)
}

async fn open_tokenizer(source: &str) -> Result<Tokenizer> {
    let bytes = logs::fetch_tokenizer(source).await?;
    tokenizer::parse(&bytes).map_err(|error| Exit::BadInput.error(format!("{source}: {error}")))
}

impl Args {
    /// What a log's rows have in common, and notes on what had to be assumed.
    fn names(&self, log: &Log, joins_subsets: bool) -> Result<(Names, Vec<String>)> {
        let (run, mut notes) = (&log.run, Vec::new());
        let logged = run.budget.as_deref().map(budget).transpose().or_else(|remedy| {
            let (path, logged) = (log.path.display(), run.budget.as_deref().unwrap_or_default());
            let unknown = format!("{path}: its budget is {logged:?}; as --budget, {remedy}");
            self.budget.map(Some).ok_or_else(|| Exit::BadInput.error(unknown))
        })?;
        if logged.zip(self.budget).is_some_and(|(logged, given)| logged != given) {
            notes.push("it has a thinking budget of its own, so --budget is not used".to_owned());
        }
        let model = self.model.as_ref().or(run.model.as_ref());
        if model.is_none() {
            notes.push("it does not name its model; give --model".to_owned());
        }
        let thinking = logged.or(self.budget);
        let sampling = run.sampling.iter().map(|(&name, &value)| (name, value.into()));
        let names = Names {
            model: model.map_or("model", String::as_str).to_owned(),
            benchmark: self.benchmark.clone().unwrap_or_else(|| run.benchmark.clone()),
            item_prefix: if joins_subsets { format!("{}/", run.benchmark) } else { String::new() },
            budget: thinking.or(run.max_tokens.map(Budget::Tokens)).unwrap_or(Budget::UNCAPPED),
            is_cap: thinking.is_none() && run.max_tokens.is_some(),
            max_tokens: run.max_tokens,
            harness: log.harness.name(),
            settings: crate::records::conditions::settings(sampling),
        };
        Ok((names, notes))
    }
}

fn say(line: &str) {
    eprintln!("{}", harmless(line));
}

/// Prints a log's score, and adds to its notes what that shows.
fn tell(log: &Log, names: &Names, tally: &Tally, mut notes: Vec<String>) -> Result<Vec<String>> {
    let (path, Tally { metric, responses, right, repeats }) = (log.path.display(), tally);
    if *responses == 0 {
        let remedy = "have its harness score them and log its samples";
        return Err(Exit::BadInput.error(format!("{path} has no scored responses; {remedy}")));
    }
    let score = *right as f64 / *responses as f64;
    let Names { model, benchmark, budget, .. } = names;
    say(&format!(
        "{path}: {model} on {benchmark} at {budget}: {} of {} right ({:.1}%) by {metric}",
        count(*right),
        count(*responses),
        100.0 * score
    ));
    if let Some(recorded) = log.run.scores.get(metric).filter(|&own| (own - score).abs() > 1e-6) {
        notes.push(format!(
            "its harness recorded {:.1}%, so it combines or weighs scores, or samples are missing",
            100.0 * recorded
        ));
    }
    if *repeats && log.harness != logs::Harness::NemoSkills {
        notes.push("an earlier log has the same model, items and budget, so these are further samples; import another checkpoint apart, with its own --model".into());
    }
    // Another metric's score helps to choose between them.
    for note in &mut notes {
        let other = note.split_once("--metric ").and_then(|(_, name)| log.run.scores.get(name));
        note.extend(other.map(|score| format!(", which gives {:.1}%", 100.0 * score)));
    }
    Ok(notes)
}
